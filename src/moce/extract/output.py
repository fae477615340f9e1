"""An extraction's output, which is replaced only if that loses no edit, no row and no column."""

import json
import os
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from moce.extract.sheets import FileRow, Sheets
from moce.io.atomic import check_writable, replace_file
from moce.io.journal import ledger_path
from moce.io.rows import read_json
from moce.schema.errors import InputError, refuse_newer

VERSION = 1

_WRITERS = {".csv": Sheets.csv, ".xlsx": Sheets.xlsx, ".jsonl": Sheets.jsonl}


class _Written(BaseModel):
    """What `table.json` records of the output as moce last wrote it."""

    version: Literal[1] = 1
    digests: list[str] = []
    """Of its files and of those before them, since a kill may come between any two."""
    files: list[str] = []
    """Those that have values, as seen from the table's folder."""
    fields: list[str] = []


class OutputFile:
    """With CSV, each list has a file beside it: `out.csv` and `out.items.csv`."""

    def __init__(self, path: Path, sheets: Sheets) -> None:
        if (suffix := path.suffix.lower()) not in _WRITERS:
            raise InputError(f"{path}: a table is saved as {', '.join(_WRITERS)}")
        self._sheets, self._writer = sheets, _WRITERS[suffix]
        lists = sheets.names[1:] if suffix == ".csv" else []
        self.paths = [path, *(path.with_suffix(f".{name}{path.suffix}") for name in lists)]
        self.folder = path.with_name(path.name + ".resume")
        self.answers = self.folder / "answers.jsonl"
        self._record = self.folder / "table.json"

    def check(self, files: Sequence[Path]) -> None:
        """Refuse, before any work is done, a table that `write` could or should not replace."""
        for path in (*self.paths, self._record, self.answers, ledger_path(self.answers)):
            check_writable(path)
        written, there = self._unedited()
        lost = sorted(set(written.files) - set(map(self._name, files)))
        lost = [f"the row of {name}" for name in lost]
        lost += [f"the field {name}" for name in written.fields if name not in self._sheets.fields]
        if lost:
            more = f" and {len(lost) - 1} more" if lost[1:] else ""
            raise _refusal(list(there), f"it has {lost[0]}{more}, which this run would drop")

    def write(self, rows: Sequence[FileRow]) -> None:
        before = self._unedited()[1].values()
        contents = self._writer(self._sheets, rows)
        files = [self._name(Path(row.file)) for row in rows if _has_values(row)]
        digests = [*before, *map(_digest, contents)]
        written = _Written(digests=digests, files=files, fields=self._sheets.fields)
        replace_file(self._record, [json.dumps(written.model_dump()).encode()])
        for path, data in zip(self.paths, contents, strict=True):
            replace_file(path, [data])

    def write_unfinished(self, rows: Sequence[FileRow]) -> None:
        """Write what an interrupted run has, unless the table there has values that these lack."""
        fields, begun = set(self._unedited()[0].fields), list(filter(_has_values, rows))
        if begun:
            self.check([Path(row.file) for row in begun if row.found.fields.keys() >= fields])
            self.write(rows)

    def _unedited(self) -> tuple[_Written, dict[Path, str]]:
        """The record of the files that are there, and their digests. An edited one is refused."""
        if not (there := [path for path in self.paths if path.exists()]):
            return _Written(), {}
        if not self._record.exists() or not all(path.is_file() for path in there):
            raise InputError(f"{there[0]}: exists; choose another output, or delete it")
        refuse_newer(self._record, record := read_json(self._record), VERSION)
        written = _Written.model_validate(record)
        digests = {path: _digest(path.read_bytes()) for path in there}
        for path, digest in digests.items():
            if digest not in written.digests:
                raise _refusal([path], "it has been edited since moce wrote it")
        return written, digests

    def _name(self, file: Path) -> str:
        return os.path.relpath(os.path.realpath(file), self.paths[0].resolve().parent)


def _has_values(row: FileRow) -> bool:
    return bool(row.found.fields or row.found.items or row.found.lists)


def _refusal(paths: Sequence[Path], why: str) -> InputError:
    named = " and ".join(["it", *map(str, paths[1:])])
    return InputError(
        f"{paths[0]}: {why}; move or delete {named}, and no answer is worked out twice"
    )


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()
