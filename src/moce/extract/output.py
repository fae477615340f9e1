"""The output file: CSV, a workbook or JSON Lines, in which no text can run as a formula."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from moce.evidence.values import CURRENCY, PATTERNS, Amount, read_amount
from moce.extract.values import Value
from moce.io.atomic import check_writable, replace_file
from moce.io.journal import ledger_path
from moce.io.rows import read_json
from moce.schema.errors import InputError, refuse_newer

VERSION = 1
_SIGNS = "[-=+@\uff0d\uff1d\uff0b\uff20]"
# Where Excel splits at semicolons, what follows one begins a cell of its own.
_FORMULA = re.compile(rf"(?:^|(?<=;))(?=[\s\"]*{_SIGNS})")
_NEGATIVE = re.compile(r"-\d[\d.,]*%?")
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_WIDEST = 50
_LONGEST = 32_767


class FileRow(NamedTuple):
    file: str
    values: Mapping[str, Value]
    """By field. One that failed is left out."""
    error: str | None


class _Written(BaseModel):
    """What `table.json` records of the output as moce last wrote it."""

    version: Literal[1] = 1
    digests: list[str] = []
    """Of the table and of the one before it, since a kill may come between the two files."""
    files: list[str] = []
    """Those that have values, as seen from the table's folder."""
    fields: list[str] = []


class OutputFile:
    """It is replaced only if that loses no edit, no row and no column."""

    def __init__(self, path: Path, fields: Sequence[str]) -> None:
        if path.suffix.lower() not in WRITERS:
            raise InputError(f"{path}: a table is saved as {', '.join(WRITERS)}")
        _columns(fields)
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

    def write(self, rows: Sequence[FileRow]) -> None:
        before = [self._unedited()[1]] if self.path.exists() else []
        data = WRITERS[self.path.suffix.lower()](self._fields, rows)
        files = [self._name(Path(row.file)) for row in rows if row.values]
        written = _Written(digests=[*before, _digest(data)], files=files, fields=self._fields)
        replace_file(self._record, [json.dumps(written.model_dump()).encode()])
        replace_file(self.path, [data])

    def write_unfinished(self, rows: Sequence[FileRow]) -> None:
        """Write what an interrupted run has, unless the table there has values that these lack."""
        fields = set(self._unedited()[0].fields if self.path.exists() else ())
        self.check([Path(row.file) for row in rows if row.values.keys() >= fields])
        self.write(rows)

    def _unedited(self) -> tuple[_Written, str]:
        """The record of the table that is there, and its digest. One that was edited is refused."""
        if not self._record.exists() or not self.path.is_file():
            raise InputError(f"{self.path}: exists; choose another output, or delete it")
        refuse_newer(self._record, record := read_json(self._record), VERSION)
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


def _columns(fields: Sequence[str]) -> list[str]:
    parts = (name + suffix for name in fields for suffix in ("", "_support", "_place"))
    names = ["file", *parts, "notes", "error"]
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise InputError(f"the table would have two columns named {name!r}; rename a field")
        seen.add(name.casefold())
    return names


def _grid(fields: Sequence[str], rows: Sequence[FileRow]) -> Iterator[list[str]]:
    def texts(row: FileRow) -> Iterator[str]:
        yield row.file
        for found in map(row.values.get, fields):
            yield from (found.value or "", found.support, _place(found)) if found else ("",) * 3
        yield " | ".join(note for name, found in row.values.items() for note in _notes(name, found))
        yield row.error or ""

    for cells in (_columns(fields), *map(texts, rows)):
        yield [_UNWRITABLE.sub(" ", text) for text in cells]


def _place(found: Value) -> str:
    parts = (found.page and f"page {found.page}", found.bbox and str(list(found.bbox)))
    return " ".join(part for part in parts if part)


def _notes(name: str, found: Value) -> Iterator[str]:
    if found.alternatives:
        lead = "also possible" if found.value else "left empty, though it may be"
        yield f"{name}: {lead}: {' or '.join(found.alternatives)}"
    yield from (f"{name}: {warning}" for warning in found.warnings)


def _csv(fields: Sequence[str], rows: Sequence[FileRow]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows(
        [text if _NEGATIVE.fullmatch(text) else _FORMULA.sub("'", text) for text in cells]
        for cells in _grid(fields, rows)
    )
    # Without the mark, Excel takes the file for another encoding.
    return file.getvalue().encode("utf-8-sig")


def _plain_amount(text: str) -> Amount | None:
    """An amount that a number can stand for with nothing lost or guessed, unlike "3M"."""
    if len(text) > 15 or re.match(r"0\d", text) or not PATTERNS["amount"].fullmatch(text):
        return None
    amount = read_amount(text)
    if amount is None or amount.scale or amount.unit or (amount.open and "." in text):
        return None
    return amount


def _xlsx(fields: Sequence[str], rows: Sequence[FileRow]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    sheet = (book := Workbook(write_only=True)).create_sheet("moce")
    grid = list(_grid(fields, rows))
    sheet.freeze_panes = "B2"
    for number, column in enumerate(zip(*grid, strict=True), 1):
        width = min(max(map(len, column)) + 2, _WIDEST)
        sheet.column_dimensions[get_column_letter(number)].width = width

    def typed(text: str, value: bool) -> Cell | None:
        """An amount is a number to add up. All else is text, so no code loses its zeros."""
        if len(text) > _LONGEST:
            raise InputError(f"a cell is too long for a workbook ({text[:40]}...); use .jsonl")
        amount = _plain_amount(text) if value else None
        cell = WriteOnlyCell(sheet, amount.value() if amount else text)
        cell.data_type, cell.number_format = ("n", "0.00") if amount else ("s", "@")
        if amount and (currency := CURRENCY.search(text)):
            cell.number_format += f' "{currency[0]}"'
        return cell if text else None

    for cells in grid:
        sheet.append(
            [typed(text, at in range(1, 3 * len(fields), 3)) for at, text in enumerate(cells)]
        )
    book.save(file := io.BytesIO())
    return file.getvalue()


def _jsonl(fields: Sequence[str], rows: Sequence[FileRow]) -> bytes:
    def record(row: FileRow) -> dict[str, object]:
        values = {name: found.model_dump() for name, found in row.values.items()}
        error = {"error": row.error} if row.error else {}
        return {"version": VERSION, "file": row.file, "fields": values, **error}

    return "".join(json.dumps(record(row)) + "\n" for row in rows).encode()


WRITERS: dict[str, Callable[[Sequence[str], Sequence[FileRow]], bytes]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".jsonl": _jsonl,
}
