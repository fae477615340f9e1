"""The output file, which is replaced only if that loses no edit, no row and no column."""

import json
import os
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from moce.extract.sheets import WRITERS, Row, columns
from moce.io.atomic import check_writable, replace_file
from moce.io.journal import ledger_path
from moce.io.rows import read_json
from moce.schema.errors import InputError, refuse_newer


class _Written(BaseModel):
    version: Literal[1] = 1
    digests: list[str] = []
    """Of the table and of the one before it, since a kill may come between the two files."""
    files: list[str] = []
    """Those that have values, as seen from the table's folder."""
    fields: list[str] = []


class Table:
    def __init__(self, path: Path, fields: Sequence[str]) -> None:
        if path.suffix.lower() not in WRITERS:
            raise InputError(f"{path}: a table is saved as {', '.join(WRITERS)}")
        columns(fields)
        self.path, self._fields = path, list(fields)
        self.folder = path.with_name(path.name + ".resume")
        self.answers = self.folder / "answers.jsonl"
        self._record = self.folder / "table.json"

    def check(self, files: Sequence[Path]) -> None:
        """Refuse, before any work is done, a table that `write` could or should not replace."""
        for path in (self.path, self._record, self.answers, ledger_path(self.answers)):
            check_writable(path)
        if not self.path.exists():
            return
        written, _ = self._unedited()
        lost = sorted(set(written.files) - set(map(self._name, files)))
        lost = [f"the row of {name}" for name in lost]
        lost += [f"the field {name}" for name in written.fields if name not in self._fields]
        if lost:
            more = f" and {len(lost) - 1} more" if lost[1:] else ""
            raise self._refusal(f"it has {lost[0]}{more}, which this run would drop")

    def write(self, rows: Sequence[Row]) -> None:
        before = [self._unedited()[1]] if self.path.exists() else []
        data = WRITERS[self.path.suffix.lower()](self._fields, rows)
        files = [self._name(Path(row.file)) for row in rows if row.values]
        written = _Written(digests=[*before, _digest(data)], files=files, fields=self._fields)
        replace_file(self._record, [json.dumps(written.model_dump()).encode()])
        replace_file(self.path, [data])

    def write_unfinished(self, rows: Sequence[Row]) -> None:
        """Write what an interrupted run has, unless the table there has values that these lack."""
        fields = set(self._unedited()[0].fields if self.path.exists() else ())
        self.check([Path(row.file) for row in rows if row.values.keys() >= fields])
        self.write(rows)

    def _unedited(self) -> tuple[_Written, str]:
        """The record of the table that is there, and its digest. One that was edited is refused."""
        if not self._record.exists() or not self.path.is_file():
            raise InputError(f"{self.path}: exists; choose another output, or delete it")
        refuse_newer(self._record, record := read_json(self._record), 1)
        written = _Written.model_validate(record)
        if (digest := _digest(self.path.read_bytes())) not in written.digests:
            raise self._refusal("it has been edited since moce wrote it")
        return written, digest

    def _refusal(self, why: str) -> InputError:
        return InputError(
            f"{self.path}: {why}; move or delete it, and no answer is worked out twice"
        )

    def _name(self, file: Path) -> str:
        return os.path.relpath(os.path.realpath(file), self.path.resolve().parent)


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()
