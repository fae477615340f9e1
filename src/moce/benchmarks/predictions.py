"""Reading answers that already exist, to be joined to questions by id."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from moce.benchmarks.items import Answers
from moce.io.rows import Row, WrittenNumber, read_rows
from moce.schema.errors import InputError

_IDS = ("id", "index", "question_id", "questionid")
_ANSWERS = ("prediction", "answer")
_SCORED = (*_ANSWERS, "error", "support", "confidence", "models", "timings")
_COSTS = ("generated_tokens", "cached")


def read_predictions(path: Path, ids: Collection[str]) -> dict[str, Row]:
    """Rows by id, with only what a report needs: their evidence would take most of the memory."""
    rows = {}
    for key, row in whole_rows(path, ids):
        rows[key] = Row({name: row[name] for name in _SCORED if name in row}, row.place)
        if isinstance(trace := row.get("trace"), dict):
            rows[key]["trace"] = {name: trace[name] for name in _COSTS if name in trace}
    return rows


def whole_rows(path: Path, ids: Collection[str]) -> Iterator[tuple[str, Row]]:
    """Each after its id. Where ids carry a POPE sampling, a row may give it as `category`."""
    seen: set[str] = set()
    bare = {key.partition(":")[2] for key in ids if re.match("(random|popular|adversarial):", key)}
    for row in read_rows(path):
        key = row.key(*_IDS)
        if key not in ids and key in bare:
            if not (sampling := row.text("category", "sampling")):
                raise InputError(
                    f"{row.place}: the id {key} is in several POPE files; "
                    f"write it as adversarial:{key}, or score one file at a time"
                )
            key = f"{sampling}:{key}"
        if key in seen:
            raise InputError(f"{row.place}: the id {key!r} is used by more than one row")
        if not row.keys() & {"error", *_ANSWERS}:
            raise InputError(f"{row.place}: has no answer")
        seen.add(key)
        for name in _ANSWERS:
            # Saved again as a number, 37.80 would lose its last digit.
            if isinstance(row.get(name), WrittenNumber):
                row[name] = str(row[name])
        yield key, row


def answers_in(rows: Mapping[str, Row]) -> Answers:
    values = {
        key: next(row[name] for name in _ANSWERS if name in row)
        for key, row in rows.items()
        if not row.get("error") and row.keys() & set(_ANSWERS)
    }
    words = {True: "yes", False: "no"}
    return {
        key: None if value is None else words[value] if isinstance(value, bool) else str(value)
        for key, value in values.items()
    }
