"""Operators that read values out of rows: lookups, lists, counts, sums and groups."""

import statistics
from collections.abc import Callable, Sequence
from decimal import Decimal

from moce.reasoning.operators.declare import (
    ALL,
    COLUMN,
    DERIVED,
    GROUP,
    MEASURE,
    NAMED,
    NAMES,
    PICKED,
    SUBSET,
    UNNAMED_ROW,
    VALUES,
    on,
    operator,
)
from moce.reasoning.operators.operands import Column, Datum, Rows

_LONGEST_LIST = 8
_SUMMED = on(ALL, MEASURE, beam=14), on(SUBSET, MEASURE, beam=32), on(ALL, DERIVED, beam=4)
_WHOLE = on(ALL + GROUP, MEASURE, beam=4)
_GROUPED = on(ALL, COLUMN, MEASURE, beam=5)


def _groups(rows: Rows, column: Column) -> list[list[int]]:
    """The rows that share each value of a column."""
    groups: dict[object, list[int]] = {}
    for row in rows.entries:
        if cell := column.cells[row]:
            groups.setdefault(cell.text or cell.number, []).append(row)
    return list(groups.values())


@operator(
    "{1} of {0}", "cell", on(("row", *UNNAMED_ROW), VALUES, beam=100), on(("row",), NAMES, beam=10)
)
def lookup(rows: Rows, column: Column) -> Datum | None:
    return column[rows.at[0]]


@operator(
    "{1} of {0}",
    "found",
    on(PICKED, NAMES, beam=60),
    on(PICKED, VALUES, beam=140),
    on(("placed",), COLUMN, beam=100),
    on(("group", "filtered"), COLUMN, beam=50),
    on(PICKED, DERIVED, beam=12),
    on(ALL, COLUMN, beam=3),
)
def value(rows: Rows, column: Column) -> Datum | None:
    """The one value that the rows have."""
    if len(rows.at) == 1:
        return column[rows.at[0]]
    groups = _groups(rows, column)
    return column[groups[0][0]] if len(groups) == 1 else None


@operator("each {1} of {0}", "list", on(PICKED + SUBSET, COLUMN, beam=30), on(ALL, COLUMN, beam=3))
def values(rows: Rows, column: Column) -> tuple[Datum, ...] | None:
    groups = _groups(rows, column) if len(rows.at) > 1 else []
    if not 1 < len(groups) <= _LONGEST_LIST:
        return None
    return tuple(filter(None, (column[group[0]] for group in groups)))


@operator("the number of {0}", "found", on(ALL, beam=3), on(NAMED + SUBSET, beam=50))
def count(rows: Rows) -> Datum:
    return Datum(number=Decimal(len(rows.entries)))


@operator("the number of different {1} in {0}", "computed", on(ALL + GROUP, COLUMN, beam=10))
def distinct(rows: Rows, column: Column) -> Datum | None:
    groups = _groups(rows, column)
    return Datum(number=Decimal(len(groups))) if 1 < len(groups) < len(rows.entries) else None


def _reduced(
    rows: Rows, column: Column, function: Callable[[Sequence[Decimal]], Decimal]
) -> Datum | None:
    data = [d for row in rows.entries if (d := column[row]) and d.number is not None]
    if len(data) < 2 or column.dated:
        return None
    dates = [datum.when for datum in data if datum.when]
    number = function([datum.number for datum in data if datum.number is not None])
    first, last = data[0].place, data[-1].place
    # It stands in the row or the column that all its values share.
    line = (
        first
        and last
        and (first[0], *(a if a == b else -1 for a, b in zip(first[1:], last[1:], strict=True)))
    )
    return Datum("", number, data[0].unit, data[0].scale, max(dates, default=None), place=line)


@operator("the sum of {1} over {0}", "aggregate", *_SUMMED, formula="{0}")
def total(rows: Rows, column: Column) -> Datum | None:
    return _reduced(rows, column, lambda numbers: sum(numbers, Decimal()))


@operator("the average of {1} over {0}", "aggregate", *_SUMMED, formula="({0}) / {1}")
def mean(rows: Rows, column: Column) -> Datum | None:
    return _reduced(rows, column, lambda numbers: sum(numbers, Decimal()) / len(numbers))


@operator("the median of {1} over {0}", "computed", _WHOLE)
def median(rows: Rows, column: Column) -> Datum | None:
    return _reduced(rows, column, statistics.median)


@operator("the range of {1} over {0}", "computed", _WHOLE)
def spread(rows: Rows, column: Column) -> Datum | None:
    return _reduced(rows, column, lambda numbers: max(numbers) - min(numbers))


def _leading(
    rows: Rows, column: Column, size: Callable[[list[int]], float]
) -> Datum | tuple[Datum, ...] | None:
    """The value whose rows have the largest size, or all that tie for it."""
    groups = _groups(rows, column)
    if len(groups) < 2 or max(map(len, groups)) < 2:
        return None
    sizes = list(map(size, groups))
    best = max(sizes)
    data = tuple(
        filter(None, (column[g[0]] for g, s in zip(groups, sizes, strict=True) if s == best))
    )
    return data[0] if len(data) == 1 else data if len(data) <= _LONGEST_LIST else None


@operator(
    "the most frequent {1} in {0}", "computed", on(ALL, COLUMN, beam=8), on(SUBSET, COLUMN, beam=6)
)
def commonest(rows: Rows, column: Column) -> Datum | tuple[Datum, ...] | None:
    return _leading(rows, column, len)


@operator("the least frequent {1} in {0}", "computed", on(ALL, COLUMN, beam=4))
def rarest(rows: Rows, column: Column) -> Datum | tuple[Datum, ...] | None:
    return _leading(rows, column, lambda group: -len(group))


@operator("the {1} with the highest sum of {2} in {0}", "computed", _GROUPED)
def highest_group(rows: Rows, by: Column, of: Column) -> Datum | tuple[Datum, ...] | None:
    return _leading(rows, by, lambda group: sum(of.keys[row] or 0 for row in group))


@operator("the {1} with the lowest sum of {2} in {0}", "computed", _GROUPED)
def lowest_group(rows: Rows, by: Column, of: Column) -> Datum | tuple[Datum, ...] | None:
    return _leading(rows, by, lambda group: -sum(of.keys[row] or 0 for row in group))
