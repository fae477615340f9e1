"""Scoring every labelled set in a folder: the score, and how far `supported` can be trusted."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel

from moce.benchmarks.evaluate import Evaluation
from moce.benchmarks.report import Report
from moce.io.journal import Tally
from moce.pipelines.pipeline import Pipeline
from moce.schema.errors import InputError

log = logging.getLogger(__name__)


class Share(BaseModel):
    """Some of a set's answers."""

    count: int
    score: float | None
    """From 0 to 100, or `None` if there are none."""


class SetScore(BaseModel):
    questions: Share
    supported: Share
    supported_null: Share
    unanswered: int
    """Questions that failed or lack their file. Those that failed count as wrong."""


class Scorecard(BaseModel):
    version: Literal[1] = 1
    sets: dict[str, SetScore]
    overall: SetScore


def find_sets(data: Path) -> dict[str, Path]:
    """Each `questions.jsonl` under a folder, by the path of the folder that holds it."""
    paths = sorted(data.rglob("questions.jsonl"))
    if not paths:
        raise InputError(f"{data}: is not a folder with a questions.jsonl in or under it")
    return {path.parent.relative_to(data).as_posix(): path for path in paths}


def score_sets(
    pipeline: Pipeline,
    data: Path,
    limit: int | None = None,
    output: Path | None = None,
    progress: Callable[[Tally], None] = lambda tally: None,
) -> Scorecard:
    """Every question is answered anew. `output` gets a run folder for each set."""
    if output is not None and output.exists():
        raise InputError(f"{output}: exists; a scorecard's runs go into a new folder")
    evaluations = {name: Evaluation("custom", str(p), limit) for name, p in find_sets(data).items()}
    for evaluation in evaluations.values():
        # Reading each set first reports a bad row before any model has run.
        with evaluation.items(()):
            pass
    sets = {}
    with TemporaryDirectory(prefix="moce-") as scratch:
        for name, evaluation in evaluations.items():
            log.info("Scoring %s", evaluation.data)
            folder = (output or Path(scratch)) / ("_" if name == "." else name.replace("/", "-"))
            sets[name] = _set_score(evaluation.run(pipeline, folder, progress=progress))
    scores = list(sets.values())
    overall = SetScore(
        questions=_pooled([one.questions for one in scores]),
        supported=_pooled([one.supported for one in scores]),
        supported_null=_pooled([one.supported_null for one in scores]),
        unanswered=sum(one.unanswered for one in scores),
    )
    return Scorecard(sets=sets, overall=overall)


def _set_score(report: Report) -> SetScore:
    def share(name: str) -> Share:
        found = report.details.get(name)
        return Share(count=found.count, score=found.score) if found else _pooled(())

    return SetScore(
        questions=Share(count=report.count, score=report.score),
        supported=share("right when supported"),
        supported_null=share("right when supported null"),
        unanswered=len(report.unanswered) + report.skipped,
    )


def _pooled(shares: Sequence[Share]) -> Share:
    count = sum(share.count for share in shares)
    earned = sum(share.count * (share.score or 0) for share in shares)
    return Share(count=count, score=round(earned / count, 4) if count else None)
