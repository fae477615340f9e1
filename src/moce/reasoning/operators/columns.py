"""Operators that work out a new column, so that rows can be ordered by it."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from moce.reasoning.operators.declare import ALL, MEASURE, on, operator
from moce.reasoning.operators.operands import Column, Datum, Rows

_KIND = "derived column"
_MOST_CELLS = 2000


def _combined(
    columns: Sequence[Column], function: Callable[..., Decimal | None], lag: int = 0
) -> Column | None:
    """Row by row. With `lag`, the first column is read so many rows further up."""
    view = columns[0].view
    if any(column.naming for column in columns) or len(columns) * len(view.paths) > _MOST_CELLS:
        return None
    numbers, parts = [], []
    for row in range(len(view.paths)):
        rows = [row - lag, *[row] * (len(columns) - 1)]
        data = [
            c[at] or Datum() if 0 <= at < len(view.paths) else Datum()
            for c, at in zip(columns, rows, strict=True)
        ]
        whole = all(datum.number is not None for datum in data)
        numbers.append(function(*(datum.number for datum in data)) if whole else None)
        parts.append(tuple(record for datum in data for record in datum.records))
    return view.derived(numbers, parts) if any(numbers) else None


@operator("gap between {0} and {1}", _KIND, on(MEASURE, MEASURE, beam=3), symmetric=True)
def gaps(a: Column, b: Column) -> Column | None:
    return _combined((a, b), lambda x, y: abs(x - y))


@operator("rise from {0} to {1}", _KIND, on(MEASURE, MEASURE, beam=4))
def rises(a: Column, b: Column) -> Column | None:
    return _combined((a, b), lambda x, y: y - x)


@operator("percentage rise from {0} to {1}", _KIND, on(MEASURE, MEASURE, beam=2))
def percent_rises(a: Column, b: Column) -> Column | None:
    return _combined((a, b), lambda x, y: (y - x) / abs(x) * 100 if x else None)


@operator("rise in {0} from the period before", _KIND, on(MEASURE, beam=2))
def steps(column: Column) -> Column | None:
    dates = [
        datum.when for row in range(len(column.cells)) if (datum := column[row]) and datum.when
    ]
    backwards = bool(dates) and dates[0] > dates[-1]
    return _combined((column, column), lambda x, y: y - x, -1 if backwards else 1)


def _along(rows: Rows, function: Callable[[Sequence[Decimal]], Decimal]) -> Column | None:
    columns = [c for c in rows.view.columns if not (c.naming or c.total or c.dated) and c.ordered]
    return _combined(columns, lambda *numbers: function(numbers)) if len(columns) > 1 else None


@operator("sum over all columns", _KIND, on(ALL, beam=2))
def row_sums(rows: Rows) -> Column | None:
    return _along(rows, lambda numbers: sum(numbers, Decimal()))


@operator("highest value in any column", _KIND, on(ALL, beam=1))
def row_highs(rows: Rows) -> Column | None:
    return _along(rows, max)


@operator("lowest value in any column", _KIND, on(ALL, beam=1))
def row_lows(rows: Rows) -> Column | None:
    return _along(rows, min)
