"""Fitting `confidence`: how a plan's probability and the model's own answer weigh together."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy import optimize, special

from moce import Pipeline
from moce.reasoning.confidence import Features, contenders
from planner.examples import Example
from planner.report import grade

PULL = 1.0
"""Towards the present weights, which keep what photos with text in them taught."""


def graded(pipeline: Pipeline, file: Path, example: Example) -> Iterator[tuple[Features, float]]:
    context = pipeline.begin(file, example.question, length="short")
    pipeline.gatherer.first_round(context)
    pipeline.reasoner.plan(context)
    witnesses = pipeline.reasoner.witnesses(context, pipeline.reasoner.direct_answer(context).reply)
    found = contenders(context.ranked, witnesses)
    return ((one.features, grade(example, one.answer)) for one in found)


def fit(rows: Sequence[tuple[Features, float]], present: Mapping[str, float]) -> dict[str, float]:
    """Logistic regression."""
    names = sorted({name for features, _ in rows for name in features} | set(present))
    matrix = np.array([[features.get(name, 0) for name in names] for features, _ in rows], float)
    grades, start = np.array([g for _, g in rows]), np.array([present.get(n, 0.0) for n in names])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = matrix @ weights, weights - start
        value = (np.logaddexp(0, scores) - grades * scores).sum() + PULL * moved @ moved
        return value, (special.expit(scores) - grades) @ matrix + 2 * PULL * moved

    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 2) for name, weight in zip(names, found, strict=True)}
