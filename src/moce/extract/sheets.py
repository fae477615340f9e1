"""Extracted rows as a workbook, as CSV or as JSON Lines. No text can run as a formula."""

import datetime
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from moce.evidence.values import PATTERNS
from moce.io.spreadsheets import (
    as_csv,
    fit_columns,
    plain_amount,
    sheet_names,
    typed_cell,
    workbook_cell,
)
from moce.records.schema import Field, RowList, Schema
from moce.schema.errors import InputError
from moce.schema.extraction import Extraction, FieldValue, JsonValue

_SHADES = {
    "unsupported": "FFF2CC",
    "conflict": "F8CBAD",
    "corrected": "BDD7EE",
    "confirmed": "DDEBF7",
}
"""By support. The last two are a person's word, given in a review."""
_PARTS = ("", "_support", "_place")


@dataclass(frozen=True)
class FileRow:
    found: Extraction
    """A field that failed is left out."""
    error: str | None = None
    duplicate_of: str | None = None

    @property
    def file(self) -> str:
        return self.found.file


class _Value(NamedTuple):
    found: FieldValue | None
    field: Field | None
    """`None` for a question's answer, which is as printed."""


_Cell = str | int | _Value


class Sheets:
    """The sheet of documents, and one for each of the schema's lists."""

    def __init__(self, questions: Sequence[str], schema: Schema | None) -> None:
        self._schema, self._lists = schema, schema.lists if schema else ()
        own = schema.fields if schema else ()
        self.fields = [*(field.name for field in own), *questions]
        self._fields = [*own, *[None] * len(questions)]
        self._number = next((field for field in own if field.role == "number"), None)
        last = ("notes", *["duplicate_of"] * bool(schema), "error")
        self._headers = [_header(("file",), self.fields, last, yielding=bool(schema))]
        first = ("file", *["document"] * bool(self._number), "row")
        for rows in self._lists:
            names = [column.name for column in rows.columns]
            self._headers.append(_header(first, names, ("notes",), yielding=True))
        titles = ["documents" if schema else "moce", *(rows.name for rows in self._lists)]
        self.names = sheet_names(titles)

    def csv(self, rows: Sequence[FileRow]) -> list[bytes]:
        """A file for each sheet."""
        return [as_csv(_texts(grid)) for grid in self._grids(rows)]

    def xlsx(self, rows: Sequence[FileRow]) -> list[bytes]:
        from openpyxl import Workbook

        book = Workbook(write_only=True)
        for name, grid in zip(self.names, self._grids(rows), strict=True):
            sheet = book.create_sheet(name)
            sheet.freeze_panes = "B2"
            fit_columns(sheet, _texts(grid))
            for cells in grid:
                sheet.append([_workbook_cell(sheet, cell) for cell in cells])
        book.save(file := io.BytesIO())
        return [file.getvalue()]

    def jsonl(self, rows: Sequence[FileRow]) -> list[bytes]:
        return ["".join(json.dumps(self.line(row)) + "\n" for row in rows).encode()]

    def line(self, row: FileRow) -> dict[str, Any]:
        left_out = None if self._lists[1:] else {"lists"}
        found = row.found.model_dump(exclude=left_out, serialize_as_any=True)
        if not self._schema:
            found = {key: found[key] for key in ("version", "file", "fields")}
        more = {"duplicate_of": row.duplicate_of, "error": row.error}
        return found | {key: value for key, value in more.items() if value}

    def _grids(self, rows: Sequence[FileRow]) -> list[list[list[_Cell]]]:
        bodies = [[self._document(row) for row in rows]]
        bodies += [[i for row in rows for i in self._items(row.found, own)] for own in self._lists]
        return [[list(head), *body] for head, body in zip(self._headers, bodies, strict=True)]

    def _document(self, row: FileRow) -> list[_Cell]:
        found = row.found
        failed = [f"failed check: {check.text}" for check in found.checks if not check.holds]
        return [
            row.file,
            *_triples(found.fields, zip(self.fields, self._fields, strict=True)),
            " | ".join((*failed, *found.warnings, *_notes(found.fields))),
            *[row.duplicate_of or ""] * bool(self._schema),
            row.error or "",
        ]

    def _items(self, found: Extraction, wanted: RowList) -> Iterator[list[_Cell]]:
        items = found.items if wanted is self._lists[0] else found.lists.get(wanted.name, [])
        number = [_Value(found.fields.get(self._number.name), self._number)] if self._number else []
        for position, item in enumerate(items, 1):
            cells = _triples(item, ((column.name, column) for column in wanted.columns))
            yield [found.file, *number, position, *cells, " | ".join(_notes(item))]


def _header(
    first: Sequence[str], fields: Sequence[str], last: Sequence[str], *, yielding: bool
) -> list[str]:
    """If `yielding`, one of moce's columns gets a prefix where a field has its name."""
    parts = [name + part for name in fields for part in _PARTS]
    taken = {name.casefold() for name in fields} if yielding else set()
    first, last = (["moce_" * (name in taken) + name for name in own] for own in (first, last))
    seen = set()
    for name in (names := [*first, *parts, *last]):
        if name.casefold() in seen:
            raise InputError(f"the table would have two columns named {name!r}; rename a field")
        seen.add(name.casefold())
    return names


def _triples(
    values: Mapping[str, FieldValue], fields: Iterator[tuple[str, Field | None]]
) -> Iterator[_Cell]:
    for name, field in fields:
        yield _Value(found := values.get(name), field)
        yield from (found.support, _place(found)) if found else ("", "")


def _place(found: FieldValue) -> str:
    parts = (found.page and f"page {found.page}", found.bbox and str(list(found.bbox)))
    return " ".join(part for part in parts if part)


def _notes(values: Mapping[str, FieldValue]) -> Iterator[str]:
    for name, found in values.items():
        if found.alternatives:
            lead = "left empty, though it may be" if found.value is None else "also possible"
            yield f"{name}: {lead}: {' or '.join(map(_text, found.alternatives))}"
        yield from (f"{name}: {warning}" for warning in found.warnings)


def _texts(grid: Sequence[Sequence[_Cell]]) -> list[list[str]]:
    return [[_text(_plain(cell)) for cell in cells] for cells in grid]


def _plain(cell: _Cell) -> JsonValue | None:
    if isinstance(cell, _Value):
        return cell.found.value if cell.found else None
    return cell


def _text(value: JsonValue | None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{Decimal(repr(value)):f}".removesuffix(".0")
    return "" if value is None else str(value)


def _workbook_cell(sheet: Any, cell: _Cell) -> Any:
    from openpyxl.styles import PatternFill

    value = _plain(cell)
    found, field = cell if isinstance(cell, _Value) else (None, None)
    shade = _SHADES.get(found.support) if found else None
    if value in (None, "") and not shade:
        return None
    if isinstance(value, str) and field and field.type == "date":
        made = typed_cell(sheet, datetime.date.fromisoformat(value))
    elif isinstance(value, int | float):
        made = typed_cell(sheet, value, cents=field is not None and field.role != "quantity")
    else:
        # Of an answer, a sum of money is a number to add up. A bare whole number may be a code.
        money = found and not field and PATTERNS["amount"].fullmatch(value or "")
        made = workbook_cell(sheet, value or "", plain_amount(value or "", None) if money else None)
    if shade:
        made.fill = PatternFill("solid", fgColor=shade)
    return made
