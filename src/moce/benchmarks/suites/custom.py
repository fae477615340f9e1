"""A user's own questions: batch rows with `answers`, and optionally `metric` and `category`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import ascii_uppercase

from moce.benchmarks.items import Item, Suite
from moce.benchmarks.marking import mean_of
from moce.benchmarks.metrics import METRICS
from moce.benchmarks.sources import ImageStore, find_table
from moce.pipelines.rows import Job, job_from_row
from moce.reasoning.replies import read_letter
from moce.schema.errors import InputError
from moce.schema.tables import Row, read_rows

_LISTS = ("image", "options", "option_images", "answers")


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    (path,) = find_table(data, "questions.jsonl", "*.jsonl", "*.csv", "*.tsv")
    for row in read_rows(path, ("id", "image", "question")):
        if path.suffix.lower() in (".csv", ".tsv"):
            _unpack_cells(row)
        job = job_from_row(row | {"id": row.key("id")}, path.parent, row.place)
        if job.error:
            raise InputError(f"{row.place}: {job.error}")
        metric = row.text("metric").lower() or (
            "choice" if job.options or job.option_images else "exact"
        )
        if metric not in METRICS:
            raise InputError(f"{row.place}: unknown metric {metric!r}; valid: {', '.join(METRICS)}")
        yield Item(job, _answers(row, job, metric), metric, row.text("category"))


def _unpack_cells(row: Row) -> None:
    """A cell holds several values as a JSON list. Anything else in it is one value."""
    for name in _LISTS:
        if not (cell := row.text(name)):
            row.pop(name, None)
            continue
        row[name] = cell
        with suppress(ValueError):
            if isinstance(values := json.loads(cell), list):
                row[name] = values
        if (
            name != "image"
            and isinstance(row[name], str)
            and (cell.startswith(("['", '["')) or name != "answers")
        ):
            raise InputError(f'{row.place}: write {name} as a JSON list, such as ["a", "b"]')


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
