"""What keeps a plan from proving its answer: evidence that is cut, mixed or unsettled."""

from collections.abc import Iterator, Sequence

from moce.evidence.notation import rivals
from moce.evidence.records import Cell, TextLine
from moce.evidence.totals import totals
from moce.evidence.values import CURRENCY, currency_sign, read_amount
from moce.reasoning.language.quantities import Form, unit_word
from moce.reasoning.operators.declare import DERIVED, MEASURE
from moce.reasoning.operators.operands import Column, Datum, Operand, Rows, View
from moce.reasoning.planner.explain import cells_read
from moce.reasoning.planner.nodes import Node
from moce.reasoning.planner.wording import answer_of

_READINGS = {"m": "metres or millions", "mm": "millimetres or millions", "b": "bytes or billions"}
_READINGS |= {"t": "tonnes or trillions", "CR": "plus or minus", "DR": "plus or minus"}
_ANY_UNITS = ("ratio", "times")
"""A price per kilogram is sound. Dollars per euro of two unrelated amounts are not."""
_COMPARING = (
    *("highest", "lowest", "nth_highest", "nth_lowest", "top", "bottom", "greater", "less"),
    *("above", "below", "at_least", "at_most", "more_than", "less_than"),
)


def doubts_of(plan: Node, lines: Sequence[TextLine]) -> Iterator[str]:
    """`lines` are those of its page, which may show how numbers are written."""
    steps = list(plan.walk())
    yield from (doubt for step in steps if step.leaf for doubt in step.leaf.doubts)
    for step in steps:
        yield from _of_step(step)
    # Which bar is highest, and how many there are, shows without their exact values.
    value, named = plan.value, plan.step in ("lookup", "value")
    numeric = isinstance(value, Datum) and value.number is not None and (value.place or not named)
    cells = (
        record for step in steps for one in cells_read(step) if one.place for record in one.records
    )
    estimated = any(isinstance(cell, Cell) and cell.check == "unchecked" for cell in cells)
    if estimated and numeric and plan.step != "count":
        yield "a value is estimated from the drawing, and was not found in print"
    for view in dict.fromkeys(filter(None, (step.view for step in steps))):
        if not view.table.sound:
            yield "the table's rows or headings may be misread"
        if plan.step != "lookup":
            yield from _other_readings(plan, view, lines)


def _of_step(step: Node) -> Iterator[str]:
    read, values = cells_read(step), [argument.value for argument in step.arguments]
    for cell in (record for datum in read for record in datum.records):
        if isinstance(cell, Cell) and cell.check == "contradicted":
            yield f"the picture prints another value than {cell.text} for {cell.label}"
    view = step.arguments[0].view if step.arguments else None
    if view and not view.across and step.step not in ("lookup", "either"):
        # Rows that are named one by one are all there, whatever else is lost.
        if not view.table.complete and step.arguments[0].step != "either":
            yield "the table was not read whole"
        if step.arguments[0].step == "all rows" and len(set(view.table.sections)) > 1:
            yield "the table has sections or levels, and the question may mean only one"
    numbers = [value for value in values if isinstance(value, Datum)]
    if step.operator and all(
        MEASURE in one.takes or DERIVED in one.takes for one in step.operator.signatures
    ):
        rows, column = values[0], [value for value in values if isinstance(value, Column)][-1]
        measured = (
            list(filter(None, map(column.__getitem__, rows.entries)))
            if isinstance(rows, Rows)
            else []
        )
        numbers += measured
        yield from (f'"{one.text}" is no plain number' for one in measured if _loose(one, column))
    yield from _mixed(numbers, step.step in _ANY_UNITS)
    if step.step in _COMPARING and _all_bracketed([*numbers, *read]):
        yield "the amounts are in brackets, and the question may mean their size"


def _all_bracketed(data: Sequence[Datum]) -> bool:
    """Accounts print costs and losses so. A higher cost is then the lower number."""
    printed = [one for one in data if one.records and one.number]
    return bool(printed) and all("(" in one.text and (one.number or 0) < 0 for one in printed)


def _loose(datum: Datum, column: Column) -> bool:
    """Such as "3-1" among scores, which was taken for the number that it begins with."""
    plain = (
        not datum.text
        or read_amount(datum.text)
        or ":" in datum.text
        or (datum.text[0].isdigit() and datum.text[-1].isalpha())
    )
    return datum.number is None or not (column.dated or plain)


def _mixed(data: Sequence[Datum], any_units: bool) -> Iterator[str]:
    """A bare number goes with anything: tables often give the unit in the first row alone."""
    currencies: dict[str, Datum] = {}
    units: dict[str, Datum] = {}
    for datum in data:
        # A row that is named "EUR" may hold a rate, but "Sales (EUR)" holds euros.
        named = CURRENCY.search(f"{datum.unit} {datum.name.partition('(')[2]}")
        if named and datum.unit != "%":
            currencies.setdefault(currency_sign(named[0]), datum)
        unit = (
            "money"
            if CURRENCY.fullmatch(datum.unit)
            else unit_word(datum.unit) or datum.unit.lower()
        )
        if unit not in ("", "cr", "dr"):
            units.setdefault(unit.removesuffix("s"), datum)
    for kind, found in (("currencies", currencies), ("units", {} if any_units else units)):
        if len(found) > 1:
            a, b, *_ = (one.text or answer_of(one, Form()) for one in found.values())
            yield f"{a} and {b} are in different {kind}"
            return


def _other_readings(plan: Node, view: View, lines: Sequence[TextLine]) -> Iterator[str]:
    """Runs the plan again where a number or a total may be read otherwise."""
    table = view.table
    read = {
        record for step in plan.walk() for datum in cells_read(step) for record in datum.records
    }
    if others := {cell: n for cell, n in rivals(table.items, lines).items() if cell in read}:
        reread = {
            c: n if view.numbers.get(c, c.number) != n else c.number or 0 for c, n in others.items()
        }
        if _changes(plan, view, View(table, view.across, reread)):
            text = next(iter(others)).text
            unit = amount.unit if (amount := read_amount(text)) else ""
            which = _READINGS.get(unit, "thousands or a fraction")
            yield f"the table does not settle whether {text} means {which}"
    for total in totals(table):
        toggled = [t for t in totals(table) if t.likely != (t is total)]
        if not total.balanced and _changes(
            plan, view, View(table, view.across, view.numbers, toggled)
        ):
            name = (table.labels if total.axis == "row" else table.series)[total.at]
            yield f'"{name}" may be a total, but the rest do not add up to it'


def _changes(plan: Node, view: View, other: View) -> bool:
    def run(step: Node) -> Operand | None:
        value = step.value
        if step.operator:
            return step.operator.value_of([run(argument) for argument in step.arguments])
        if isinstance(value, Rows) and value.view is view:
            return Rows(other, value.at)
        if isinstance(value, Column) and value.view is view:
            return other.columns[view.columns.index(value)]
        return value

    def said(value: object) -> str | None:
        return answer_of(value, Form()) if isinstance(value, Datum | tuple) else None

    before, after = said(plan.value), said(run(plan))
    return before != after
