"""Lookups, filters, extremes and totals over a chart's table."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from moce.evidence.charts.order import drawn_order, time_order
from moce.evidence.records import Absence, Cell, Record, Table
from moce.evidence.scene import Scene
from moce.evidence.values import format_number, parse_number
from moce.reasoning.operators.arithmetic import TESTS, computed
from moce.reasoning.operators.plan import Inapplicable, Phrase, Result, operator

Indices = tuple[int, ...] | None

_TOTALS: dict[str, Callable[[list[float]], float]] = {
    "sum": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "mode": statistics.mode,
    "product": math.prod,
    "range": lambda numbers: max(numbers) - min(numbers),
}
_ORDER_NAMES = {"max": "highest", "min": "lowest"}


@operator
def cells(scene: Scene, rows: Indices, columns: Indices, swatches: tuple[int, ...] = ()) -> Result:
    """The values in some rows and columns. `swatches` are the colours that picked them out."""
    table = _table(scene)
    chosen = [
        cell
        for cell in table.items
        if (rows is None or cell.row in rows) and (columns is None or cell.column in columns)
    ]
    chosen.sort(
        key=lambda c: (rows.index(c.row) if rows else 0, columns.index(c.column) if columns else 0)
    )
    doubts = [
        f"the picture prints another value than {cell.text} for {cell.label}"
        for cell in chosen
        if cell.check == "contradicted"
    ]
    if len(chosen) > 1 and not table.complete and (rows is None or len(rows) > 2):
        doubts.append("the table was not read whole")
    used: list[Record] = [*(table.swatches[index] for index in swatches), *chosen]
    return replace(_selection(table, chosen), used=tuple(used), doubts=tuple(doubts))


@operator
def where(scene: Scene, values: Result, test: str, bound: Result) -> Result:
    function, wording = TESTS[test]
    if (limit := bound.number) is None:
        raise Inapplicable
    kept = [cell for cell in values.items if function(_number(cell), limit)]
    listed = _listed(_table(scene), kept) if kept else ("none",)
    work = (("the values ", wording, " ", *bound.name, " are ", *listed),)
    return replace(_selection(_table(scene), kept) if kept else Result(listed), work=work)


@operator
def pick(scene: Scene, values: Result, order: str, skip: int = 0, take: int = 1) -> Result:
    """`take` values after the first `skip`, by size, by place in the picture or by date."""
    table = _table(scene)
    ordered = _ordered(table, values.items, order)
    chosen = ordered[skip : skip + take]
    if len(ordered) < 2 or len(chosen) < take:
        raise Inapplicable
    which = _ORDER_NAMES.get(order, order)
    which = f"number {skip + 1} from the {which}" if skip else f"the {which}"
    which += f" {take}" if take > 1 else ""
    result = _selection(table, chosen)
    work = (f"of {len(ordered)} values, {which} {'are' if take > 1 else 'is'} ", *result.name)
    if order in _ORDER_NAMES and take == 1:
        tied = [c for c in ordered if c.number == chosen[0].number and c is not chosen[0]]
        result = replace(result, items=(*chosen, *tied))
    return replace(result, work=(work,))


@operator
def total(scene: Scene, values: Result, kind: str) -> Result:
    if len(values.items) < 2:
        raise Inapplicable
    numbers = [_number(cell) for cell in values.items]
    if not math.isfinite(number := _TOTALS[kind](numbers)):
        raise Inapplicable
    return computed(number, (f"the {kind} of ", *values.name))


@operator
def per(scene: Scene, values: Result, axis: str, kind: str) -> Result:
    """One figure for each row or column, such as its sum or the gap between its two values."""
    groups: dict[int, list[Cell]] = {}
    for cell in values.items:
        groups.setdefault(getattr(cell, axis), []).append(cell)
    if len(groups) < 2 or min(map(len, groups.values())) < 2:
        raise Inapplicable
    figures = []
    for group in groups.values():
        number = round(_TOTALS[kind]([_number(cell) for cell in group]), 10)
        first = replace(group[0], series="") if axis == "row" else replace(group[0], label="")
        figures.append(_derived(first, number))
    work = (f"the {'gap' if kind == 'range' else kind} is taken within each {axis}",)
    return replace(_selection(_table(scene), figures), work=(work,))


@operator
def steps(scene: Scene, values: Result, sign: int) -> Result:
    """The rise, or with a negative sign the fall, of each value from the one before it."""
    ordered = _ordered(_table(scene), values.items, "earliest")
    if len(ordered) < 3 or min(len({c.row for c in ordered}), len({c.column for c in ordered})) > 1:
        raise Inapplicable
    moves = [_derived(b, round(sign * (_number(b) - _number(a)), 10)) for a, b in pairwise(ordered)]
    work = (f"each value's {'rise' if sign > 0 else 'fall'} from the one before is taken",)
    return replace(_selection(_table(scene), moves), work=(work,))


@operator
def name_of(scene: Scene, values: Result, axis: str) -> Result:
    names = list(dict.fromkeys(c.label if axis == "row" else c.series for c in values.items))
    every = _table(scene).labels if axis == "row" else _table(scene).series
    if not names or not all(names) or len(every) == 1 < len(_table(scene).items):
        raise Inapplicable
    text = ", ".join(name.rstrip("*") for name in names)
    tied = len(names) > 1 and values.number is not None
    doubts = ("several values tie",) if tied else ()
    return Result((text,), "label", text, items=tuple(names), doubts=doubts)


@operator
def how_many(scene: Scene, values: Result, axis: str | None = None) -> Result:
    count = len({getattr(cell, axis) for cell in values.items}) if axis else len(values.items)
    work = ((f"that makes {count} {axis or 'value'}{'' if count == 1 else 's'}",),)
    return Result((str(count),), "count", str(count), count, work=work)


@operator
def drawn_in(scene: Scene, values: Result) -> Result:
    swatches = [
        swatch
        for swatch in _table(scene).swatches
        if any(getattr(cell, swatch.axis) == swatch.index for cell in values.items)
    ]
    if len({swatch.colour for swatch in swatches}) != 1:
        raise Inapplicable
    first = swatches[0]
    work = ((f"{first.name} is drawn in {first.colour} ", first),)
    return Result((first.colour,), "color", first.colour, used=tuple(swatches), work=work)


@operator
def no_entry(scene: Scene, sought: str) -> Result:
    absence = Absence("table", f'entry for "{sought}"')
    doubts = () if _table(scene).complete else ("the table was not read whole",)
    work = ((f'the table has no entry for "{sought}" ', absence),)
    return Result(("nothing",), "absent", used=(absence,), work=work, doubts=doubts)


def _table(scene: Scene) -> Table:
    if scene.table is None:
        raise Inapplicable
    return scene.table


def _number(cell: Cell) -> float:
    if cell.number is None:
        raise Inapplicable
    return cell.number


def _derived(cell: Cell, number: float) -> Cell:
    """A computed figure in a cell's place. It is not in the table, so it is never cited."""
    return replace(cell, text=format_number(number), number=number, box=None, check="derived")


def _selection(table: Table, chosen: Sequence[Cell]) -> Result:
    if not chosen:
        raise Inapplicable
    if len(chosen) > 1:
        return Result(_listed(table, chosen), items=tuple(chosen))
    (cell,) = chosen
    if cell.number is None:
        return Result(_listed(table, chosen), "label", cell.text, items=(cell,))
    # An answer has no unit, but "3.2M" is left as printed: its M is part of the number.
    scaled = parse_number(re.sub(r"\D+$", "", cell.text)) not in (cell.number, -cell.number)
    answer = cell.text if scaled else format_number(cell.number, places=10)
    return Result(_listed(table, chosen), "number", answer, cell.number, (cell,))


def _listed(table: Table, chosen: Sequence[Cell]) -> Phrase:
    if len(chosen) > 6:
        return (f"{len(chosen)} values",)
    phrase: list[str | Record] = []
    for cell in chosen:
        name = ", ".join(filter(None, [cell.label, cell.series if len(table.series) > 1 else ""]))
        phrase += [" and " if phrase else "", f"{cell.text} ({name})" if name else cell.text]
        phrase += [] if cell.check == "derived" else [" ", cell]
    return tuple(phrase)


def _ordered(table: Table, values: Sequence[Cell], order: str) -> list[Cell]:
    if order in _ORDER_NAMES:
        return sorted(values, key=_number, reverse=order == "max")
    if order in ("earliest", "latest"):
        ordered = time_order(table, values)
        if ordered is None:
            raise Inapplicable
    else:
        ordered = drawn_order(table, values)
    if order == "middle":
        if len(ordered) % 2 == 0:
            raise Inapplicable
        middle = len(ordered) // 2
        return ordered[middle:] + ordered[:middle]
    return ordered[::-1] if order in ("last", "latest") else ordered
