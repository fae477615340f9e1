"""From a document's pages to its record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from moce.evidence.page import Page
from moce.records.checks import item_targets, run_checks
from moce.records.fields import BALANCES, Choice, choose_fields, numbers_of, with_day
from moce.records.items import Items, Row
from moce.records.record import Entry, Operands, Record, Typed
from moce.records.schema import ITEM_ROLES, KINDS, ROLES, Field, Kind, Schema
from moce.records.scorer.features import graph_of
from moce.records.scorer.network import FIELDS, Scores, Weights, score, shipped
from moce.records.support import Judge, is_understood
from moce.records.text.printout import Printout
from moce.records.text.regions import Region
from moce.schema.backend import Embedder

_SALE_ROLES = ("net", "tax", "total", "subtotal", "tendered", "change", "paid")
_SURE_CURRENCY = 0.999


def read_record(schema: Schema, pages: Sequence[Page], embedder: Embedder) -> Record:
    """The schema's fields and columns that have a role, read from all pages of one document."""
    printout = Printout(pages, embedder)
    if not printout.spans:
        blank = Entry(doubts=("no text was read",))
        fields = {field.name: blank for field in schema.fields if field.role}
        return Record(fields, {rows.name: () for rows in schema.lists})
    return read(printout, schema.kind).record(schema)


@dataclass
class Reading:
    """All that was read of one document, by role."""

    printout: Printout
    kind: Kind | None
    chosen: Mapping[str, Choice]
    rows: Sequence[Row]
    weights: Weights

    def __post_init__(self) -> None:
        self.operands = Operands(_values(self.chosen), [_values(row) for row in self.rows])
        self.checks = run_checks(*self.operands)
        other = ["the document does not look like an invoice, a receipt or a statement"]
        self.judge = Judge(self.printout, self.checks, self.weights, other * (self.kind is None))

    @cached_property
    def fields(self) -> dict[str, Entry]:
        found = {role: self.judge.entry(role, choice) for role, choice in self.chosen.items()}
        understood = is_understood(found, self.checks)
        for role, choice in self.chosen.items():
            if not choice.spans and choice.value is None:
                found[role] = self.judge.entry(role, choice, understood)
        return found

    @cached_property
    def items(self) -> list[dict[str, Entry]]:
        return [
            {role: self.judge.entry((at, role), choice) for role, choice in row.items()}
            for at, row in enumerate(self.rows)
        ]

    def record(self, schema: Schema) -> Record:
        listed = [rows for rows in schema.lists if any(column.role for column in rows.columns)]
        columns = [column for rows in listed for column in rows.columns]
        return Record(
            _named(self.fields, schema.fields),
            {
                rows.name: tuple(_named(item, rows.columns) for item in self.items)
                for rows in listed
            },
            self.checks,
            self.kind,
            _unnamed(self.fields, schema.fields),
            tuple(_unnamed(item, columns) for item in self.items),
            self.operands,
        )


def read(printout: Printout, given: Kind | None = None, weights: Weights | None = None) -> Reading:
    """`given` says whether to read sums and items, or balances and transactions."""
    weights = weights or shipped()
    scores = score(graph_of(printout), [span.kind for span in printout.spans], weights)
    kind = _kind(printout, scores)
    statement = (given or kind) == "statement"
    items = Items(printout, scores)
    whole = items.total(statement)
    chosen = choose_fields(printout, scores, *((None, whole) if statement else (whole, None)))
    chosen |= dict.fromkeys(_SALE_ROLES if statement else BALANCES, Choice())
    numbers = numbers_of(chosen)
    summary = BALANCES if statement else ("net", "tax", "total")
    taken = {span for role in summary for span in chosen[role].spans}
    rows = items.read(_movement(numbers) if statement else item_targets(numbers), taken, statement)
    if statement:
        chosen["closing"] = _closing(chosen["closing"], rows)
    region = Region(printout)
    result = chosen["closing" if statement else "total"].spans
    currency = region.currency(result[0] if result else None)
    chosen["currency"] = Choice(
        currency.code,
        _SURE_CURRENCY if currency.span else 0.5,
        (currency.span,) if currency.span else (),
        doubts=(currency.doubt,) if currency.doubt else (),
        rivals=tuple(Choice(code, 0.5) for code in currency.rivals),
    )
    order = region.order(currency.code, [chosen[role].spans for role in ("date", "due_date")])
    for cells, types in ((chosen, ROLES), *((row, ITEM_ROLES) for row in rows)):
        for role, choice in cells.items():
            if types[role] == "date":
                cells[role] = with_day(choice, region, *order)
    return Reading(printout, kind, chosen, rows, weights)


def _kind(printout: Printout, scores: Scores) -> Kind | None:
    """However unusual it looks, what has an invoice number and a total is an invoice."""
    if scores.kinds[-1] < 0.5:
        return KINDS[scores.kinds[:-1].argmax()]
    number, total = (scores.fields[:, FIELDS.index(role)] for role in ("number", "total"))
    keys = printout.keys[printout.spans[number[:-1].argmax()]]
    named = "invoice" in printout.key(keys.left or keys.above).concepts
    return "invoice" if named and max(number[-1], total[-1]) < 0.1 else None


def _movement(numbers: Mapping[str, Decimal]) -> list[Decimal]:
    """What a statement's transactions may add up to."""
    if {"opening", "closing"} <= numbers.keys():
        return [numbers["closing"] - numbers["opening"], numbers["opening"] - numbers["closing"]]
    if {"credits", "debits"} <= numbers.keys():
        return [abs(numbers["credits"]) - abs(numbers["debits"])]
    return []


def _closing(printed: Choice, rows: Sequence[Row]) -> Choice:
    """Where none is named, the balance after the latest transaction."""
    if printed.spans or len(rows) < 2 or "balance" not in rows[0] or "balance" not in rows[-1]:
        return printed
    first, second = numbers_of(rows[0]), numbers_of(rows[1])
    newest_first = second.get("balance") == first["balance"] - first["amount"]
    return rows[0 if newest_first else -1]["balance"]


def _values(cells: Mapping[str, Choice]) -> dict[str, Typed]:
    return {role: choice.value for role, choice in cells.items()}


def _named(entries: Mapping[str, Entry], fields: Sequence[Field]) -> dict[str, Entry]:
    missing = Entry(doubts=("none was found, but the document may have one",))
    return {field.name: entries.get(field.role, missing) for field in fields if field.role}


def _unnamed(entries: Mapping[str, Entry], fields: Sequence[Field]) -> dict[str, Entry]:
    named = {field.role for field in fields}
    return {r: entry for r, entry in entries.items() if r not in named and entry.value is not None}
