"""The reranker: a cross-encoder that reads the question beside each of the best plans."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from moce.reasoning.planner.features import OUTCOMES

Vector = NDArray[np.float32]

SHORTLIST = 8
MOST_TOKENS = 160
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
        assert len(ranked) == OUTCOMES + len(reranked)
        return np.asarray(
            softmax(self.ranker * ranked + np.r_[self.outcomes, self.reranker * reranked])
        )
