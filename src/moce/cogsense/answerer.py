"""The back end that answers multiple-choice questions from several sampled rationales."""

from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np

from moce.cogsense.model.storage import read_training_info
from moce.models.backends.transformers import TransformersBackend
from moce.models.libraries import quiet
from moce.pipelines.backends import CogSenseOptions
from moce.schema.backend import Prompt, Reply, untagged
from moce.schema.runtime import Runtime

if TYPE_CHECKING:
    from moce.cogsense.model.model import CogSenseModel

_EDGE = 512
_CACHE_MEGABYTES = 128


class CogSenseBackend(TransformersBackend):
    """Answers prompts without options as the transformers back end does."""

    def __init__(self, options: CogSenseOptions, runtime: Runtime) -> None:
        # Rationales need transformers' modules, so one copy of the weights serves all prompts.
        super().__init__(options, runtime.model_copy(update={"engine": "transformers"}))
        self._options = options

    @cached_property
    def cogsense_model(self) -> "CogSenseModel":
        from moce.cogsense.model.model import CogSenseModel
        from moce.models.transformers_model import TransformersModel

        assert isinstance(self.model, TransformersModel)
        model = CogSenseModel(self.model, _EDGE, _CACHE_MEGABYTES)
        with quiet():
            model.restore(self._options, scorer=True)
        return model.requires_grad_(False).eval()

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        if prompt.letters and grammar is None:
            return self._reason(prompt, max_tokens)
        reply = super().generate(prompt, max_tokens=max_tokens, grammar=grammar, guess=guess)
        answer = untagged(reply.text) if grammar is None else reply.text
        return reply if answer == reply.text else Reply(answer, reply.probability)

    def _reason(self, prompt: Prompt, max_tokens: int) -> Reply:
        from moce.cogsense.model.inference import choose, sample
        from moce.cogsense.model.model import ModelInput
        from moce.cogsense.model.tokens import REQUEST

        options, model = self._options, self.cogsense_model
        # A puzzle, whose options are pictures, is shown at the size that the model was trained on.
        puzzle = len(prompt.pictures) > len(prompt.letters)
        model.vision.set_edge(read_training_info(options).edge if puzzle else prompt.edge or _EDGE)
        text = prompt.context + prompt.text.rpartition("\n")[0] + f"\n{REQUEST}"
        # The seed includes the question, so its answer does not depend on earlier questions.
        digest = sha256(ascii((text, [p.digest for p in prompt.pictures])).encode()).digest()
        shape = (1, options.samples)
        uniforms = np.random.default_rng([options.seed, *digest]).random((*shape, max_tokens))
        temperatures = np.full(shape, options.temperature if options.samples > 1 else 0.0)
        examples = model.examples([ModelInput([p.image for p in prompt.pictures], text)])
        self._check_length(len(examples[0].tokens) + max_tokens)
        rationales = sample(model, examples, temperatures, uniforms)
        (choice,) = choose(model, examples, [prompt.letters], rationales, options.equations)
        self._tokens.total += sum(len(tokens) + 1 for tokens in rationales[0])
        return Reply(
            choice.letter,
            choice.probability,
            finished=len(choice.rationale) < max_tokens,
            rationale=model.vlm.chat.decode(choice.rationale),
        )
