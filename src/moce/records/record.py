"""A document's fields and rows, each with where it is printed and how far it can be trusted."""

import datetime
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from moce.evidence.geometry import Box
from moce.evidence.records import TextLine
from moce.records.schema import Kind
from moce.schema.answer import Support

Typed = Decimal | datetime.date | str | bool | None
"""A number is a `Decimal`, and a currency is its ISO code."""
Place = str | tuple[int, str]
"""A field's role, or an item's index and its column's role."""


@dataclass(frozen=True)
class Entry:
    """One value of a record. With no `value`, the document has none or none was found."""

    value: Typed = None
    text: str | None = None
    """As printed. A value that is only the sum of printed ones, such as two taxes, has none."""
    page: int | None = None
    """Counted from 1."""
    box: Box | None = None
    """In the pixels of the `Page` that it was read from."""
    lines: tuple[TextLine, ...] = ()
    """The lines of that page that print it and its key."""
    confidence: float | None = None
    support: Support = "unsupported"
    doubts: tuple[str, ...] = ()
    """Why it is not `supported`, each as a clause such as "the day and month may be swapped"."""
    alternatives: tuple[Typed, ...] = ()


@dataclass(frozen=True)
class Check:
    name: str
    """Such as `total`, `items`, `line`, `change`, `balance`, `iban` or `vat_number`."""
    holds: bool
    text: str
    """With its numbers: "80.00 plus 15.20 is 95.20"."""
    places: tuple[Place, ...] = ()
    """The values that take part in it."""


class Operands(NamedTuple):
    """What `run_checks` was given, so that it can be run again with a value changed."""

    fields: Mapping[str, Typed] = {}
    items: Sequence[Mapping[str, Typed]] = ()
    adjusted: Collection[int] = ()


@dataclass(frozen=True)
class Record:
    fields: Mapping[str, Entry]
    """By the schema's names. Only fields with a role are here."""
    lists: Mapping[str, tuple[Mapping[str, Entry], ...]] = field(default_factory=dict)
    """By the schema's names. Only columns with a role are here."""
    checks: tuple[Check, ...] = ()
    kind: Kind | None = None
    """What the document looks like, which is `None` if it is none of these."""
    others: Mapping[str, Entry] = field(default_factory=dict)
    """By role, what was found and is not in the schema. The checks may need it, as with a tip."""
    other_columns: tuple[Mapping[str, Entry], ...] = ()
    """The same for each item, as with a row's discount or a running balance."""
    operands: Operands = field(default_factory=Operands)

    @property
    def items(self) -> tuple[Mapping[str, Entry], ...]:
        """The rows of the first list."""
        return next(iter(self.lists.values()), ())
