"""Reading a file of questions into the jobs of a batch."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moce.schema.errors import InputError
from moce.schema.tables import json_values, read_text

RowId = str | int

_READ = ("id", "image", "question", "options", "option_images")


@dataclass(frozen=True)
class Job:
    """One question of a batch. Whatever a row holds for scoring is left behind."""

    id: RowId
    images: tuple[Path, ...] = ()
    question: str = ""
    options: tuple[str, ...] = ()
    option_images: tuple[Path, ...] = ()
    error: str | None = None
    """Why the row cannot be asked. It is reported in the output, and the other rows go on."""


def read_jobs(path: Path) -> list[Job]:
    jobs = list(_jobs(path))
    if not jobs:
        raise InputError(f"{path}: holds no questions")
    if all(job.error for job in jobs) and str(jobs[0].id).startswith("line "):
        raise InputError(
            f"{path}: {jobs[0].id}: {jobs[0].error}; "
            "the file must hold one JSON object on each line, with id, image and question"
        )
    return jobs


def _jobs(path: Path) -> Iterator[Job]:
    text = read_text(path)
    if re.match(r"\s*\[\s*\{", text):
        for number, (row, _) in enumerate(json_values(path), 1):
            yield job_from_row(row, path.parent, f"entry {number}")
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield job_from_row(json.loads(line), path.parent, f"line {number}")
            except (ValueError, RecursionError) as error:
                yield Job(f"line {number}", error=f"not valid JSON: {error}")


def job_from_row(row: Any, folder: Path, place: str) -> Job:
    """`place` stands in for the id of a row that has none."""
    if not isinstance(row, dict):
        return Job(place, error="the row is not a JSON object")
    row_id = row.get("id")
    if not isinstance(row_id, str | int) or isinstance(row_id, bool) or row_id == "":
        return Job(place, error="the row needs an id, as text or a whole number")
    try:
        for key in row:
            near = key.strip().lower().removesuffix("s")
            meant = [name for name in _READ if name.removesuffix("s") == near]
            if meant and meant[0] not in row:
                raise InputError(f"the key {key!r} should be {meant[0]!r}")
        image, question = row.get("image"), row.get("question")
        if not image or not isinstance(question, str):
            raise InputError("the row needs an image and a question")
        return Job(
            row_id,
            _paths([image] if isinstance(image, str) else image, "image", folder),
            question,
            _texts(row.get("options"), "options"),
            _paths(row.get("option_images"), "option_images", folder),
        )
    except InputError as error:
        return Job(row_id, error=str(error))


def _texts(values: Any, key: str) -> tuple[str, ...]:
    if values is None:
        return ()
    if not isinstance(values, list) or not all(type(v) in (str, int, float) for v in values):
        raise InputError(f"{key} must be a list of texts")
    return tuple(map(str, values))


def _paths(values: Any, key: str, folder: Path) -> tuple[Path, ...]:
    names = _texts(values, key)
    if any("\0" in name for name in names):
        raise InputError(f"{key} holds a null character")
    # A file written on Windows separates folders with backslashes.
    return tuple(folder / name.replace("\\", "/") for name in names)


def refuse_duplicates(ids: Iterable[RowId]) -> None:
    seen: set[str] = set()
    for row_id in map(str, ids):
        if row_id in seen:
            raise InputError(f"the id {row_id!r} is used by more than one row")
        seen.add(row_id)
