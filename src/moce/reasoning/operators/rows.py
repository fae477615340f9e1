"""Operators that choose rows of a table: by name, by a test, by size and by place."""

from collections.abc import Callable, Iterable
from decimal import Decimal

from moce.reasoning.operators.declare import (
    ALL,
    COLUMN,
    DERIVED,
    GIVEN,
    GROUP,
    MEASURE,
    NAMED,
    ROW,
    SUBSET,
    on,
    operator,
)
from moce.reasoning.operators.operands import Column, Datum, Rows

_TESTED = on(ALL, MEASURE, GIVEN, beam=8)
_COMPARED = on(ALL, MEASURE, ROW, beam=5)
_EXTREME = on(ALL, MEASURE, beam=14), on(SUBSET, MEASURE, beam=16), on(ALL, DERIVED, beam=12)
_RANKED = on(ALL + GROUP, MEASURE, GIVEN, beam=4)
_PLACED = on(ALL, beam=3), on(SUBSET, beam=8)
_COUNTED = on(ALL, GIVEN, beam=2)


def _some(rows: Rows, at: Iterable[int]) -> Rows | None:
    return Rows(rows.view, kept) if (kept := tuple(at)) else None


@operator(
    "{0} and {1}",
    "several",
    on(NAMED, NAMED, beam=14),
    on(("several",), ROW, beam=4),
    symmetric=True,
)
def either(a: Rows, b: Rows) -> Rows | None:
    return _some(a, sorted(a.at + b.at)) if set(a.at).isdisjoint(b.at) else None


@operator("{0} through {1}", "several", on(ROW, ROW, beam=4), symmetric=True)
def between(a: Rows, b: Rows) -> Rows | None:
    start, end = sorted(a.at + b.at)
    return _some(a, range(start, end + 1)) if end - start > 1 else None


@operator("{0} except {1}", "filtered", on(ALL, NAMED, beam=5))
def other_than(rows: Rows, left_out: Rows) -> Rows | None:
    return _some(rows, (row for row in rows.entries if row not in left_out.at))


@operator("{0} after {1}", "filtered", on(ALL, NAMED, beam=3))
def after(rows: Rows, mark: Rows) -> Rows | None:
    return _some(rows, (row for row in rows.entries if row > mark.at[-1]))


@operator("{0} before {1}", "filtered", on(ALL, NAMED, beam=3))
def before(rows: Rows, mark: Rows) -> Rows | None:
    return _some(rows, (row for row in rows.entries if row < mark.at[0]))


def _where(rows: Rows, column: Column, test: Callable[[float], bool]) -> Rows:
    """It may be empty, since "none" is a count too. A year takes in all of its days."""
    keys, whole = column.keys, int if column.dated else float
    return Rows(
        rows.view, tuple(r for r in rows.entries if (k := keys[r]) is not None and test(whole(k)))
    )


def _bound(column: Column, given: Datum) -> float:
    """In the column's own terms: "2 million" is 2,000 where it counts in thousands."""
    assert given.number is not None
    if not given.scale:
        return float(given.number)
    first = next(filter(None, map(column.__getitem__, range(len(column.cells)))))
    return float(given.number.scaleb(given.scale - first.scale))


@operator("{0} with {1} above {2}", "filtered", _TESTED)
def above(rows: Rows, column: Column, given: Datum) -> Rows:
    return _where(rows, column, _bound(column, given).__lt__)


@operator("{0} with {1} below {2}", "filtered", _TESTED)
def below(rows: Rows, column: Column, given: Datum) -> Rows:
    return _where(rows, column, _bound(column, given).__gt__)


@operator("{0} with {1} at least {2}", "filtered", _TESTED)
def at_least(rows: Rows, column: Column, given: Datum) -> Rows:
    return _where(rows, column, _bound(column, given).__le__)


@operator("{0} with {1} at most {2}", "filtered", _TESTED)
def at_most(rows: Rows, column: Column, given: Datum) -> Rows:
    return _where(rows, column, _bound(column, given).__ge__)


@operator(
    "{0} with {1} between {2} and {3}",
    "filtered",
    on(ALL, MEASURE, GIVEN, GIVEN, beam=3),
    symmetric=True,
)
def within(rows: Rows, column: Column, a: Datum, b: Datum) -> Rows | None:
    if a.text.split()[:1] == b.text.split()[:1]:
        # Two readings of one number, such as 2 and 2 million, are no range.
        return None
    low, high = sorted((_bound(column, a), _bound(column, b)))
    return _some(rows, _where(rows, column, lambda key: low <= key <= high).at)


def _beyond(rows: Rows, column: Column, other: Rows, sign: int) -> Rows | None:
    keys = column.keys
    if (bound := keys[other.at[0]]) is None:
        return None
    beyond = (r for r in rows.entries if (key := keys[r]) is not None and sign * (key - bound) > 0)
    return _some(rows, beyond)


@operator("{0} with more {1} than {2}", "filtered", _COMPARED)
def more_than(rows: Rows, column: Column, other: Rows) -> Rows | None:
    return _beyond(rows, column, other, 1)


@operator("{0} with less {1} than {2}", "filtered", _COMPARED)
def less_than(rows: Rows, column: Column, other: Rows) -> Rows | None:
    return _beyond(rows, column, other, -1)


@operator("{0} with the same {1} as {2}", "filtered", on(ALL, COLUMN, ROW, beam=6))
def same_as(rows: Rows, column: Column, other: Rows) -> Rows | None:
    texts = [cell and cell.text for cell in column.cells]
    text = texts[other.at[0]]
    return _some(rows, (r for r in rows.entries if text and texts[r] == text and r not in other.at))


@operator("{0} with more {1} than {2}", "filtered", on(ALL, MEASURE, MEASURE, beam=4))
def exceeding(rows: Rows, a: Column, b: Column) -> Rows | None:
    if a.dated or b.dated:
        return None
    pairs = ((row, a.keys[row], b.keys[row]) for row in rows.entries)
    return _some(rows, (row for row, x, y in pairs if x is not None and y is not None and x > y))


def _has(rows: Rows, column: Column, wanted: bool) -> Rows | None:
    kept = [
        r for r in rows.entries if ((c := column.cells[r]) is not None and c.number != 0) == wanted
    ]
    return _some(rows, kept) if len(kept) < len(rows.entries) else None


@operator("{0} with no {1}", "filtered", on(ALL, COLUMN, beam=4))
def lacking(rows: Rows, column: Column) -> Rows | None:
    return _has(rows, column, False)


@operator("{0} with any {1}", "filtered", on(ALL, COLUMN, beam=4))
def having(rows: Rows, column: Column) -> Rows | None:
    return _has(rows, column, True)


@operator(
    "{0}, and {1}",
    "filtered",
    on(GROUP, GROUP, beam=10),
    on(GROUP, SUBSET[1:], beam=12),
    symmetric=True,
)
def both(a: Rows, b: Rows) -> Rows | None:
    shared = sorted(set(a.at).intersection(b.at))
    return _some(a, shared) if len(shared) < min(len(a.at), len(b.at)) else None


def _by_size(rows: Rows, column: Column, sign: int) -> list[tuple[float, int]]:
    keys = column.keys
    sized = sorted((-sign * key, row) for row in rows.entries if (key := keys[row]) is not None)
    return sized if len(sized) > 1 else []


def _ranked(rows: Rows, column: Column, sign: int, place: int = 1) -> Rows | None:
    """All that tie for a place."""
    sized = _by_size(rows, column, sign)
    if not 0 < place <= len(sized):
        return None
    return _some(rows, (row for key, row in sized if key == sized[place - 1][0]))


def _whole(given: Datum, rows: Rows) -> int:
    """A number that can be a place or a count among the rows, or else 0."""
    number = (given.number or Decimal()).scaleb(given.scale)
    return int(number) if number == int(number) and 1 < number < len(rows.at) else 0


@operator("the highest {1} of {0}", "picked", *_EXTREME)
def highest(rows: Rows, column: Column) -> Rows | None:
    return _ranked(rows, column, 1)


@operator("the lowest {1} of {0}", "picked", *_EXTREME)
def lowest(rows: Rows, column: Column) -> Rows | None:
    return _ranked(rows, column, -1)


@operator("number {2} from the highest {1} of {0}", "picked", _RANKED)
def nth_highest(rows: Rows, column: Column, place: Datum) -> Rows | None:
    return _ranked(rows, column, 1, _whole(place, rows))


@operator("number {2} from the lowest {1} of {0}", "picked", _RANKED)
def nth_lowest(rows: Rows, column: Column, place: Datum) -> Rows | None:
    return _ranked(rows, column, -1, _whole(place, rows))


@operator("the first of {0}", "placed", *_PLACED)
def first(rows: Rows) -> Rows | None:
    return _some(rows, rows.entries[:1]) if len(rows.at) > 1 else None


@operator("the last of {0}", "placed", *_PLACED)
def last(rows: Rows) -> Rows | None:
    return _some(rows, rows.entries[-1:]) if len(rows.at) > 1 else None


@operator("the middle one of {0}", "placed", on(ALL, beam=1))
def middle(rows: Rows) -> Rows | None:
    at = rows.entries
    return _some(rows, [at[len(at) // 2]]) if len(at) % 2 and len(at) > 1 else None


@operator("number {1} of {0}", "placed", _COUNTED)
def nth(rows: Rows, place: Datum) -> Rows | None:
    return _some(rows, rows.entries[: _whole(place, rows)][-1:])


@operator("the next after {0}", "placed", on(NAMED, beam=5))
def following(rows: Rows) -> Rows | None:
    return _some(rows, range(len(rows.view.paths))[rows.at[-1] + 1 :][:1])


@operator("the one before {0}", "placed", on(NAMED, beam=5))
def preceding(rows: Rows) -> Rows | None:
    return _some(rows, range(rows.at[0])[-1:])


@operator("the {2} highest {1} of {0}", "several", _RANKED)
def top(rows: Rows, column: Column, count: Datum) -> Rows | None:
    return _some(rows, (row for _, row in _by_size(rows, column, 1)[: _whole(count, rows)]))


@operator("the {2} lowest {1} of {0}", "several", _RANKED)
def bottom(rows: Rows, column: Column, count: Datum) -> Rows | None:
    return _some(rows, (row for _, row in _by_size(rows, column, -1)[: _whole(count, rows)]))


@operator("the first {1} of {0}", "several", _COUNTED)
def first_few(rows: Rows, count: Datum) -> Rows | None:
    return _some(rows, rows.entries[: _whole(count, rows)])


@operator("the last {1} of {0}", "several", _COUNTED)
def last_few(rows: Rows, count: Datum) -> Rows | None:
    return _some(rows, rows.entries[::-1][: _whole(count, rows)][::-1])
