"""Lookups, filters, extremes and totals over a table."""

import csv
import io
import math
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from moce.evidence.dates import is_year
from moce.evidence.notation import scale_of
from moce.evidence.order import drawn_order, time_order
from moce.evidence.records import Absence, Cell, Record, Table
from moce.evidence.scene import Scene
from moce.evidence.totals import entries
from moce.reasoning.operators.ambiguity import either_reading, without_totals
from moce.reasoning.operators.arithmetic import TESTS, computed, exact
from moce.reasoning.operators.plan import Inapplicable, Result, operator
from moce.reasoning.operators.selection import derived, listed, selection, table_of

Indices = tuple[int, ...] | None

_TOTALS: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "sum": lambda numbers: sum(numbers, Decimal()),
    "mean": statistics.mean,
    "median": statistics.median,
    "mode": statistics.mode,
    "product": lambda numbers: math.prod(numbers, start=Decimal(1)),
    "range": lambda numbers: max(numbers) - min(numbers),
}
_ORDER_NAMES = {"max": "highest", "min": "lowest"}


@operator
def cells(scene: Scene, rows: Indices, columns: Indices, swatches: tuple[int, ...] = ()) -> Result:
    """The values in some rows and columns. `swatches` are the colours that picked them out."""
    table = table_of(scene)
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
    if rows is None and table.sections and len({table.sections[cell.row] for cell in chosen}) > 1:
        doubts.append("the table has sections or levels, and the question may mean only one")
    used: list[Record] = [*(table.swatches[index] for index in swatches), *chosen]
    return replace(selection(scene, chosen), used=tuple(used), doubts=tuple(doubts))


@operator
def where(scene: Scene, values: Result, test: str, bound: Result) -> Result:
    # A total may be asked for by its value.
    return (_where if test == "equal" else without_totals(_where))(scene, values, test, bound)


@either_reading
def _where(scene: Scene, values: Result, test: str, bound: Result) -> Result:
    function, wording = TESTS[test]
    if (limit := bound.number) is None:
        raise Inapplicable
    kept = [cell for cell in values.items if function(_number(cell), limit)]
    names = listed(table_of(scene), kept) if kept else ("none",)
    work = (("the values ", wording, " ", *bound.name, " are ", *names),)
    return replace(selection(scene, kept) if kept else Result(names), work=work)


@operator
@without_totals
def pick(scene: Scene, values: Result, order: str, skip: int = 0, take: int = 1) -> Result:
    """`take` values after the first `skip`, by size, by place in the picture or by date."""
    by = either_reading(_pick) if order in _ORDER_NAMES else _pick
    return by(scene, values, order, skip, take)


def _pick(scene: Scene, values: Result, order: str, skip: int, take: int) -> Result:
    ordered = _ordered(table_of(scene), values.items, order)
    chosen = ordered[skip : skip + take]
    if len(ordered) < 2 or len(chosen) < take:
        raise Inapplicable
    which = _ORDER_NAMES.get(order, order)
    which = f"number {skip + 1} from the {which}" if skip else f"the {which}"
    which += f" {take}" if take > 1 else ""
    result = selection(scene, chosen)
    work = (f"of {len(ordered)} values, {which} {'are' if take > 1 else 'is'} ", *result.name)
    if order in _ORDER_NAMES and take == 1:
        tied = [c for c in ordered if c.number == chosen[0].number and c is not chosen[0]]
        result = replace(result, items=(*chosen, *tied))
    return replace(result, work=(work,))


@operator
@without_totals
@either_reading
def total(scene: Scene, values: Result, kind: str) -> Result:
    if len(values.items) < 2:
        raise Inapplicable
    return computed(_total(kind, values.items), (f"the {kind} of ", *values.name))


@operator
@without_totals
@either_reading
def per(scene: Scene, values: Result, axis: str, kind: str) -> Result:
    """One figure for each row or column, such as its sum or the gap between its two values."""
    groups: dict[int, list[Cell]] = {}
    for cell in values.items:
        groups.setdefault(getattr(cell, axis), []).append(cell)
    if len(groups) < 2 or min(map(len, groups.values())) < 2:
        raise Inapplicable
    figures = []
    for group in groups.values():
        first = replace(group[0], series="") if axis == "row" else replace(group[0], label="")
        figures.append(derived(first, float(_total(kind, group))))
    work = (f"the {'gap' if kind == 'range' else kind} is taken within each {axis}",)
    return replace(selection(scene, figures), work=(work,))


@operator
@without_totals
@either_reading
def steps(scene: Scene, values: Result, sign: int) -> Result:
    """The rise, or with a negative sign the fall, of each value from the one before it."""
    ordered = _ordered(table_of(scene), values.items, "earliest")
    if len(ordered) < 3 or min(len({c.row for c in ordered}), len({c.column for c in ordered})) > 1:
        raise Inapplicable
    moves = [
        derived(b, sign * float(exact(_number(b)) - exact(_number(a))))
        for a, b in pairwise(ordered)
    ]
    work = (f"each value's {'rise' if sign > 0 else 'fall'} from the one before is taken",)
    return replace(selection(scene, moves), work=(work,))


@operator
def name_of(scene: Scene, values: Result, axis: str) -> Result:
    names = list(dict.fromkeys(c.label if axis == "row" else c.series for c in values.items))
    every = table_of(scene).labels if axis == "row" else table_of(scene).series
    if not names or not all(names) or len(every) == 1 < len(table_of(scene).items):
        raise Inapplicable
    text = ", ".join(name.rstrip("*") for name in names)
    tied = len(names) > 1 and values.number is not None
    doubts = ("several values tie",) if tied else ()
    return Result((text,), "label", text, items=tuple(names), doubts=doubts)


@operator
def year_of(scene: Scene, name: Result) -> Result:
    """The one year in a longer name. A season such as 2019/20 has none."""
    years = [text for text in re.findall(r"\d[\d/-]*", name.answer or "") if is_year(text)]
    if len(years) != 1 or years[0] == name.answer or len(name.items) != 1:
        raise Inapplicable
    return Result((years[0],), "label", years[0], items=name.items)


@operator
@without_totals
def how_many(scene: Scene, values: Result, axis: str | None = None) -> Result:
    count = len({getattr(cell, axis) for cell in values.items}) if axis else len(values.items)
    work = ((f"that makes {count} {axis or 'value'}{'' if count == 1 else 's'}",),)
    return Result((str(count),), "count", str(count), count, work=work)


@operator
def drawn_in(scene: Scene, values: Result) -> Result:
    swatches = [
        swatch
        for swatch in table_of(scene).swatches
        if any(getattr(cell, swatch.axis) == swatch.index for cell in values.items)
    ]
    if len({swatch.colour for swatch in swatches}) != 1:
        raise Inapplicable
    first = swatches[0]
    work = ((f"{first.name} is drawn in {first.colour} ", first),)
    return Result((first.colour,), "color", first.colour, used=tuple(swatches), work=work)


@operator
def in_units(scene: Scene, value: Result, power: int) -> Result:
    """A number in thousands, millions or the like, or with a `power` of 0 in full."""
    used = [record for record in value.used if isinstance(record, Cell)]
    scales = {scale_of(table_of(scene), cell) for cell in used}
    if value.number is None or len(scales) != 1 or (scale := scales.pop()) is None:
        raise Inapplicable
    if not scale and max(abs(cell.number or 0) for cell in used) < 10**power:
        # Small figures with no scale in sight may be in that scale already.
        raise Inapplicable
    units = f"in units of {10**power:,}" if power else "in full"
    working = (*value.name, f", which counts in {10**scale:,}s, " if scale else " ", units)
    return computed(exact(value.number).scaleb(scale - power), working)


@operator
def copy_of(scene: Scene, numbers: tuple[int, ...], form: str) -> Result:
    """Whole tables as CSV, TSV or Markdown, with an empty line between them."""
    tables = [copyable(scene)[number] for number in numbers]
    text = "\n\n".join(_written(table, form) for table in tables)
    used = tuple(cell for table in tables for cell in table.items)
    doubts = [] if all(t.complete for t in tables) else ["the table was not read whole"]
    if any(cell.check not in ("confirmed", "repaired") for cell in used):
        doubts.append("a value is estimated from the drawing, and was not found in print")
    work = ((f"the table is copied as {form}",),)
    return Result(("the table",), "text", text, used=used, work=work, doubts=tuple(doubts))


def copyable(scene: Scene) -> Sequence[Table]:
    drawn = scene.table and scene.table.items and not scene.table.printed
    return [scene.table] if scene.table and drawn else scene.printed_tables


def _written(table: Table, form: str) -> str:
    texts = {(cell.row, cell.column): cell.text for cell in table.items}
    rows = table.printed or [
        (table.corner, *table.series),
        *(
            (label, *(texts.get((r, c), "") for c in range(len(table.series))))
            for r, label in enumerate(table.labels)
        ),
    ]
    if form == "markdown":
        rows = [rows[0], ("---",) * len(rows[0]), *rows[1:]]
        escaped = ([text.replace("|", r"\|") for text in row] for row in rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in escaped)
    file = io.StringIO()
    csv.writer(file, delimiter="\t" if form == "tsv" else ",", lineterminator="\n").writerows(rows)
    return file.getvalue().removesuffix("\n")


@operator
def no_entry(scene: Scene, sought: str) -> Result:
    absence = Absence("table", f'entry for "{sought}"')
    doubts = () if table_of(scene).complete else ("the table was not read whole",)
    work = ((f'the table has no entry for "{sought}" ', absence),)
    return Result(("nothing",), "absent", used=(absence,), work=work, doubts=doubts)


def _number(cell: Cell) -> float:
    if cell.number is None:
        raise Inapplicable
    return cell.number


def _total(kind: str, cells: Sequence[Cell]) -> Decimal:
    return _TOTALS[kind]([exact(_number(cell)) for cell in cells])


def _dates(table: Table, axis: str) -> tuple[str, ...]:
    """A "Total" among years has no date of its own, and must not hide theirs."""
    names = entries(table, axis)
    size = len(table.labels if axis == "row" else table.series)
    return tuple(names.get(at, next(iter(names.values()), "")) for at in range(size))


def _ordered(table: Table, values: Sequence[Cell], order: str) -> list[Cell]:
    if order in _ORDER_NAMES:
        return sorted(values, key=_number, reverse=order == "max")
    table = replace(table, labels=_dates(table, "row"), series=_dates(table, "column"))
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
