"""The back end for any decoder-only image-text-to-text model in transformers."""

import math
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from moce.models.loading import Checkpoint, load, quiet
from moce.schema.backend import Abilities, Prompt, Reply
from moce.schema.errors import InputError
from moce.schema.runtime import Runtime

if TYPE_CHECKING:
    from moce.models.session import Session

_SESSIONS = 4


class TransformersBackend:
    abilities = Abilities(grammar=True, scores=True)

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self._checkpoint = checkpoint
        self._runtime = runtime
        self._model: Any = None
        self._sessions: OrderedDict[tuple[Any, ...], Session] = OrderedDict()
        self.generated_tokens = 0

    @property
    def identity(self) -> str:
        return self._checkpoint.identity

    def load(self) -> None:
        if self._model is not None:
            return
        model, processor = load(
            self._checkpoint, "AutoModelForImageTextToText", "AutoProcessor", self._runtime
        )
        if model.config.is_encoder_decoder or not getattr(processor, "chat_template", None):
            raise InputError(f"{self._checkpoint.model} is not a chat model, so it cannot answer")
        from moce.models.chat import ChatFormat

        self._chat = ChatFormat(processor)
        self._tokenizer = processor.tokenizer
        ends = model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id]
        self._stops = [token for token in ends if token is not None]
        self._model = model

    def forget(self) -> None:
        self._sessions.clear()

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        with self._open(prompt, max_tokens) as (session, context, text):
            from moce.models.decoding import Constraint, decode

            tokens, log_probability, finished = decode(
                session,
                text,
                max_tokens=max_tokens,
                stops=self._stops,
                # Small models end a short answer with a full stop.
                guess=self._chat.reply(guess and guess + ".")[:max_tokens],
                source=context + text,
                constraint=Constraint(self._grammar_tokenizer, grammar) if grammar else None,
            )
        self.generated_tokens += len(tokens) + finished
        return Reply(self._chat.decode(tokens), math.exp(log_probability), finished)

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        self.load()
        replies = [self._chat.reply(choice) for choice in choices]
        with self._open(prompt, max(map(len, replies))) as (session, _, text):
            first = session.feed(text, keep=1)[0]
            start = session.length
            scores = []
            for reply in replies:
                total = float(first[reply[0]])
                if len(reply) > 1:
                    rest = session.feed(reply[:-1], keep=len(reply) - 1)
                    total += sum(float(row[t]) for row, t in zip(rest, reply[1:], strict=True))
                    session.rewind(start)
                scores.append(total)
        self.generated_tokens += 1
        return scores

    @contextmanager
    def _open(self, prompt: Prompt, room: int) -> Iterator[tuple["Session", list[int], list[int]]]:
        """A session that holds the prompt's pictures and context, and the tokens still to feed."""
        self.load()
        import torch

        from moce.models.session import Session

        context = self._chat.text(prompt.context)
        text = self._chat.text(prompt.text) + self._chat.tail
        rest = len(context) + len(text) + room
        key = (prompt.edge, *(picture.digest for picture in prompt.pictures))
        with torch.inference_mode(), quiet():
            if key not in self._sessions:
                head = self._chat.head([picture.image for picture in prompt.pictures], prompt.edge)
                self._check_length(head["input_ids"].shape[1] + rest)
                if len(self._sessions) == _SESSIONS:
                    self._sessions.popitem(last=False)
                self._sessions[key] = Session(self._model, head)
            self._sessions.move_to_end(key)
            session = self._sessions[key]
            self._check_length(session.head_length + rest)
            session.restart(context)
            yield session, context, text

    def _check_length(self, tokens: int) -> None:
        limit = self._model.config.get_text_config().max_position_embeddings
        if tokens > limit:
            raise InputError(
                f"the images, question and reply need {tokens} tokens, "
                f"and {self._checkpoint.model} takes {limit}"
            )

    @cached_property
    def _grammar_tokenizer(self) -> Any:
        from llguidance.hf import from_tokenizer

        return from_tokenizer(self._tokenizer, eos_token=self._stops[0])
