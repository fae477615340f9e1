"""The result of an evaluation: scores with 95% intervals, and the folder that keeps them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import NormalDist, fmean
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from moce.benchmarks.items import ItemScore, Scoring
from moce.benchmarks.predictions import answers_in
from moce.io.atomic import replace_file
from moce.io.rows import Row, read_json
from moce.schema.errors import InputError, refuse_newer

VERSION = 1
ANSWERS = "answers.jsonl"
_RUN = "run.json"
_BINS = 10
_Z = NormalDist().inv_cdf(0.975)


class Estimate(BaseModel):
    """A score from 0 to 100, measured on `count` questions."""

    score: float | None
    count: int
    interval: tuple[float, float] | None
    """95%. `None` if there is no score."""


class Cost(BaseModel):
    """Means for one question."""

    seconds: float | None = None
    """Without the loading of models."""
    generated_tokens: float | None = None
    cached_questions: int = 0
    """These used expert output from disk, so `seconds` is too low if there are any."""
    gflops: float | None = None
    gflops_questions: int = 0


class Report(Estimate):
    benchmark: str
    metric: str
    categories: dict[str, Estimate]
    details: dict[str, Estimate]
    chance: dict[str, float] = Field(default_factory=dict)
    calibration_error: float | None = None
    missing_images: list[str] = Field(default_factory=list)
    skipped: int = 0
    """Questions that are in no score, because their image is missing."""
    unanswered: list[str] = Field(default_factory=list)
    unreadable: list[str] = Field(default_factory=list)
    unknown_ids: list[str] = Field(default_factory=list)
    cost: Cost = Cost()
    files: list[str] = Field(default_factory=list)


class Run(BaseModel):
    """What `run.json` holds. `report` is `None` until the run has finished."""

    version: Literal[1] = 1
    benchmark: str
    data: str
    config: dict[str, Any] | None
    versions: dict[str, str]
    models: dict[str, str] = Field(default_factory=dict)
    report: Report | None = None
    questions: dict[str, str] = Field(default_factory=dict)
    """The text of each, by id."""
    labels: dict[str, str] = Field(default_factory=dict)
    """A digest of each question with its labels, so that unlike questions are never paired."""
    marks: list[ItemScore] = Field(default_factory=list)
    categories: dict[str, list[str]] = Field(default_factory=dict)

    def save(self, folder: Path) -> None:
        replace_file(folder / _RUN, [self.model_dump_json().encode()])

    @classmethod
    def load(cls, folder: Path) -> "Run":
        if not cls.exists(folder):
            raise InputError(f"{folder}: is not a run folder: it has no {_RUN}")
        record = Row(read_json(path := folder / _RUN), str(path))
        refuse_newer(path, record, VERSION)
        try:
            return cls.model_validate(record)
        except ValidationError as error:
            raise InputError(f"{path}: is damaged") from error

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / _RUN).is_file()


def make_report(benchmark: str, scoring: Scoring, rows: Mapping[str, Row]) -> Report:
    """`rows` are the outputs by id, for what they say of support and cost."""
    judged = [(m, rows[m.id]) for m in scoring.marks if "support" in rows.get(m.id, {})]
    confident = [
        (row["confidence"], rightness(m))
        for m, row in judged
        if isinstance(row.get("confidence"), float)
    ]
    return Report(
        **estimate(scoring.marks).model_dump(),
        benchmark=benchmark,
        metric=scoring.metric,
        categories={name: estimate(marks) for name, marks in scoring.categories.items()},
        details={name: estimate(marks) for name, marks in scoring.others.items()}
        | {
            name: Estimate(score=round(total, 2), count=len(scoring.marks), interval=None)
            for name, total in scoring.totals.items()
        }
        | support_estimates(scoring.marks, rows),
        chance=scoring.chance,
        calibration_error=calibration_error(confident) if confident else None,
        cost=_cost([row for row in rows.values() if isinstance(row.get("trace"), dict)]),
    )


def support_estimates(marks: Sequence[ItemScore], rows: Mapping[str, Row]) -> dict[str, Estimate]:
    """The share of answers that are `supported` and how many of those are right; so too for null.

    Predictions that say nothing of support have none of these.
    """
    answers = answers_in(rows)
    if answers and not any("support" in row for row in rows.values()):
        return {}
    supported = {
        m.id for m in marks if m.id in answers and rows[m.id].get("support") == "supported"
    }
    groups = {"supported": supported}
    if nulls := {key for key in supported if answers[key] is None}:
        groups["supported null"] = nulls
    estimates = {}
    for name, ids in groups.items():
        estimates[name] = estimate([ItemScore(m.id, m.image, m.id in ids) for m in marks])
        estimates[f"right when {name}"] = estimate(
            [ItemScore(m.id, m.image, rightness(m)) for m in marks if m.id in ids]
        )
    return estimates


def rightness(mark: ItemScore) -> float:
    return mark.earned if mark.right is None else mark.right


def calibration_error(pairs: Sequence[tuple[float, float]]) -> float:
    """Expected calibration error over ten equal bins, from pairs of confidence and rightness."""
    gaps = [0.0] * _BINS
    for confidence, right in pairs:
        gaps[min(max(int(confidence * _BINS), 0), _BINS - 1)] += confidence - right
    return round(sum(map(abs, gaps)) / len(pairs), 4)


def _cost(rows: Sequence[Mapping[str, Any]]) -> Cost:
    rows = [row for row in rows if "total" in row.get("timings", {})]
    if not rows:
        return Cost()
    return Cost(
        seconds=round(fmean(r["timings"]["total"] - r["timings"].get("load", 0) for r in rows), 3),
        generated_tokens=round(fmean(row["trace"].get("generated_tokens", 0) for row in rows), 2),
        cached_questions=sum(bool(row["trace"].get("cached")) for row in rows),
    )


def estimate(marks: Sequence[ItemScore], baseline: Sequence[ItemScore] | None = None) -> Estimate:
    """The score from 0 to 100, or its lead over a `baseline` on the same questions in order.

    The interval is Wilson's, with the variance measured between images, since the questions on
    one image are not independent. It has a width even if all images score the same.
    """
    images = {image: at for at, image in enumerate(dict.fromkeys(mark.image for mark in marks))}
    where = [images[mark.image] for mark in marks]
    score, residuals, sizes = 0.0, np.zeros(len(images)), []
    for sign, run in [(1, marks), (-1, baseline)] if baseline else [(1, marks)]:
        if not (total := sum(mark.possible for mark in run)):
            return Estimate(score=None, count=len(marks), interval=None)
        earned = np.bincount(where, [mark.earned for mark in run]) / total
        weights = np.bincount(where, [mark.possible for mark in run]) / total
        score += sign * earned.sum()
        residuals += sign * (earned - earned.sum() * weights)
        # Kish's effective sample size: the number of images, or less if they weigh unequally.
        sizes.append(1 / (weights @ weights))
    middle, reach = (0, 1) if baseline else (0.5, 0.5)
    pull = _Z**2 / min(sizes)
    centre = (score + pull * middle) / (1 + pull)
    margin = np.hypot(_Z * np.linalg.norm(residuals), pull * reach) / (1 + pull)
    ends = np.clip([centre - margin, centre + margin], middle - reach, middle + reach)
    low, high = (100 * ends).round(2).tolist()
    return Estimate(score=round(100 * score, 4), count=len(marks), interval=(low, high))
