"""Setting aside plans that give the right answer by chance, as half of all comparisons do."""

import numpy as np

from moce.reasoning.planner.features import OUTCOMES, STEPS, STORED, Problem
from moce.reasoning.planner.leaves import ROLES
from planner.cases import Case

_STEP = 0.7
_MARGIN, _MARGIN_IF_GENERATED = 1.0, 0.45
"""In words of the question. People paraphrase, so their right plan may not cover the most."""
_ROLE_WEIGHTS = np.array([{"sample": 0, "title": 0.2, "sentence": 0.5}.get(r, 1) for r in ROLES])
_UNNAMED = np.array(
    [{"all rows": 0, "measure": 0.3, "text column": 0.3}.get(s, 1.5) for s in STEPS]
)
"""In steps, what each kind of leaf costs if the question does not name it."""
_WEAK = 0.45
"""Any long name has links as strong as this to any question."""
STRENGTH, _LENGTH, _NUMERIC = 6, 10, 2
"""The places of a link's and a word's features."""


def plainness(problem: Problem) -> np.ndarray:
    """For each answer, how much of the question its plan's names cover, less its steps."""
    words = problem.word_features / STORED
    weights = np.maximum(np.minimum(2 * words[:, _LENGTH], 1) ** 2, words[:, _NUMERIC])
    matched = 0.3 + 0.7 * problem.name_features[:, 0] / STORED
    strength = ((problem.links[..., STRENGTH] / STORED - _WEAK) / (1 - _WEAK)).clip(0)
    names = strength * weights * (matched * _ROLE_WEIGHTS[problem.roles])[:, None]
    covers = np.zeros((len(problem.steps) + 1, len(words)))
    np.maximum.at(covers, problem.leaf_names[:, 0], names[problem.leaf_names[:, 1]])
    costs = np.zeros(len(covers))
    costs[:-1] = (covers[:-1].sum(1) < 0.3) * (problem.depths == 0) * _UNNAMED[problem.steps]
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
