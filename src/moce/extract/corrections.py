"""A person's corrections to what was read from a file, and its sums checked again with them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict
from pydantic import Field as Described

from moce.pipelines.extraction.convert import NOUNS, Notation, allowed, as_json
from moce.records.checks import run_checks
from moce.records.record import Check, Entry, Operands, Place, Typed
from moce.records.schema import ITEM_ROLES, ROLES, Field, RowList, Schema
from moce.records.user_schema import UserField
from moce.schema.errors import InputError
from moce.schema.extraction import CheckResult, Extraction, FieldValue, JsonValue, Rows

_LONGEST = 2_000
_MOST_DIGITS = 15
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_IDENTIFIERS = ("iban", "vat_number")
_MENDED = "it took part in a check that failed before the correction"

_Values = dict[str, Typed]


class Cell(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    field: str = Described(description="The name of a field, or of a list's column.")
    list: str | None = Described(None, description="The list that has the column.")
    row: int = Described(0, ge=0, description="In that list, from 0. One past the last adds a row.")

    @property
    def key(self) -> tuple[str | None, int, str]:
        return self.list, self.row if self.list else 0, self.field


class Correction(Cell):
    value: JsonValue | None = Described(description="The value that was read confirms it.")


class Reviewed(FieldValue):
    """A value on a person's word. `text` and the place are still those of what was read."""

    support: Literal["corrected", "confirmed"]  # type: ignore[assignment]
    read: JsonValue | None


class Reading(BaseModel):
    """What was read from one file, with all that its checks need."""

    found: Extraction
    fields: dict[str, str] = {}
    """By role, and as text, which keeps the decimals that were printed."""
    items: list[dict[str, str]] = []
    adjusted: list[int] = []

    @classmethod
    def of(cls, found: Extraction, operands: Operands) -> Self:
        fields, *items = (
            {
                r: str(v)
                for r, v in own.items()
                if isinstance(v, Decimal) or (v and r in _IDENTIFIERS)
            }
            for own in (operands.fields, *operands.items)
        )
        return cls(found=found, fields=fields, items=items, adjusted=sorted(operands.adjusted))


def checked(correction: Correction, found: Extraction, schema: Schema) -> Correction:
    """With its value in the field's type. `found` has the earlier corrections, and their rows."""
    field = _field(correction, schema)
    if correction.list and correction.row > (count := len(_rows(found, correction.list, schema))):
        raise InputError(f"{correction.list} has {count} rows, so the next one is row {count}")
    entry = allowed(Entry(_typed(correction.value, field)), field)
    if entry.doubts:
        raise InputError(f"{field.name}: {entry.doubts[0]}")
    return correction.model_copy(update={"value": as_json(entry.value, field.type)})


def corrected(reading: Reading, corrections: Sequence[Correction], schema: Schema) -> Extraction:
    """No value becomes `supported` by a correction, but one in a sum that now fails is in doubt."""
    if not corrections:
        return reading.found
    found = reading.found.model_copy(deep=True)
    fields, *items = (
        {role: text if role in _IDENTIFIERS else Decimal(text) for role, text in own.items()}
        for own in (reading.fields, *reading.items)
    )
    summed = _summed_list(found, schema, len(items))
    for correction in corrections:
        field, cells, operands = _field(correction, schema), found.fields, fields
        if correction.list:
            rows = _rows(found, correction.list, schema)
            rows += [{} for _ in range(len(rows), correction.row + 1)]
            cells, operands = rows[correction.row], {}
            if summed and correction.list == summed.name:
                items += [{} for _ in range(len(items), len(rows))]
                operands = items[correction.row]
        cells[field.name] = _reviewed(cells.get(field.name), correction.value)
        _change(operands, field, correction.value, fields.get("total"))  # type: ignore[arg-type]
    checks = run_checks(fields, items, reading.adjusted)
    failed_before = {check.text for check in found.checks if not check.holds}
    for place, cell in _places(found, schema, summed):
        if not isinstance(cell, Reviewed):
            _blame(cell, place, checks, failed_before)
    found.checks = [CheckResult(name=c.name, holds=c.holds, text=c.text) for c in checks]
    return found


def _field(cell: Cell, schema: Schema) -> Field:
    lists = {None: schema.fields} | {rows.name: rows.columns for rows in schema.lists}
    if cell.list not in lists:
        raise InputError(f"there is no list {cell.list!r}")
    fields = {field.name: field for field in lists[cell.list]}
    if cell.field not in fields:
        raise InputError(f"there is no field {cell.field!r}; valid: {', '.join(fields)}")
    return fields[cell.field]


def _rows(found: Extraction, name: str, schema: Schema) -> Rows:
    return found.items if name == schema.lists[0].name else found.lists.setdefault(name, [])


def _summed_list(found: Extraction, schema: Schema, count: int) -> RowList | None:
    """The list whose rows are the record's `count` items, and not those of some table."""
    rows = next((rows for rows in schema.lists if any(c.role for c in rows.columns)), None)
    return rows if rows and len(_rows(found, rows.name, schema)) == count else None


def _typed(value: JsonValue | None, field: Field) -> Typed:
    """A text may be written as on a page, if that leaves one reading."""
    if value is None or not (text := _as_text(value)):
        return None
    if len(text) > _LONGEST or any("\ud800" <= letter <= "\udfff" for letter in text):
        raise InputError(f"{field.name}: a value is text of at most {_LONGEST:,} characters")
    if field.type == "number" and _PLAIN_NUMBER.fullmatch(text):
        readings: Sequence[Typed] = [Decimal(text)]
    else:
        readings = Notation(()).readings(text, field.type)
    if not readings:
        raise InputError(f'{field.name}: "{text}" is not {NOUNS[field.type]}')
    if readings[1:]:
        ways = " or ".join(map(str, readings))
        raise InputError(f'{field.name}: "{text}" can be read in more than one way; write {ways}')
    if isinstance(number := readings[0], Decimal) and len(f"{number:f}") > _MOST_DIGITS + 2:
        raise InputError(f"{field.name}: a number has at most {_MOST_DIGITS} digits")
    return readings[0]


def _as_text(value: JsonValue) -> str:
    return (
        f"{Decimal(repr(value)).normalize():f}" if isinstance(value, float) else str(value).strip()
    )


def _reviewed(read: FieldValue | None, value: JsonValue | None) -> Reviewed:
    before = read.value if read else None
    kept = read.model_dump(include={"page", "bbox", "text"}) if read else {}
    if value == before:
        said = "confirmed by the reviewer"
        return Reviewed(value=value, read=before, support="confirmed", warnings=[said], **kept)
    said = (
        f"corrected by the reviewer; moce read {'nothing' if before is None else _as_text(before)}"
    )
    return Reviewed(value=value, read=before, support="corrected", warnings=[said], **kept)


def _role(field: Field, operands: Mapping[str, object]) -> str:
    fallback = field.fallback if isinstance(field, UserField) else ""
    return fallback if field.role not in operands and fallback in operands else field.role


def _change(operands: _Values, field: Field, value: JsonValue | None, total: Typed) -> None:
    """Put the value among the checks' operands, if it has a part in them."""
    role, text = _role(field, operands), "" if value is None else _as_text(value)
    if (ROLES | ITEM_ROLES).get(role) != "number":
        operands[role] = text or None
    elif not _PLAIN_NUMBER.fullmatch(text):
        operands[role] = None
    else:
        # An amount with no decimals is taken to be rounded, so it gets those of the document.
        like = operands.get(role) or (None if role == "quantity" else total)
        operands[role] = Decimal(text) + (like - like if isinstance(like, Decimal) else 0)


def _places(
    found: Extraction, schema: Schema, summed: RowList | None
) -> Iterator[tuple[Place, FieldValue]]:
    yield from ((f.role, found.fields[f.name]) for f in schema.fields if f.name in found.fields)
    if summed:
        for at, row in enumerate(_rows(found, summed.name, schema)):
            yield from (((at, c.role), row[c.name]) for c in summed.columns if c.name in row)


def _blame(cell: FieldValue, place: Place, checks: Sequence[Check], before: set[str]) -> None:
    failing = [check.text for check in checks if not check.holds and place in check.places]
    others = [warning for warning in cell.warnings if warning not in before]
    mended = len(others) < len(cell.warnings) and not failing
    cell.warnings = [*others, *failing, *[_MENDED] * mended]
    if failing and cell.support == "supported":
        cell.support = "unsupported"
