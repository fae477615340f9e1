"""The reranker: a cross-encoder that reads the question beside each of the best plans."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from moce.models.checkpoint import Checkpoint
from moce.models.embedder import MULTILINGUAL, Encoder, default_embedder
from moce.models.engine import Engine
from moce.models.threads import waiting
from moce.reasoning.planner.features import Problem
from moce.reasoning.planner.network import Ranker, batch_of

Vector = NDArray[np.float32]

PATH = Path(__file__).with_name("networks.safetensors")
CONSIDERED, SHORTLIST = 40, 8
"""How many of the ranker's best plans are put into words, and how many are reranked."""
UNEXPLAINED = 0.5
"""From this probability up, a word of the question is taken to be unexplained."""
_SAME_ANSWER = 2
"""The most plans for one answer that are read."""
_NEGLIGIBLE = 6.0
"""In log-odds below the best plan."""


def shortlist(
    scores: Vector, texts: Sequence[tuple[str, str | None]], reach: float = _NEGLIGIBLE
) -> list[int]:
    """The plans to rerank. `texts` are their words and answers, and like `scores` best first."""
    chosen: list[int] = []
    for at, (words, answer) in enumerate(texts):
        if len(chosen) == SHORTLIST or scores[at] < scores[0] - reach:
            break
        alike = [texts[other][0] for other in chosen if texts[other][1] == answer]
        if len(alike) < _SAME_ANSWER and words not in alike:
            chosen.append(at)
    return chosen


class Mixture(NamedTuple):
    """How the ranker's log-probabilities and the reranker's scores are weighed together."""

    ranker: float
    reranker: float
    outcomes: tuple[float, float]

    def __call__(self, ranked: Vector, reranked: Vector) -> Vector:
        """The probabilities of the outcomes and then the plans. Only plans are reranked."""
        scores = self.ranker * ranked + np.r_[self.outcomes, self.reranker * reranked]
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores)))


class Networks:
    """The ranker and the reranker. They are small, so they run on the CPU."""

    def __init__(self, path: Path, engine: Engine) -> None:
        parts: dict[str, dict[str, Vector]] = {"ranker": {}, "reranker": {}}
        for name, tensor in load_file(path).items():
            part, _, own = name.partition(".")
            parts[part][own] = tensor.astype(np.float32)
        self._ranker, self._tuned = Ranker(parts["ranker"]), parts["reranker"]
        self._embedder = default_embedder(engine)
        self._encoder = Encoder(Checkpoint(model=MULTILINGUAL), engine, self._tuned)

    def rank(self, problem: Problem) -> tuple[Vector, Vector]:
        """Log-probabilities, and by plan and word how surely the word is left unexplained."""
        batch = batch_of([problem], [np.arange(len(problem.vocabulary))])
        with waiting():
            (logits,), (left,) = self._ranker(batch, self._embedder.embed(problem.vocabulary))
        return logits - np.logaddexp.reduce(logits), left

    def rerank(self, question: str, plans: Sequence[str]) -> Vector:
        with waiting():
            pooled = self._encoder([(question, plan) for plan in plans])
        return np.asarray(pooled @ self._tuned["output.weight"][0] + self._tuned["output.bias"])


@cache
def shipped_networks(engine: Engine) -> Networks:
    return Networks(PATH, engine)
