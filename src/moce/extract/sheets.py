"""The table as CSV, as a workbook or as JSON Lines. No text in it can run as a formula."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from moce.evidence.values import CURRENCY, PATTERNS, Amount, read_amount
from moce.extract.values import Value
from moce.schema.errors import InputError

VERSION = 1

_SIGNS = "[-=+@\uff0d\uff1d\uff0b\uff20]"
# Where Excel splits at semicolons, what follows one begins a cell of its own.
_FORMULA = re.compile(rf"(?:^|(?<=;))(?=[\s\"]*{_SIGNS})")
_NEGATIVE = re.compile(r"-\d[\d.,]*%?")
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_WIDEST = 50
_LONGEST = 32_767


class Row(NamedTuple):
    file: str
    values: Mapping[str, Value]
    """By field. One that failed is left out."""
    error: str | None


def columns(fields: Sequence[str]) -> list[str]:
    parts = (name + suffix for name in fields for suffix in ("", "_support", "_place"))
    names = ["file", *parts, "notes", "error"]
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise InputError(f"the table would have two columns named {name!r}; rename a field")
        seen.add(name.casefold())
    return names


def _grid(fields: Sequence[str], rows: Sequence[Row]) -> Iterator[list[str]]:
    def texts(row: Row) -> Iterator[str]:
        yield row.file
        for found in map(row.values.get, fields):
            yield from (found.value or "", found.support, _place(found)) if found else ("",) * 3
        yield " | ".join(note for name, found in row.values.items() for note in _notes(name, found))
        yield row.error or ""

    for cells in (columns(fields), *map(texts, rows)):
        yield [_UNWRITABLE.sub(" ", text) for text in cells]


def _place(found: Value) -> str:
    parts = (found.page and f"page {found.page}", found.bbox and str(list(found.bbox)))
    return " ".join(part for part in parts if part)


def _notes(name: str, found: Value) -> Iterator[str]:
    if found.alternatives:
        lead = "also possible" if found.value else "left empty, though it may be"
        yield f"{name}: {lead}: {' or '.join(found.alternatives)}"
    yield from (f"{name}: {warning}" for warning in found.warnings)


def _csv(fields: Sequence[str], rows: Sequence[Row]) -> bytes:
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


def _xlsx(fields: Sequence[str], rows: Sequence[Row]) -> bytes:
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


def _jsonl(fields: Sequence[str], rows: Sequence[Row]) -> bytes:
    def record(row: Row) -> dict[str, object]:
        values = {name: found.model_dump() for name, found in row.values.items()}
        error = {"error": row.error} if row.error else {}
        return {"version": VERSION, "file": row.file, "fields": values, **error}

    return "".join(json.dumps(record(row)) + "\n" for row in rows).encode()


WRITERS: dict[str, Callable[[Sequence[str], Sequence[Row]], bytes]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".jsonl": _jsonl,
}
