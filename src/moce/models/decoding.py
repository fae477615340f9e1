"""Greedy decoding that checks several guessed tokens in each pass, optionally under a grammar."""

from collections.abc import Collection
from typing import Any

import numpy as np
import torch

from moce.models.session import Session
from moce.schema.errors import MoceError

_LOOKAHEAD = 12


class Constraint:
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


def decode(
    session: Session,
    prompt: list[int],
    *,
    max_tokens: int,
    stops: Collection[int],
    guess: list[int],
    source: list[int],
    constraint: Constraint | None = None,
) -> tuple[list[int], float, bool]:
    """Return the reply's tokens, its log-probability, and whether it ended by itself.

    A pass over a dozen tokens costs little more than a pass over one. So each pass also tries
    `guess`, or what followed the latest tokens in `source`, and keeps as much of that as the
    model would have written anyway.
    """
    tokens: list[int] = []
    log_probability = 0.0
    pending = prompt
    while True:
        scores = session.feed(pending + guess, keep=len(guess) + 1)
        for position, row in enumerate(scores):
            token = constraint.choose(row) if constraint else int(row.argmax())
            log_probability += float(row[token])
            if token in stops or len(tokens) == max_tokens:
                return tokens, log_probability, token in stops
            tokens.append(token)
            if position == len(guess) or token != guess[position]:
                session.rewind(session.length - (len(guess) - position))
                break
        pending = tokens[-1:]
        guess = (constraint.forced() if constraint else []) or _what_followed(tokens, source)


def _what_followed(tokens: list[int], source: list[int]) -> list[int]:
    for size in (3, 2):
        if len(tokens) >= size:
            ending = tokens[-size:]
            for end in range(size, len(source)):
                if source[end - 1] == ending[-1] and source[end - size : end] == ending:
                    return source[end : end + _LOOKAHEAD]
    return []
