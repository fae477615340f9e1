"""Refit the ranker and the verdict on answers alone, and write them into the package.

    python tools/fit.py QUESTIONS.jsonl...

The files are in the format of `moce eval custom`.
"""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from moce.reasoning.verdict import contenders
from numpy.typing import NDArray
from rich.progress import track
from scipy import optimize, sparse, special

from moce import Pipeline
from moce.benchmarks.items import Item
from moce.benchmarks.marking import grade
from moce.benchmarks.metrics import relaxed
from moce.benchmarks.sources import ImageStore
from moce.benchmarks.suites import custom
from moce.reasoning import weights
from moce.reasoning.planner.candidate import Features
from moce.reasoning.planner.ranker import describe

Vector = NDArray[np.float64]
Case = tuple[list[Features], list[float]]

# Where the weights start, and what they are drawn back to. A few hundred questions cannot teach
# that a plan should explain the question's words, least of all for operations that they never use.
RANKER_PRIOR = {
    "table: used link": 2.0,
    "table: used weak link": 1.5,
    "table: used order": 1.5,
    "table: used arithmetic": 2.0,
    "table: used test": 1.5,
    "table: used number": 1.0,
    "table: used loose": 0.5,
    "table: unused link": -2.0,
    "table: unused weak link": -0.5,
    "table: unused order": -1.5,
    "table: unused arithmetic": -2.0,
    "table: unused test": -1.5,
    "table: unused number": -1.0,
    "table: guesses": -2.5,
    "table: wrong type": -4.0,
    "table: size": -0.5,
    "table: names what was named": -4.0,
    "table: agrees": 1.0,
    "table: absent year outside": 4.0,
    "table: absent name alone": 5.0,
    "objects: side": 3.0,
    "objects: absent": 2.0,
    "objects: agrees": 1.0,
    "objects: colour": -1.0,
    "objects: present score": 0.6,
    "objects: count dropped scores": -0.4,
    "text: key likeness": 1.0,
    "text: key extra": -2.0,
    "text: after colon": 1.5,
    "text: beside colon": 1.5,
    "text: unexplained": -3.0,
    "text: all explained": 2.0,
    "text: modifier dropped": -3.0,
    "text: value is a key": -3.0,
    "text: value styled as key": -1.0,
    "text: heads a column": -1.5,
    "text: has its own key": -2.0,
    "text: entry beside instead": -2.0,
    "text: value of another kind": -2.0,
    "text: amount key fit": 2.5,
    "text: amount not in row": -3.0,
    "text: total repeated": 1.0,
    "text: total size": 2.0,
    "text: total among columns": -2.0,
    "text: total leaves change": 1.5,
    "text: typed": 1.0,
    "text: above": -2.0,
    "text: absent but printed": -3.0,
    "text: absent but offered": -2.0,
    "text: absent named field": 3.0,
    "text: quote of the question": -3.0,
    "text: heading legal form": 1.0,
    "text: heading paperwork": -2.0,
    "text: heading few letters": -2.0,
    "text: heading lines before": -1.0,
    "text: address street": 1.5,
    "text: address postcode": 1.5,
    "text: address other lines": -2.0,
    "text: address starts late": -1.5,
    "text: address ends early": -1.5,
    "text: address depth": -1.0,
    "text: address takes the name": -2.0,
    "text: address after another": -1.5,
    "text: address before its postcode": -1.5,
    "text: value like its key": -2.0,
    "text: stops in block": -0.5,
    "text: stops in row": -1.0,
    "text: runs down alike": 1.0,
    "text: runs down tightly": 1.0,
    "text: runs down into keys": -2.0,
    "text: runs down beside entries": -1.0,
}
RANKER_PULL = 0.7
VERDICT_PULL = 0.5


def minimise(
    rows: Sequence[Features],
    loss: Callable[[Vector], tuple[float, Vector]],
    prior: Mapping[str, float],
    pull: float,
) -> dict[str, float]:
    """`loss` maps the rows' scores to a value and its gradient."""
    names = sorted({name for row in rows for name in row} | set(prior))
    column = {name: at for at, name in enumerate(names)}
    entries = [(float(x), r, column[name]) for r, row in enumerate(rows) for name, x in row.items()]
    values, down, across = zip(*entries, strict=True)
    matrix = sparse.csr_array((values, (down, across)), shape=(len(rows), len(names)))
    start = np.array([prior.get(name, 0.0) for name in names])

    def objective(w: Vector) -> tuple[float, Vector]:
        value, gradient = loss(matrix @ w)
        return value + pull * float(np.sum((w - start) ** 2)), matrix.T @ gradient + 2 * pull * (
            w - start
        )

    # The data may halve a prior weight, but not cancel or reverse it.
    bounds = [(w / 2, None) if w > 0 else (None, w / 2 if w else None) for w in start]
    found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(w), 2) for name, w in zip(names, found, strict=True) if round(w, 2)}


def fit_ranker(cases: Sequence[Case]) -> dict[str, float]:
    """Maximise the probability of the best answer on offer, by whichever plan it comes."""
    usable = [
        (rows, np.array(grades) >= max(grades) - 0.02)
        for rows, grades in cases
        if max(grades) >= 0.7
    ]
    good = np.concatenate([best for _, best in usable])
    case = np.repeat(np.arange(len(usable)), [len(rows) for rows, _ in usable])

    starts = np.flatnonzero(np.diff(case, prepend=-1))

    def loss(scores: Vector) -> tuple[float, Vector]:
        mass = np.exp(np.maximum(scores - np.maximum.reduceat(scores, starts)[case], -500))
        every, right = np.bincount(case, mass), np.bincount(case, mass * good)
        return float(np.log(every / right).sum()), mass / every[case] - good * mass / right[case]

    return minimise([row for rows, _ in usable for row in rows], loss, RANKER_PRIOR, RANKER_PULL)


def fit_verdict(cases: Sequence[Case]) -> dict[str, float]:
    grades = np.concatenate([grades for _, grades in cases])

    def loss(scores: Vector) -> tuple[float, Vector]:
        return float((np.logaddexp(0, scores) - grades * scores).sum()), special.expit(
            scores
        ) - grades

    return minimise([row for rows, _ in cases for row in rows], loss, {"rank": 0.5}, VERDICT_PULL)


def teaching_grade(item: Item, answer: str | None) -> float:
    """Within 5% is too loose to teach by: it makes 2019 a right answer for 2018."""
    if item.metric != "relaxed" or answer is None or None in item.answers:
        return grade(item, answer)
    golds = [str(gold).strip("[]") for gold in item.answers]
    return relaxed(answer, golds, 0 if re.fullmatch(r"(19|20)\d\d", golds[0]) else 0.015)


def ranker_case(pipeline: Pipeline, item: Item) -> Case | None:
    study = pipeline.deliberation.study(
        pipeline.begin(item.job.images, item.job.question, item.job.options)
    )
    if not study.candidates:
        return None
    answers = [candidate.result.answer for candidate in study.candidates] + [study.witness.text]
    return describe(study.candidates, study.witness), [teaching_grade(item, a) for a in answers]


def verdict_case(pipeline: Pipeline, item: Item) -> Case:
    inquiry = pipeline.begin(item.job.images, item.job.question, item.job.options)
    hearing = pipeline.deliberation.hear(inquiry, pipeline.deliberation.study(inquiry))
    entries = contenders(hearing.options, hearing.witness, hearing.informed)
    return [features for _, features in entries], [
        grade(item, option.answer) for option, _ in entries
    ]


def main(files: Sequence[Path]) -> None:
    items = [item for file in files for item in custom.read(file, ImageStore(Path()))]
    items.sort(key=lambda item: item.image)
    pipeline = Pipeline(overrides={"answerer.closer_edge": 0})
    cases = [ranker_case(pipeline, item) for item in track(items, "Ranker")]
    fitted = weights.Weights(ranker=fit_ranker([case for case in cases if case]), verdict={})
    pipeline.deliberation.weights = fitted
    fitted.verdict = fit_verdict([verdict_case(pipeline, item) for item in track(items, "Verdict")])
    weights.PATH.write_text(fitted.model_dump_json(indent=1) + "\n")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
