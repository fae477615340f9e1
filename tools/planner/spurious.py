"""Setting aside plans that give the right answer by chance, as half of all comparisons do."""

import numpy as np

from moce.reasoning.planner.features import OUTCOMES, STORED, Problem
from moce.reasoning.planner.leaves import ROLES
from planner.cases import Case

_STEP = 0.5
_MARGIN, _MARGIN_IF_GENERATED = 1.3, 0.45
"""In words of the question. People paraphrase, so their right plan may not cover the most."""
_ROLE_WEIGHTS = np.array([{"sample": 0, "title": 0.2, "sentence": 0.5}.get(r, 1) for r in ROLES])
STRENGTH, _LENGTH, _NUMERIC = 6, 10, 2
"""The places of a link's and a word's features."""


def plainness(problem: Problem) -> np.ndarray:
    """For each answer, how much of the question its plan's names cover, less its steps."""
    words = problem.word_features / STORED
    weights = np.maximum(np.minimum(2 * words[:, _LENGTH], 1) ** 2, words[:, _NUMERIC])
    matched = 0.3 + 0.7 * problem.name_features[:, 0] / STORED
    names = (
        problem.links[..., STRENGTH]
        / STORED
        * weights
        * (matched * _ROLE_WEIGHTS[problem.roles])[:, None]
    )
    covers = np.zeros((len(problem.steps) + 1, len(words)))
    np.maximum.at(covers, problem.leaf_names[:, 0], names[problem.leaf_names[:, 1]])
    # A row or a number that the question does not name costs as much as a step.
    costs = np.zeros(len(covers))
    costs[:-1] = (covers[:-1].sum(1) < 0.3) * (problem.depths == 0) / 2
    for depth in range(1, problem.depths.max() + 1):
        nodes = np.flatnonzero(problem.depths == depth)
        covers[nodes] = covers[problem.arguments[nodes]].max(1)
        costs[nodes] = 1 + costs[problem.arguments[nodes]].sum(1)
    return (covers.sum(1) - _STEP * costs)[problem.answers]


def without_spurious(case: Case) -> Case:
    """Only the plainest of the plans that give its answer stay right."""
    right = case.right[OUTCOMES:]
    if right.sum() < 2:
        return case
    plain = plainness(case.problem)
    margin = _MARGIN_IF_GENERATED if case.example.set == "generated" else _MARGIN
    kept = right & (plain >= plain[right].max() - margin)
    return case._replace(right=np.r_[case.right[:OUTCOMES], kept])
