"""What keeps reckoning with cells honest: unsettled readings, mixed units, a table's own totals.

Each decorator runs its operator again on the other reading, and doubts a result that changes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, cast

from moce.evidence.records import Cell
from moce.evidence.scene import Scene
from moce.evidence.totals import Total, across, totals
from moce.evidence.values import CURRENCY, MAYBE_SCALES, currency_sign, read_amount
from moce.reasoning.operators.plan import Inapplicable, Operator, Result
from moce.reasoning.operators.selection import selection, table_of, unsettled

_READINGS = {"m": "metres or millions", "mm": "millimetres or millions", "b": "bytes or billions"}
_READINGS |= {"t": "tonnes or trillions", "CR": "plus or minus", "DR": "plus or minus"}
_ANY_UNITS = ("ratio", "product")
"""A price per kilogram is sound. Dollars per euro of two unrelated amounts are not."""


def either_reading(function: Operator) -> Operator:
    """Doubt a result that mixes units, or that hangs on how an unsettled value is read."""

    @wraps(function)
    def checked(scene: Scene, *arguments: Any) -> Result:
        result = function(scene, *arguments)
        parts = [argument for argument in arguments if isinstance(argument, Result)]
        cells = [item for part in parts for item in part.items if isinstance(item, Cell)]
        # A figure that was computed is still in the units of the cells that it came from.
        cited = [r for part in parts if not part.items for r in part.used if isinstance(r, Cell)]
        doubts = list(_mixed([*cells, *cited], any(name in arguments for name in _ANY_UNITS)))
        if others := unsettled(scene, cells):
            reread = [_reread(a, others) if isinstance(a, Result) else a for a in arguments]
            if _changes(result, function, scene, *reread):
                doubts.append(_two_readings(next(iter(others))))
        return replace(result, doubts=(*result.doubts, *doubts)) if doubts else result

    return cast(Operator, checked)


def without_totals(function: Operator) -> Operator:
    """Leave a total out of a selection that also holds its parts."""

    @wraps(function)
    def checked(scene: Scene, values: Result, *arguments: Any) -> Result:
        held = [total for total in totals(table_of(scene)) if _overlaps(total, values.items)]
        # Two rows side by side are being compared, and one of them may well be the total.
        if not {"sum", "mean", "median"}.intersection(a for a in arguments if isinstance(a, str)):
            held = [t for t in held if len({getattr(c, t.axis) for c in values.items}) > 2]
        if not held:
            return function(scene, values, *arguments)
        names = {total: _name(scene, total) for total in held}
        aside = [total for total in held if total.likely]
        result = function(scene, _without(scene, values, aside), *arguments)
        doubts = []
        for total in held:
            mine = {getattr(c, across(total.axis)) for c in values.items if _within(c, [total])}
            if total.balanced and (mine <= total.balanced or "sum" not in arguments):
                continue
            other = _without(scene, values, {*aside} ^ {total})
            if _changes(result, function, scene, other, *arguments):
                doubts.append(f'"{names[total]}" may be a total, but the rest do not add up to it')
        work = tuple((f'"{names[total]}" is a total, so it is left out',) for total in aside)
        return replace(result, work=(*work, *result.work), doubts=(*result.doubts, *doubts))

    return cast(Operator, checked)


def _changes(result: Result, function: Callable[..., Result], *arguments: Any) -> bool:
    try:
        return _gist(function(*arguments)) != _gist(result)
    except Inapplicable:
        return True


def _gist(result: Result) -> object:
    """Which cells were chosen, or else the value."""
    places = [(c.row, c.column, c.check == "derived" and c.number) for c in result.items]
    return places or result.answer


def _reread(result: Result, others: Mapping[Cell, float]) -> Result:
    if not any(item in others for item in result.items):
        return result
    items = tuple(replace(cell, number=others.get(cell, cell.number)) for cell in result.items)
    return replace(result, items=items, number=None if result.number is None else items[0].number)


def _two_readings(cell: Cell) -> str:
    amount = read_amount(cell.text)
    which = _READINGS.get(amount.unit if amount else "", "thousands or a fraction")
    return f"the table does not settle whether {cell.text} means {which}"


def _mixed(cells: Sequence[Cell], any_units: bool) -> Iterator[str]:
    """A bare number goes with anything: tables often give the unit in the first row alone."""
    currencies: dict[str, Cell] = {}
    units: dict[str, Cell] = {}
    for cell in cells:
        if (amount := read_amount(cell.text)) is None:
            continue
        # A row that is named "EUR" may hold a rate, but "Sales (EUR)" holds euros.
        named = CURRENCY.search(f"{cell.series} {cell.label.partition('(')[2]}")
        currency = amount.currency or (currency_sign(named[0]) if named else "")
        unit = "" if amount.unit in ("CR", "DR") else amount.unit.lower().removesuffix("s")
        if unit in MAYBE_SCALES and abs(cell.number or 0) > max(amount.readings.values()) * 2:
            unit = ""
        if currency and unit != "%":
            currencies.setdefault(currency, cell)
        if unit or amount.currency:
            units.setdefault(unit or "money", cell)
        elif amount.scale or abs(cell.number or 0) >= 1000:
            units.setdefault("", cell)
    # Only a percentage is known not to be the unit that a large bare number lacks.
    if "%" not in units:
        units.pop("", None)
    for kind, found in (("currencies", currencies), ("units", {} if any_units else units)):
        if len(found) > 1:
            a, b, *_ = found.values()
            yield f"{a.text} and {b.text} are in different {kind}"
            return


def _within(cell: Cell, some: Iterable[Total]) -> bool:
    return any(getattr(cell, total.axis) == total.at for total in some)


def _overlaps(total: Total, cells: Sequence[Cell]) -> bool:
    places = {getattr(cell, total.axis) for cell in cells}
    return total.at in places and not places.isdisjoint(total.parts)


def _without(scene: Scene, values: Result, some: Iterable[Total]) -> Result:
    return selection(scene, [cell for cell in values.items if not _within(cell, some)])


def _name(scene: Scene, total: Total) -> str:
    table = table_of(scene)
    return (table.labels if total.axis == "row" else table.series)[total.at]
