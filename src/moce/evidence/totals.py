"""The rows and columns of a table that sum up others."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from moce.evidence.records import Cell, Table
from moce.evidence.values import read_amount

_TOTAL = "totals?|totale|totaal|(?:zwischen)?summe|(?:ins)?gesamt"
_BARE = re.compile(rf"(?i)\W*(?:(?:grand |sub[- ]?)?(?:{_TOTAL})|sum|somme|suma)\W*")
_NAMED = re.compile(rf"(?i)\b(?:sub)?(?:{_TOTAL})\b|^(?:average|mean)$")
_POSSIBLE = re.compile(
    r"(?i)\b(?:all|overall|combined|net|gross|balance|due|profit|income|world(?:wide)?|global)\b"
)
_ROUNDING = Decimal("0.015")


class Total(NamedTuple):
    axis: str
    at: int
    parts: frozenset[int]
    """The other rows or columns that it takes in."""
    balanced: frozenset[int]
    """The columns, or for a column the rows, in which the parts add up to it."""
    likely: bool
    """False if it may be one more entry, like the "Total" bar among a survey's groups."""


def across(axis: str) -> str:
    return "column" if axis == "row" else "row"


@lru_cache(maxsize=16)
def totals(table: Table) -> tuple[Total, ...]:
    return (*_totals(table, "row", table.labels), *_totals(table, "column", table.series))


def entries(table: Table, axis: str) -> dict[int, str]:
    """The names along an axis that are no totals, by their place."""
    summing = {total.at for total in totals(table) if total.axis == axis}
    names = table.labels if axis == "row" else table.series
    return {at: name for at, name in enumerate(names) if at not in summing}


def _totals(table: Table, axis: str, names: Sequence[str]) -> Iterator[Total]:
    named = {at for at, name in enumerate(names) if _BARE.fullmatch(name) or _NAMED.search(name)}
    if len(named) == len(names):
        return
    lines: dict[int, dict[int, Decimal]] = {}
    for cell in table.items:
        if cell.number is not None:
            lines.setdefault(getattr(cell, across(axis)), {})[getattr(cell, axis)] = _exact(cell)
    summing = set(named)
    for at, name in enumerate(names):
        if at not in named and name and not _POSSIBLE.search(name):
            continue
        others = [other for other in range(len(names)) if other not in summing and other != at]
        bare = bool(_BARE.fullmatch(name))
        least = 1 if at in named and name.lower() != "total" else 2
        runs = {
            key: run
            for key, line in lines.items()
            if line.get(at) and (run := _run(line, at, others, least))
        }
        # Under a name like "Net", one line that adds up among many is a coincidence.
        if runs and (at in named or 2 * len(runs) > len(lines)):
            summing.add(at)
            reach = [at, *max(runs.values(), key=len)]
            parts = frozenset(range(min(reach), max(reach) + 1)) - {at}
            yield Total(axis, at, parts, frozenset(runs), likely=True)
        elif at in named:
            tops = sum(
                at in line and all(abs(line[at]) > abs(line[o]) for o in others if o in line)
                for line in lines.values()
            )
            last = all(other < at for other in others)
            parts = frozenset(range(len(names))) - {at}
            yield Total(axis, at, parts, frozenset(), 2 * tops > len(lines) and (bare or last))


def _run(line: Mapping[int, Decimal], at: int, others: Sequence[int], least: int) -> list[int]:
    """The entries just before a total, or else just after it, that add up to it."""
    present = [other for other in others if other in line]
    digit = Decimal(1).scaleb(int(line[at].as_tuple().exponent))
    for side in ([o for o in reversed(present) if o < at], [o for o in present if o > at]):
        misses = [
            (abs(running - line[at]), -count)
            for count, running in enumerate(accumulate(line[o] for o in side), 1)
            if count >= least
            and abs(running - line[at]) <= min(digit * (count // 2), _ROUNDING * abs(line[at]))
        ]
        if misses:
            return side[: -min(misses)[1]]
    return []


def _exact(cell: Cell) -> Decimal:
    """With the digits that were printed, since those say how far rounding may have moved it."""
    number = Decimal(repr(cell.number))
    amount = read_amount(cell.text)
    printed = [size.scaleb(amount.scale) for size in amount.readings.values()] if amount else []
    return next((size.copy_sign(number) for size in printed if size == abs(number)), number)
