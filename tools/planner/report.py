"""How the planner alone does on the questions that it was not fitted to."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from moce.benchmarks.metrics import METRICS
from moce.reasoning.planner.features import ABSENT, OUTCOMES
from moce.reasoning.planner.reranker import UNEXPLAINED
from moce.reasoning.replies import same_answer
from planner.examples import Example
from planner.stages import Fitted

THRESHOLDS = (0.6, 0.7, 0.8, 0.9, 0.95)


class Outcome(NamedTuple):
    ranked: float
    """The grade of the ranker's own first choice."""
    grade: float
    probability: float
    """0 if the plan leaves a word unexplained."""


def grade(example: Example, answer: str | None) -> float:
    labels = [label for label in example.answers if label is not None]
    if answer is None or not labels:
        return float(answer is None and None in example.answers)
    numeric = example.metric == "anls" and example.set.startswith("generated")
    return max(
        METRICS[metric](answer, labels) for metric in [example.metric, "number"][: 1 + numeric]
    )


def outcomes(fitted: Fitted) -> Iterator[tuple[str, Outcome]]:
    for one, reranked in zip(fitted.lists, fitted.reranked, strict=True):
        example, chances = one.case.example, fitted.mixture(one.ranked, reranked)
        plans = chances[OUTCOMES:]
        pooled = [plans[[same_answer(a, b) for b in one.answers]].sum() for a in one.answers]
        best = int(np.argmax(pooled + 1e-3 * plans))
        sure = pooled[best] * (one.unexplained[best] < UNEXPLAINED)
        if one.case.spoiled:
            yield f"{example.set}, spoiled", Outcome(0, 0, sure)
            continue
        absent = chances[ABSENT] > max(0.5, pooled[best])
        grades = (
            grade(example, answer)
            for answer in (one.answers[0], None if absent else one.answers[best])
        )
        yield f"{example.set}, {example.part}", Outcome(*grades, 0 if absent else sure)


def show(fitted: Fitted) -> None:
    by_set = defaultdict(list)
    for name, outcome in outcomes(fitted):
        by_set[name].append(outcome)
    print(
        f"{fitted.mixture}\nCount, score of the ranker and of both; at {THRESHOLDS}, % marked/right"
    )
    for name, some in sorted(by_set.items()):
        ranked, grades, chances = np.array(some).T
        marked = [grades[chances >= threshold] for threshold in THRESHOLDS]
        shares = (
            f"{100 * len(m) / len(some):3.0f}/{100 * m.sum() / max(len(m), 1):<5.1f}"
            for m in marked
        )
        print(
            f"{name:26}{len(some):5}{100 * ranked.mean():6.1f}{100 * grades.mean():6.1f} ", *shares
        )
