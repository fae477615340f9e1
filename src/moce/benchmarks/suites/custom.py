"""A user's own questions: batch rows with `answers`, and optionally `metric` and `category`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from moce.benchmarks.items import Item, Suite, mean_of
from moce.benchmarks.metrics import METRICS
from moce.benchmarks.sources import ImageStore, find_table
from moce.io.rows import TABLES, Row
from moce.pipelines.inputs import check_length
from moce.pipelines.jobs import Job, read_questions, unpack_cell
from moce.reasoning.replies import read_letter
from moce.schema.errors import InputError


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    (path,) = find_table(data, "questions.jsonl", "*.jsonl", "*.csv", "*.tsv", "*.xlsx")
    for job, row in read_questions(path):
        try:
            if job.error:
                raise InputError(job.error)
            check_length(job.length)
            for name in ("answers", "answer") if path.suffix.lower() in TABLES else ():
                unpack_cell(row, name)
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from None
        job = replace(job, id=row.key("id"))
        metric = row.text("metric").lower() or (
            "choice" if job.options or job.option_images else "exact"
        )
        if metric not in METRICS:
            raise InputError(f"{row.place}: unknown metric {metric!r}; valid: {', '.join(METRICS)}")
        yield Item(job, _answers(row, job, metric), metric, row.text("category"))


def _answers(row: Row, job: Job, metric: str) -> tuple[str | None, ...]:
    given = row.need("answers", "answer")
    values = given if isinstance(given, list) else [given]
    if not values or any(isinstance(value, dict | list | bool) for value in values):
        raise InputError(f"{row.place}: answers must be texts, numbers or null")
    answers = tuple(None if value is None else str(value).strip() for value in values)
    if metric == "yesno" and not {str(a).lower() for a in answers} <= {"yes", "no"}:
        raise InputError(
            f"{row.place}: the yesno metric needs the answer yes or no, not {answers[0]!r}"
        )
    if metric != "choice":
        return answers
    options = job.options or ascii_uppercase[: len(job.option_images)]
    letters = tuple(read_letter(answer or "", options) for answer in answers)
    if None in letters:
        raise InputError(f"{row.place}: the answer {answers[0]!r} is none of the options")
    return letters


SUITE = Suite(read, mean_of())
