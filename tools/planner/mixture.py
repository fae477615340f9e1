"""Weighing the ranker and the reranker together, on questions that neither was fitted to."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from moce.reasoning.planner.features import NO_PLAN
from moce.reasoning.planner.reranker import Mixture
from planner.reranker import Shortlisted


def fit(lists: Sequence[Shortlisted], reranked: Sequence[np.ndarray]) -> Mixture:
    """Where no plan on the shortlist is right, "no plan" is."""
    rights = [
        one.right | (np.arange(len(one.right)) == NO_PLAN) * ~one.right.any() for one in lists
    ]

    def mixture(weights: Sequence[float]) -> Mixture:
        ranker, reranker, *outcomes = (round(float(weight), 4) for weight in weights)
        return Mixture(ranker, reranker, tuple(outcomes))

    def loss(weights: np.ndarray) -> float:
        mix, each = Mixture(*weights[:2], weights[2:]), zip(lists, reranked, rights, strict=True)
        return -np.mean([np.log(mix(one.ranked, r)[right].sum() + 1e-9) for one, r, right in each])

    return mixture(optimize.minimize(loss, [0.5, 0.5, 0, 0], method="L-BFGS-B", tol=1e-4).x)
