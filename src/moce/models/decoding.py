"""Greedy speculative decoding, optionally under a grammar."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import torch

from moce.models.chat import MAX_STEP, DecoderState
from moce.schema.errors import MoceError

_SHORT_REPLY = 10
_LOOKAHEAD = {3: 7, 2: 7, 1: 3}
"""How many tokens to guess after a match of each length."""


class GrammarConstraint:
    """The tokens that a grammar allows next."""

    def __init__(self, tokenizer: Any, grammar: str) -> None:
        from llguidance import LLMatcher

        self._matcher = LLMatcher(tokenizer, LLMatcher.grammar_from_lark(grammar), log_level=0)
        self._check()

    def choose(self, scores: torch.Tensor) -> int:
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(scores)] > 0
        token = int(np.where(allowed, scores.numpy()[: len(allowed)], -np.inf).argmax())
        self._matcher.consume_token(token)
        self._check()
        return token

    def forced(self) -> list[int]:
        return list(self._matcher.compute_ff_tokens())

    def _check(self) -> None:
        if self._matcher.is_error():
            raise MoceError(f"the draft grammar failed: {self._matcher.get_error()}")


class PromptLookup:
    """Guesses that what followed the latest tokens in `source` will follow them again."""

    def __init__(self, source: Sequence[int], otherwise: Sequence[int] = ()) -> None:
        self._source = list(source)
        self._otherwise = list(otherwise)
        self._ends = {
            tuple(source[end - size : end]): end
            for size in _LOOKAHEAD
            for end in range(len(source) - 1, size - 1, -1)
        }

    def __call__(self, tokens: list[int]) -> list[int]:
        # A long reply is prose, where guesses from a one-token match cost more than they save.
        short = len(tokens) <= _SHORT_REPLY
        for size, reach in _LOOKAHEAD.items():
            end = self._ends.get(tuple(tokens[-size:])) if len(tokens) >= size else None
            if end and (short or size > 1):
                return self._source[end : end + reach]
        return self._otherwise if short else []


def log_probabilities(logits: torch.Tensor) -> torch.Tensor:
    return logits.float().log_softmax(-1).cpu()


def decode(
    state: DecoderState,
    prompt: list[int],
    *,
    max_tokens: int,
    stops: Collection[int],
    guesser: Callable[[list[int]], list[int]],
    guess: Sequence[int] = (),
    constraint: GrammarConstraint | None = None,
) -> tuple[list[int], float, bool]:
    """Return the reply's tokens, its log-probability, and whether it ended by itself.

    A pass over a few tokens costs little more than a pass over one. So each pass also tries some
    guessed tokens, and keeps as many as the model would have written anyway. They come from
    `guess` while the reply follows that, and then from `guesser`. The prompt has a pass to itself,
    since its rounding would otherwise depend on the guess.
    """
    tokens: list[int] = []
    log_probability = 0.0
    tried: Sequence[int] = ()
    logits = state.feed(prompt, keep=1)
    while True:
        for position, row in enumerate(log_probabilities(logits)):
            token = constraint.choose(row) if constraint else int(row.numpy().argmax())
            log_probability += float(row[token])
            if token in stops or len(tokens) == max_tokens:
                return tokens, log_probability, token in stops
            tokens.append(token)
            if position == len(tried) or token != tried[position]:
                state.rewind(state.length - (len(tried) - position))
                break
        forced = constraint.forced() if constraint else []
        rest = guess[len(tokens) :] if list(guess[: len(tokens)]) == tokens else ()
        tried = (forced or rest or guesser(tokens))[: MAX_STEP - 1]
        logits = state.step([tokens[-1], *tried])
