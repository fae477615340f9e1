"""An output file that survives a kill, and knows which questions and settings it belongs to."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from moce.io.atomic import owning, replace_file, writing
from moce.pipelines.config import load_config, merge
from moce.schema.errors import InputError, refuse_newer

log = logging.getLogger(__name__)

VERSION = 1

_ADVICE = "choose another output, or delete it"


class Journal:
    """Rows go to the output; the settings and each row's digest go to a ledger beside it."""

    def __init__(self, output: Path, rows: BinaryIO, ledger: BinaryIO, done: set[str]) -> None:
        self._output, self._rows, self._ledger = output, rows, ledger
        self._models = {k: v for row in _records(output) for k, v in row.get("models", {}).items()}
        self.done = done
        """Ids that an earlier run answered."""

    def write(self, row: dict[str, Any], digest: str) -> None:
        if changed := _difference(self._models, row.get("models", {})):
            raise InputError(
                f"{self._output}: holds answers from another model ({changed}); {_ADVICE}"
            )
        _append(self._ledger, {"id": str(row["id"]), "digest": digest})
        _append(self._rows, row)


def ledger_path(output: Path) -> Path:
    return output.with_name(output.name + ".resume")


def recorded_digests(output: Path) -> dict[str, str]:
    """By id, what each row of an output was asked."""
    try:
        return {e["id"]: e["digest"] for e in islice(_records(ledger_path(output)), 1, None)}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{ledger_path(output)}: is missing or damaged") from error


@contextmanager
def open_journal(
    output: Path, settings: dict[str, Any], digests: Mapping[str, str]
) -> Iterator[Journal]:
    """Open `output` to add rows, or refuse if it holds anything from another job."""
    ledger = ledger_path(output)
    if output.exists() and not output.is_file():
        raise InputError(f"{output}: is not a regular file")
    with owning(output, output.with_name(output.name + ".lock"), "writing to"):
        settings = json.loads(json.dumps(settings))
        done = _finished(output, settings, digests)
        entries = [{"id": row_id, "digest": digests[row_id]} for row_id in done]
        # The output first: the ledger must never vouch for rows that it has not checked.
        _rewrite(output, lambda: _lines(output, set(done.values())))
        _rewrite(ledger, lambda: map(_line, [{"version": VERSION, "settings": settings}, *entries]))
        # Unbuffered, or closing would try again to write what a full disk refused.
        with output.open("ab", buffering=0) as rows, ledger.open("ab", buffering=0) as notes:
            try:
                yield Journal(output, rows, notes, set(done))
            except KeyboardInterrupt:
                log.warning("%s: interrupted; run again to resume", output)
                raise


def _finished(output: Path, settings: dict[str, Any], digests: Mapping[str, str]) -> dict[str, int]:
    """The line of each answered row. Failed rows and a torn last line are to be done again."""
    if not output.exists() or not output.stat().st_size:
        return {}
    ledger = ledger_path(output)
    if not ledger.exists():
        raise InputError(f"{output}: exists, with no {ledger.name} to say what it holds; {_ADVICE}")
    try:
        header, *entries = _records(ledger)
        refuse_newer(ledger, header, VERSION)
        recorded = {entry["id"]: entry["digest"] for entry in entries}
        done = {str(row["id"]): n for n, row in enumerate(_records(output)) if "error" not in row}
        # A setting that the release which began the batch did not have was at its default.
        defaults = load_config().model_dump(mode="json")
        changed = _difference(merge(defaults, header["settings"]), settings)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{output}: it or {ledger.name} was edited or damaged; {_ADVICE}"
        ) from error
    if done and changed:
        raise InputError(f"{output}: holds answers made with other settings ({changed}); {_ADVICE}")
    for row_id in done:
        if row_id not in digests or recorded.get(row_id) != digests[row_id]:
            raise InputError(
                f"{output}: its row {row_id!r} answers another question or image; {_ADVICE}"
            )
    return done


def _difference(old: Any, new: Any, key: str = "") -> str | None:
    """The first changed setting, among those that both have."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = (_difference(old[k], new[k], f"{key}.{k}") for k in old if k in new)
        return next(filter(None, found), None)
    return None if old == new else f"{key[1:]} was {old!r}, and is now {new!r}"


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        yield from (json.loads(line) for line in file if line.endswith(b"\n"))


def _lines(path: Path, numbers: set[int]) -> Iterator[bytes]:
    if numbers:
        with path.open("rb") as file:
            yield from (line for number, line in enumerate(file) if number in numbers)


def _rewrite(path: Path, lines: Callable[[], Iterable[bytes]]) -> None:
    """Atomically. A file that only has to lose its end needs no room for a copy."""
    with writing(path):
        if not _cut_to(path, lines()):
            replace_file(path, lines())


def _cut_to(path: Path, lines: Iterable[bytes]) -> bool:
    """Cut a file down to these lines, if it begins with them."""
    with path.open("a+b") as file:
        file.seek(0)
        if not all(file.readline() == line for line in lines):
            return False
        file.truncate(file.tell())
        return True


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _append(file: BinaryIO, record: dict[str, Any]) -> None:
    """The whole line or none of it, so that what a full disk leaves can still be read."""
    rest = _line(record)
    with writing(file.name):
        end = file.seek(0, os.SEEK_END)
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            with suppress(OSError):
                file.truncate(end)
            raise
