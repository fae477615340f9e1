"""The back end that runs a checkpoint in transformers' format, in this process."""

import math
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from moce.models.loading import Checkpoint, quiet
from moce.models.session import ChatModel, Session, Stream
from moce.schema.backend import Abilities, Prompt, Reply
from moce.schema.errors import InputError
from moce.schema.query import Picture
from moce.schema.runtime import Runtime

_SESSIONS = 4
_GPU_PICTURES = 8


class TransformersBackend:
    abilities = Abilities(grammar=True, scores=True)

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self._checkpoint = checkpoint
        self._runtime = runtime
        self._sessions: OrderedDict[tuple[Any, ...], Session] = OrderedDict()
        self.generated_tokens = 0

    @property
    def identity(self) -> str:
        return self._checkpoint.identity

    @cached_property
    def model(self) -> ChatModel:
        from moce.models.lean.smolvlm import SmolVlm, is_smolvlm
        from moce.models.stock import StockModel

        lean = is_smolvlm(self._checkpoint) and not getattr(self._checkpoint, "adapter", None)
        return (SmolVlm if lean else StockModel)(self._checkpoint, self._runtime)

    def load(self) -> None:
        _ = self.model

    def forget(self) -> None:
        self._sessions.clear()

    @cached_property
    def lookahead(self) -> int:
        """A GPU encodes several pictures in the time of one. A CPU does not."""
        from moce.models.device import placement

        return 1 if placement(self._runtime)[0].type == "cpu" else _GPU_PICTURES

    def encode(self, pictures: Sequence[Picture], edge: int | None) -> None:
        """Open a session for each picture, in place of all earlier ones."""
        import torch

        self.forget()
        with torch.inference_mode(), quiet():
            streams = self.model.open([self.model.prepare([p.image], edge) for p in pictures])
        for picture, stream in zip(pictures, streams, strict=True):
            self._sessions[edge, picture.digest] = Session(stream)

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        from moce.models.decoding import Constraint, Lookup, decode

        chat = self.model.chat
        with self._open(prompt, max_tokens) as (stream, context, text):
            tokens, log_probability, finished = decode(
                stream,
                text,
                max_tokens=max_tokens,
                stops=self.model.stops,
                # Small models end a short answer with a full stop.
                guesser=Lookup(context + text, otherwise=chat.text(".")),
                guess=chat.reply(guess and guess + ".")[:max_tokens],
                constraint=Constraint(self._grammar_tokenizer, grammar) if grammar else None,
            )
        self.generated_tokens += len(tokens) + finished
        return Reply(chat.decode(tokens), math.exp(log_probability), finished)

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        from moce.models.decoding import log_probabilities

        replies = [self.model.chat.reply(choice) for choice in choices]
        with self._open(prompt, max(map(len, replies))) as (stream, _, text):
            first = log_probabilities(stream, text, keep=1)[0]
            start = stream.length
            scores = []
            for reply in replies:
                total = float(first[reply[0]])
                if len(reply) > 1:
                    rest = log_probabilities(stream, reply[:-1], keep=len(reply) - 1)
                    total += sum(float(row[t]) for row, t in zip(rest, reply[1:], strict=True))
                    stream.rewind(start)
                scores.append(total)
        self.generated_tokens += 1
        return scores

    @contextmanager
    def _open(self, prompt: Prompt, room: int) -> Iterator[tuple[Stream, list[int], list[int]]]:
        """A stream that holds the prompt's pictures and context, and the tokens still to feed."""
        import torch

        model = self.model
        context = model.chat.text(prompt.context)
        text = model.chat.text(prompt.text) + model.chat.tail
        rest = len(context) + len(text) + room
        key = (prompt.edge, *(picture.digest for picture in prompt.pictures))
        with torch.inference_mode(), quiet():
            if key not in self._sessions:
                opening = model.prepare([picture.image for picture in prompt.pictures], prompt.edge)
                self._check_length(len(opening.tokens) + rest)
                if len(self._sessions) >= max(_SESSIONS, 2 * self.lookahead):
                    self._sessions.popitem(last=False)
                self._sessions[key] = Session(model.open([opening])[0])
            self._sessions.move_to_end(key)
            session = self._sessions[key]
            self._check_length(session.head_length + rest)
            yield session.restart(context), context, text

    def _check_length(self, tokens: int) -> None:
        if tokens > self.model.limit:
            raise InputError(
                f"the images, question and reply need {tokens} tokens, "
                f"and {self._checkpoint.model} takes {self.model.limit}"
            )

    @cached_property
    def _grammar_tokenizer(self) -> Any:
        from llguidance import LLTokenizer

        return LLTokenizer(self.model.tokenizer.to_str(), eos_token=self.model.stops[0])
