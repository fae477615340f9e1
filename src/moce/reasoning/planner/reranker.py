"""The reranker: a cross-encoder that reads the question beside each of the best plans."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.models.checkpoint import Checkpoint
from moce.models.embedder import MULTILINGUAL, Encoder, default_embedder
from moce.reasoning.planner.features import Problem
from moce.schema.runtime import Runtime

if TYPE_CHECKING:
    from torch import Tensor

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

    def __init__(self, path: Path) -> None:
        from safetensors.torch import load_file

        from moce.reasoning.planner.network import Ranker

        parts: dict[str, dict[str, Tensor]] = {"ranker": {}, "reranker": {}}
        for name, tensor in load_file(path).items():
            part, _, own = name.partition(".")
            parts[part][own] = tensor.float()
        self._ranker, self._tuned = Ranker().eval().requires_grad_(False), parts["reranker"]
        self._ranker.load_state_dict(parts["ranker"])
        self._encoder = Encoder(Checkpoint(model=MULTILINGUAL), Runtime(device="cpu"), self._tuned)

    def rank(self, problem: Problem) -> tuple[Vector, Vector]:
        """Log-probabilities, and by plan and word how surely the word is left unexplained."""
        import torch

        from moce.reasoning.planner.network import batch_of

        batch = batch_of([problem], [np.arange(len(problem.vocabulary))])
        embeddings = torch.from_numpy(default_embedder().embed(problem.vocabulary))
        logits, left = self._ranker(batch, embeddings)
        return logits[0].log_softmax(0).numpy(), left[0].numpy()

    def rerank(self, question: str, plans: Sequence[str]) -> Vector:
        pooled = self._encoder([(question, plan) for plan in plans])
        return np.asarray(pooled @ self._tuned["output.weight"][0] + self._tuned["output.bias"])


@cache
def shipped_networks() -> Networks:
    return Networks(PATH)
