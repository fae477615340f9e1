"""Reading a file of questions into the jobs of a batch."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from moce.io.journal import RowId
from moce.io.rows import TABLES, Row, json_values, parse_json, read_rows
from moce.reasoning.length import Length
from moce.schema.errors import InputError

_NEEDED = ("id", "image", "question")
_NEEDED_TO_CHECK = ("id", "image", "claim")
_READ = (*_NEEDED, "options", "option_images")
_LISTS = ("image", "options", "option_images")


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
    length: str | None = None
    """Takes the place of the setting `answerer.length`."""
    claim: str | None = None
    """If there is one, it is checked, and `question` may be empty."""


def read_jobs(path: Path) -> list[Job]:
    jobs = [job for job, _ in read_questions(path)]
    if not jobs:
        raise InputError(f"{path}: holds no questions")
    unread = all(job.error for job in jobs) and str(jobs[0].id).startswith("line ")
    if unread and path.suffix.lower() not in TABLES:
        raise InputError(
            f"{path}: {jobs[0].id}: {jobs[0].error}; "
            "the file must hold one JSON object on each line, with id, image and question, "
            "or be named .csv, .tsv or .xlsx"
        )
    return jobs


def read_questions(path: Path) -> Iterator[tuple[Job, Row]]:
    """Each row's job, and the whole row. A bad row gives a job with an `error`."""
    tabular = path.suffix.lower() in TABLES
    rows = (
        ((row, row.place) for row in read_rows(path, _columns(path)))
        if tabular
        else json_values(path, strict=False)
    )
    for value, place in rows:
        row = Row(value if isinstance(value, dict) else {}, place)
        # A row that has no id is named after its line or entry.
        row_id: RowId = place.rpartition(", ")[2]
        try:
            if not isinstance(value, dict):
                raise value if isinstance(value, InputError) else InputError("not a JSON object")
            if isinstance(row.get("id"), bool | list | dict) or not row.text("id"):
                raise InputError("the row needs an id, as text or a whole number")
            row_id = row.key("id") if isinstance(row["id"], float) else row["id"]
            if tabular:
                row_id = row_id.strip() if isinstance(row_id, str) else row_id
                for name in _LISTS:
                    unpack_cell(row, name)
            job = _job(row_id, row, path.parent)
        except InputError as error:
            job = Job(row_id, error=str(error))
        yield job, row


def _columns(path: Path) -> tuple[str, ...]:
    """A table of claims needs no column of questions."""
    with suppress(InputError):
        next(read_rows(path, _NEEDED_TO_CHECK), None)
        return _NEEDED_TO_CHECK
    return _NEEDED


def unpack_cell(row: Row, name: str) -> None:
    """A cell holds several values as a JSON list. Anything else in it is one value."""
    if not isinstance(row.get(name), str):
        return
    if not (cell := row.pop(name).strip()):
        return
    row[name] = cell
    with suppress(ValueError, RecursionError):
        if isinstance(values := parse_json(cell), list):
            row[name] = values
            return
    if name.startswith("option") or re.match(r"""\[\s*['"\u2018\u201c]""", cell):
        raise InputError(f'write {name} as a JSON list, such as ["a", "b"]')


def _job(row_id: RowId, row: Row, folder: Path) -> Job:
    for key in row:
        meant = [name for name in _READ if name.removesuffix("s") == key.removesuffix("s")]
        if meant and meant[0] not in row and row.text(key):
            raise InputError(f"the key {key!r} should be {meant[0]!r}")
    image, question = row.get("image"), row.get("question")
    claim = row.get("claim") if row.text("claim") else None
    if isinstance(claim, bool | list | dict):
        raise InputError("claim must be text")
    question = "" if claim is not None and question is None else question
    if not image or not isinstance(question, str):
        raise InputError("the row needs an image and a question, or an image and a claim")
    return Job(
        row_id,
        _paths([image] if isinstance(image, str) else image, "image", folder),
        question,
        _texts(row.get("options"), "options"),
        _paths(row.get("option_images"), "option_images", folder),
        # A user's rows may have data of their own under this name.
        length=length if (length := row.text("length").lower()) in get_args(Length) else None,
        claim=None if claim is None else str(claim),
    )


def _texts(values: Any, key: str) -> tuple[str, ...]:
    if values is None:
        return ()
    if not isinstance(values, list) or not all(
        isinstance(value, str | int | float) and not isinstance(value, bool) for value in values
    ):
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
