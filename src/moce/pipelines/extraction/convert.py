"""Giving a printed text, or a record's value, the type that a user's field has."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from babel import Locale

from moce.evidence.dates import DATE, Order, read_date
from moce.evidence.notation import printed_mark
from moce.evidence.records import TextLine
from moce.evidence.values import CURRENCY, Mark, currency_sign, read_amount, squash
from moce.records.einvoice import in_doubt
from moce.records.record import Entry, Typed
from moce.records.schema import Field, FieldType
from moce.records.user_schema import UserField
from moce.schema.extraction import JsonValue

NOUNS: dict[FieldType, str] = {
    "number": "a number",
    "integer": "a whole number",
    "boolean": "yes or no",
    "date": "a whole date",
    "currency": "a currency",
}
_TRUTH = {"yes": True, "true": True, "☒": True, "no": False, "false": False, "☐": False}


class Notation:
    """How some lines write numbers and dates, as far as they show it."""

    def __init__(self, lines: Sequence[TextLine], mark: Mark | None = None) -> None:
        self._lines, self._mark = lines, mark

    @cached_property
    def mark(self) -> Mark | None:
        return self._mark or printed_mark(self._lines)

    @cached_property
    def order(self) -> Order | None:
        dates = (read_date(m[0]) for line in self._lines for m in DATE.finditer(line.text))
        shown = {order for date in dates if len(date) == 1 for order in date}
        return shown.pop() if len(shown) == 1 else None

    def readings(self, text: str, kind: FieldType) -> list[Typed]:
        """What a text may stand for, the likeliest first."""
        if kind == "text":
            return [text]
        if kind == "boolean":
            return [_TRUTH[word]] if (word := text.strip(" .").lower()) in _TRUTH else []
        if kind == "currency":
            return list(_currencies(text))
        if kind == "date":
            dates = read_date(found[0]) if len(found := _dates_in(text)) == 1 else {}
            days = [dates[self.order]] if self.order in dates else dates.values()
            return [datetime.date(*day) for day in dict.fromkeys(days)]
        if (amount := read_amount(text)) is None:
            return []
        sizes = amount.readings
        possible = [sizes[self.mark]] if self.mark in sizes else dict.fromkeys(sizes.values())
        numbers = [size.scaleb(amount.scale) * (-1 if amount.negative else 1) for size in possible]
        return [number for number in numbers if kind == "number" or number == int(number)]


def _dates_in(text: str) -> list[str]:
    return [found[0] for found in DATE.finditer(text)]


def _currencies(text: str) -> list[str]:
    names = Locale("en").currencies
    if text.strip().upper() in names:
        return [text.strip().upper()]
    signs = {currency_sign(found[0]) for found in CURRENCY.finditer(text)}
    return [
        code
        for code, name in names.items()
        if currency_sign(code) in signs or squash(name) == squash(text).removesuffix("s")
    ]


def from_text(entry: Entry, field: Field, notation: Notation) -> Entry:
    """`entry` has a text and no value yet. A text of another type leaves it without one."""
    if entry.text is None:
        return entry
    value, *others = notation.readings(entry.text, field.type) or [None]
    if value is None:
        return in_doubt(entry, f'"{entry.text}" is not {NOUNS[field.type]}')
    doubts = [f'"{entry.text}" can be read in more than one way'] * bool(others)
    if field.type == "currency" and entry.text.strip() == "$":
        doubts = ['"$" is the sign of many currencies']
    typed = replace(entry, value=value, alternatives=(*others, *entry.alternatives))
    return allowed(in_doubt(typed, *doubts), field)


def from_record(entry: Entry, field: Field) -> Entry:
    """A user may want a total as text, or an invoice's number as a whole number."""
    value = entry.value
    if isinstance(value, Decimal) and field.type == "text":
        entry = replace(entry, value=f"{value:f}")
    elif isinstance(value, str) and field.type in ("number", "integer"):
        if not value.isdecimal():
            return in_doubt(replace(entry, value=None), f'"{value}" is not {NOUNS[field.type]}')
        entry = replace(entry, value=Decimal(value))
    elif isinstance(value, Decimal) and field.type == "integer" and value != int(value):
        entry = in_doubt(entry, f"{value} is not {NOUNS['integer']}")
    return allowed(entry, field)


def allowed(entry: Entry, field: Field) -> Entry:
    """In the spelling of the field's `enum`, and in doubt if its schema forbids the value."""
    if entry.value is None or not isinstance(field, UserField):
        return entry
    if isinstance(text := entry.value, str):
        alike = [c for c in field.choices if isinstance(c, str) and _same_choice(c, text)]
        entry = replace(entry, value=alike[0]) if len(alike) == 1 else entry
    faults = field.faults(as_json(entry.value, field.type))
    return in_doubt(entry, *(f"the schema forbids it: {fault}" for fault in faults))


def _same_choice(choice: str, text: str) -> bool:
    return choice.casefold().replace("_", " ") == text.casefold().replace("_", " ").strip(" .")


def as_json(value: Typed, kind: FieldType) -> JsonValue | None:
    if isinstance(value, Decimal):
        return int(value) if kind == "integer" and value == int(value) else float(value)
    return value.isoformat() if isinstance(value, datetime.date) else value
