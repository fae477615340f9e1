"""The back end that runs a checkpoint in transformers' format, in this process."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

from cachetools import LRUCache

from moce.models.backends.messages import TokenCount
from moce.models.chat import ChatModel, DecoderState
from moce.models.checkpoint import Checkpoint
from moce.models.engine import Engine, choose_engine
from moce.models.threads import computing
from moce.schema.backend import Abilities, Prompt, Reply
from moce.schema.errors import InputError
from moce.schema.query import Picture
from moce.schema.runtime import Runtime

_CACHED_PREFIXES = 4
_GPU_PICTURES = 8


class PrefixCache:
    """The decoder's state after some pictures and a context, reused by later prompts.

    Reusing a longer common prefix would save little, and would make rounding, and so the
    answer, depend on which question came before.
    """

    def __init__(self, state: DecoderState) -> None:
        self._state = state
        self.prefix_length = state.length
        self._context: list[int] = []

    def restart(self, context: list[int]) -> DecoderState:
        """Return the decoder's state with only the pictures and `context` in it."""
        if context and context == self._context:
            self._state.rewind(self.prefix_length + len(context))
            return self._state
        self._context = []
        self._state.rewind(self.prefix_length)
        if context:
            self._state.feed(context, keep=1)
            self._context = context
        return self._state


class TransformersBackend:
    abilities = Abilities(grammar=True, scores=True)

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self._checkpoint = checkpoint
        self._runtime = runtime
        self._tokens = TokenCount()
        self.engine: Engine | None = None
        """What runs the model, once it is loaded."""

    @property
    def identity(self) -> str:
        return self._checkpoint.identity

    @property
    def generated_tokens(self) -> int:
        return self._tokens.total

    @cached_property
    def model(self) -> ChatModel:
        from moce.models.lean.smolvlm import SmolVlm
        from moce.models.transformers_model import TransformersModel

        self.engine = self._choose_engine()
        kind = SmolVlm if self.engine == "lean" else TransformersModel
        return kind(self._checkpoint, self._runtime)

    def _choose_engine(self) -> Engine:
        from moce.models.lean.smolvlm import is_smolvlm

        has_lean = is_smolvlm(self._checkpoint) and not getattr(self._checkpoint, "adapter", None)
        return choose_engine(self._runtime, has_lean=has_lean)

    def load(self) -> None:
        _ = self.model

    def forget(self) -> None:
        vars(self).pop("_caches", None)

    @cached_property
    def _caches(self) -> LRUCache[tuple[Any, ...], PrefixCache]:
        return LRUCache(max(_CACHED_PREFIXES, 2 * self.lookahead))

    @cached_property
    def lookahead(self) -> int:
        """How many pictures to encode at once. On a GPU the lean engine batches their tiles."""
        if self._runtime.engine != "lean":
            return 1
        from moce.models.device import placement

        on_gpu = placement(self._runtime)[0].type != "cpu"
        return _GPU_PICTURES if on_gpu and self._choose_engine() == "lean" else 1

    def encode(self, pictures: Sequence[Picture], edge: int | None) -> None:
        """Encode the pictures as one batch and cache them, in place of all earlier ones."""
        import torch

        self.forget()
        with torch.inference_mode():
            states = self.model.open([self.model.prepare([p.image], edge) for p in pictures])
        for picture, state in zip(pictures, states, strict=True):
            self._caches[edge, picture.digest] = PrefixCache(state)

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        from moce.models.decoding import GrammarConstraint, PromptLookup, decode

        chat = self.model.chat
        constraint = GrammarConstraint(self._grammar_tokenizer, grammar) if grammar else None
        # In transformers a token's rounding depends on the others in its pass, so on the guess.
        guess = guess if self.engine == "lean" else ""
        with self._open(prompt, max_tokens) as (state, context, text):
            tokens, log_probability, finished = decode(
                state,
                text,
                max_tokens=max_tokens,
                stops=self.model.stops,
                # Small models end a short answer with a full stop.
                guesser=PromptLookup(context + text, otherwise=chat.text(".")),
                guess=chat.reply(guess and guess + ".")[:max_tokens],
                constraint=constraint,
            )
        self._tokens.total += len(tokens) + finished
        return Reply(chat.decode(tokens), math.exp(log_probability), finished)

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        from moce.models.decoding import log_probabilities

        replies = [self.model.chat.reply(choice) for choice in choices]
        with self._open(prompt, max(map(len, replies))) as (state, _, text):
            first = log_probabilities(state.feed(text, keep=1))[0]
            start = state.length
            scores = []
            for reply in replies:
                total = float(first[reply[0]])
                if len(reply) > 1:
                    rest = log_probabilities(state.feed(reply[:-1], keep=len(reply) - 1))
                    total += sum(float(row[t]) for row, t in zip(rest, reply[1:], strict=True))
                    state.rewind(start)
                scores.append(total)
        self._tokens.total += 1
        return scores

    @contextmanager
    def _open(
        self, prompt: Prompt, extra: int
    ) -> Iterator[tuple[DecoderState, list[int], list[int]]]:
        """Yield the state after pictures and context, the context's tokens, and the text's."""
        import torch

        model = self.model
        context = model.chat.text(prompt.context)
        text = model.chat.text(prompt.text) + model.chat.tail
        rest = len(context) + len(text) + extra
        key = (prompt.edge, *(picture.digest for picture in prompt.pictures))
        # It is out of the cache while in use, so that no other question writes to it.
        cache = self._caches.pop(key, None)
        try:
            with torch.inference_mode(), computing() if self.engine == "lean" else nullcontext():
                if cache is None:
                    prefix = model.prepare([one.image for one in prompt.pictures], prompt.edge)
                    self._check_length(len(prefix.tokens) + rest)
                    cache = PrefixCache(model.open([prefix])[0])
                self._check_length(cache.prefix_length + rest)
                yield cache.restart(context), context, text
        finally:
            if cache:
                self._caches[key] = cache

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
