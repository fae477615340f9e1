"""Telling a request for prose from a question that wants a word or a phrase, by its meaning."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from moce.models.threads import waiting
from moce.reasoning import vocabulary
from moce.schema.backend import Embedder

Length = Literal["auto", "short", "long"]
Vector = NDArray[np.float32]

PATH = Path(__file__).with_name("length.npz")
_PROBE = "Describe this picture."
_RIDGE = 1.0


class LengthClassifier:
    """A linear model over embeddings. For another embedder than the default, it is fitted anew."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def wants_prose(self, question: str) -> bool:
        with waiting():
            (row,) = _features(self._embedder, [question])
        return bool(row[:-1].any() and row @ self._weights > 0)

    @cached_property
    def _weights(self) -> Vector:
        (probe,) = self._embedder.embed([_PROBE])
        with np.load(PATH) as shipped:
            if probe.shape == shipped["probe"].shape and probe @ shipped["probe"] > 0.99:
                return np.asarray(shipped["weights"])
        return fit(self._embedder)


def fit(embedder: Embedder, more_short: Sequence[str] = ()) -> Vector:
    """Ridge regression on the examples in the vocabulary. Prose is +1, and a short answer -1."""
    examples = vocabulary.load("lengths")
    rows = _features(embedder, [*examples["long"], *examples["short"], *more_short])
    targets = np.where(np.arange(len(rows)) < len(examples["long"]), 1.0, -1.0)
    penalty = _RIDGE * np.eye(rows.shape[1])
    return np.asarray(np.linalg.solve(rows.T @ rows + penalty, rows.T @ targets), np.float32)


def save(embedder: Embedder, weights: Vector) -> None:
    np.savez(PATH, probe=embedder.embed([_PROBE])[0], weights=weights)


def _features(embedder: Embedder, questions: Sequence[str]) -> Vector:
    """A whole question's embedding is mostly its subject. What is wanted shows where it opens."""
    last = [re.split(r"(?<=[.?!])\s+", text.strip())[-1] for text in questions]
    openings = [
        [" ".join(text.split()[:size]) for text in texts]
        for texts, size in ((questions, 3), (last, 5))
    ]
    parts = np.split(embedder.embed([*questions, *chain(*openings)]), 3)
    return np.hstack([*parts, np.ones((len(questions), 1), np.float32)])
