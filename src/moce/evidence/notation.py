"""What a table's values, and the print around it, show about how each value is to be read."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

from moce.evidence.records import Cell, TextLine
from moce.evidence.values import MAYBE_SCALES, Amount, Mark, read_amount

_MOSTLY = 0.8
_LENGTH = re.compile(
    r"(?i)\b(?:height|length|width|depth|distance|altitude|elevation|met(?:re|er))s?\b"
)


class _Numbers(NamedTuple):
    number: float
    rival: float | None = None
    """Its other value, if nothing settles which is meant."""


def settled(cells: Sequence[Cell], lines: Sequence[TextLine] = ()) -> tuple[Cell, ...]:
    """The cells with the numbers that they most likely stand for."""
    numbers = {cell: reading.number for cell, reading in _readings(cells, lines)}
    return tuple(replace(cell, number=numbers.get(cell, cell.number)) for cell in cells)


def rivals(cells: Sequence[Cell], lines: Sequence[TextLine] = ()) -> dict[Cell, float]:
    """The other number that each unsettled cell may stand for."""
    return {
        cell: other
        for cell, reading in _readings(cells, lines)
        for other in reading
        if other not in (None, cell.number)
    }


def decimal_mark(cells: Sequence[Cell], lines: Sequence[TextLine] = ()) -> Mark | None:
    """`None` if the values contradict each other, or if neither they nor the print show it."""
    amounts = _amounts(cells)
    if shown := {mark for amount in amounts.values() if (mark := _shown(amount))}:
        return shown.pop() if len(shown) == 1 else None
    if found := _adding_up(amounts) or printed_mark(lines):
        return found
    # "1,234" is taken for English, unless "1.234" is in its column, or it reads "1,799 €".
    unsure = [cell for cell, amount in amounts.items() if amount.open]
    commas = {c.column for c in unsure if "," in c.text and not c.text.endswith("€")}
    return "." if commas - {c.column for c in unsure if re.search(r"\.\d", c.text)} else None


def printed_mark(lines: Sequence[TextLine]) -> Mark | None:
    """By a clear majority, since OCR takes some points for commas."""
    amounts = {line.text: amount for line in lines if (amount := read_amount(line.text))}
    votes = Counter(mark for amount in amounts.values() if (mark := _shown(amount)))
    # An axis of fractions would have "0.000" too, and no other has "1.000" and "2.000".
    if not votes and sum(bool(re.fullmatch(r"\D*\d+\.000\D*", text)) for text in amounts) > 1:
        return ","
    return next((mark for mark, n in votes.items() if n >= _MOSTLY * votes.total()), None)


def _amounts(cells: Sequence[Cell]) -> dict[Cell, Amount]:
    return {cell: amount for cell in cells if (amount := read_amount(cell.text))}


def _adding_up(amounts: dict[Cell, Amount]) -> Mark | None:
    """The only mark by which a column's last value is the sum of the rest: 1.234, 987, 2.221."""
    columns: dict[int, list[Amount]] = {}
    for cell, amount in amounts.items():
        columns.setdefault(cell.column, []).append(amount)
    for *parts, last in columns.values():
        marks: list[Mark] = [
            mark
            for mark in get_args(Mark)
            if math.isclose(sum(part.value(mark) for part in parts), last.value(mark))
        ]
        if len(parts) > 1 and len(marks) == 1:
            return marks[0]
    return None


def _shown(amount: Amount) -> Mark | None:
    return next(iter(amount.readings)) if len(amount.readings) == 1 else None


def _readings(cells: Sequence[Cell], lines: Sequence[TextLine]) -> Iterator[tuple[Cell, _Numbers]]:
    amounts, mark = _amounts(cells), decimal_mark(cells, lines)
    scaled = {cell.column for cell, amount in amounts.items() if amount.scale}
    units: dict[int, set[str]] = {}
    for cell, amount in amounts.items():
        units.setdefault(cell.column, set()).add(amount.unit)
    for cell, amount in amounts.items():
        number, beside = amount.value(mark or "."), units[cell.column]
        rival = amount.value(",") if amount.open and not mark else None
        if not amount.scale and (power := MAYBE_SCALES.get(amount.unit)):
            large = amount._replace(scale=power)
            length = beside & {"mm", "cm", "km"} or _LENGTH.search(f"{cell.label} {cell.series}")
            if cell.column in scaled and not length:
                number, rival = large.value(mark or "."), rival and large.value(",")
            elif not length and (scaled or amount.unit == "m"):
                rival = large.value(mark or ".")
        # A credit runs against the unmarked amounts. Against debits, either may be the minus.
        elif amount.unit == "CR" and beside == {"CR"}:
            number, rival = -number, rival and -rival
        elif amount.unit in ("CR", "DR") and beside >= {"CR", "DR"}:
            rival = -number
        yield cell, _Numbers(number, rival)
