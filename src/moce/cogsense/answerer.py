"""The back end that answers multiple-choice questions from several sampled rationales."""

from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from moce.cogsense.model.stored import Equations, read_notes
from moce.cogsense.tags import untagged
from moce.models.loading import Checkpoint, quiet
from moce.models.transformers_backend import TransformersBackend
from moce.schema.backend import Prompt, Reply
from moce.schema.runtime import Runtime

if TYPE_CHECKING:
    from moce.cogsense.model.student import Student

_EDGE = 512
_CACHE_MEGABYTES = 128


class CogSenseOptions(Checkpoint):
    backend: Literal["cogsense"] = "cogsense"
    model: str = "PediaMedAI/CogSense-8B"
    samples: int = Field(5, ge=1, le=64)
    """Rationales for each question. A single one is decoded greedily."""
    temperature: float = Field(0.7, gt=0, le=2)
    equations: Equations = "repaired"
    seed: int = Field(0, ge=0)


class CogSenseBackend(TransformersBackend):
    """Any other prompt is answered as by the transformers back end."""

    def __init__(self, options: CogSenseOptions, runtime: Runtime) -> None:
        super().__init__(options, runtime)
        self._options = options

    @cached_property
    def student(self) -> "Student":
        from moce.cogsense.model.restoring import restore
        from moce.cogsense.model.student import Student
        from moce.models.stock import StockModel

        stock = self.model
        if not isinstance(stock, StockModel):
            stock = StockModel(self._options, self._runtime)
        student = Student(stock, _EDGE, _CACHE_MEGABYTES)
        with quiet():
            restore(student, self._options, scorer=True)
        return student.requires_grad_(False).eval()

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        if prompt.letters and grammar is None:
            return self._reason(prompt, max_tokens)
        reply = super().generate(prompt, max_tokens=max_tokens, grammar=grammar, guess=guess)
        answer = untagged(reply.text) if grammar is None else reply.text
        return reply if answer == reply.text else Reply(answer, reply.probability)

    def _reason(self, prompt: Prompt, max_tokens: int) -> Reply:
        from moce.cogsense.model.sampling import sample
        from moce.cogsense.model.selection import choose
        from moce.cogsense.model.student import Shown
        from moce.cogsense.model.wording import REQUEST

        options, student = self._options, self.student
        # A puzzle, whose options are pictures, is shown at the size that the model was trained on.
        puzzle = len(prompt.pictures) > len(prompt.letters)
        student.eye.look_at(read_notes(options).edge if puzzle else prompt.edge or _EDGE)
        text = prompt.context + prompt.text.rpartition("\n")[0] + f"\n{REQUEST}"
        # The chance comes from the question, so its answer does not depend on earlier ones.
        asked = sha256(ascii((text, [p.digest for p in prompt.pictures])).encode()).digest()
        draws = np.random.default_rng([options.seed, *asked]).random(
            (1, options.samples, max_tokens)
        )
        heat = np.full((1, options.samples), options.temperature if options.samples > 1 else 0.0)
        with quiet():
            examples = student.examples([Shown([p.image for p in prompt.pictures], text)])
            self._check_length(len(examples[0].tokens) + max_tokens)
            rationales = sample(student, examples, heat, draws)
            (choice,) = choose(student, examples, [prompt.letters], rationales, options.equations)
        self.generated_tokens += sum(len(tokens) + 1 for tokens in rationales[0])
        return Reply(
            choice.letter,
            choice.probability,
            finished=len(choice.rationale) < max_tokens,
            rationale=student.stock.chat.decode(choice.rationale),
        )
