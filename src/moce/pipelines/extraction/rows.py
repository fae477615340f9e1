"""Filling a schema's list from the printed table whose headers mean its columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from moce.documents.tables.meaning import table_of
from moce.evidence.geometry import overlap_y
from moce.evidence.notation import decimal_mark, is_missing
from moce.evidence.page import Grid, GridCell
from moce.evidence.totals import totals
from moce.pipelines.extraction.convert import Notation, from_text
from moce.pipelines.extraction.wording import Pairing, pair_up
from moce.records.einvoice import in_doubt
from moce.records.record import Entry
from moce.records.schema import Field, RowList
from moce.schema.backend import Embedder

Row = Mapping[str, Entry]

_RIVAL = 0.9
"""A table that matches this share as well as the best one may be the one that is meant."""


class _Table:
    """A grid's headers, and its rows without subheadings and totals."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._at = {
            (row, column): cell
            for cell in grid.cells
            for row in range(cell.row, cell.row + cell.rows)
            for column in range(cell.column, cell.column + cell.columns)
        }
        self.headers = [
            " ".join(dict.fromkeys(cell.text for cell in self._cells(range(grid.head), column)))
            for column in range(grid.shape[1])
        ]
        # With no page shown, every cell says which page it is on.
        table = table_of(grid, page=0)
        summing = {total.at for total in totals(table) if total.axis == "row" and total.likely}
        values = {(cell.page, cell.box) for cell in table.items if cell.row not in summing}
        self.rows = sorted({cell.row for cell in grid.cells if (cell.page, cell.box) in values})
        lines = [line for cell in grid.cells for line in cell.lines]
        self.notation = Notation(lines, decimal_mark(table.items))

    def _cells(self, rows: Sequence[int], column: int) -> Iterator[GridCell]:
        return (self._at[row, column] for row in rows if (row, column) in self._at)

    def holds(self, column: int, field: Field) -> bool:
        """Whether at least half of a column's texts have the field's type."""
        texts = [cell.text for cell in self._cells(self.rows, column) if not is_missing(cell.text)]
        kind = "number" if field.type == "integer" else field.type
        return 2 * sum(bool(self.notation.readings(text, kind)) for text in texts) >= len(texts)

    def pairings(self, fields: Sequence[Field], embedder: Embedder) -> dict[str, Pairing]:
        columns = range(len(self.headers))
        possible = [[bool(self.headers[c]) and self.holds(c, f) for c in columns] for f in fields]
        return pair_up(fields, self.headers, np.array(possible), embedder)

    def entry(self, row: int, field: Field, pairing: Pairing | None) -> Entry:
        if pairing is None:
            return Entry(doubts=("no column of the table was found for it",))
        header = self.headers[pairing.at]
        doubts = [f'the column "{header}" is taken for it'] * (not pairing.literal)
        doubts += ["a cell of the table may be misplaced"] * (not self.grid.sound)
        cell = self._at.get((row, pairing.at))
        if cell is None or is_missing(cell.text):
            return in_doubt(Entry(support="supported"), *doubts)
        doubts += [f"its line {line.flaw}" for line in cell.lines if line.flaw]
        doubts += ["its cell spans several columns"] * (cell.columns > 1)
        printed = Entry(None, cell.text, cell.page, cell.box, cell.lines, support="supported")
        return from_text(in_doubt(printed, *doubts), field, self.notation)

    def row_of(self, item: Row) -> int | None:
        """The row in which a record's item is printed."""
        places = [entry for entry in item.values() if entry.box]

        def shared(row: int) -> int:
            cells = [self._at.get((row, column)) for column in range(len(self.headers))]
            return sum(
                any(c and c.page == e.page and e.box and overlap_y(c.box, e.box) > 0 for c in cells)
                for e in places
            )

        best = max(self.rows, key=shared, default=None)
        return best if best is not None and shared(best) else None


class Filled(NamedTuple):
    rows: list[Row]
    warnings: list[str]


def from_tables(wanted: RowList, grids: Sequence[Grid], embedder: Embedder) -> Filled:
    """From the table that matches best, if it has a column for more than half of the fields."""
    found = []
    for table in (_Table(grid) for grid in grids if grid.head):
        pairings = table.pairings(wanted.columns, embedder)
        if table.rows and 2 * len(pairings) > len(wanted.columns):
            found.append((sum(pairing.likeness for pairing in pairings.values()), table, pairings))
    if not found:
        return Filled([], [f"{wanted.name}: no table was found that has its columns"])
    (score, table, pairings), *others = sorted(found, key=lambda match: -match[0])
    doubts = [
        f"another table, on page {other.grid.pages[0]}, fits as well"
        for likeness, other, _ in others[:1]
        if likeness >= _RIVAL * score
    ]
    rows: list[Row] = [
        {
            field.name: in_doubt(table.entry(row, field, pairings.get(field.name)), *doubts)
            for field in wanted.columns
        }
        for row in table.rows
    ]
    return Filled(rows, [f"{wanted.name}: a row may be lost"] * (not table.grid.complete))


def further_columns(
    wanted: RowList, items: Sequence[Row], grids: Sequence[Grid], embedder: Embedder
) -> list[Row]:
    """For each of a record's items, the columns that have no role, from its row of a table."""
    fields = [field for field in wanted.columns if not field.role]
    rows: list[Row] = [{} for _ in items]
    for table in (_Table(grid) for grid in grids if grid.head and fields):
        places = [table.row_of(item) for item in items]
        if all(place is None for place in places):
            continue
        # The columns with a role take part, so that theirs are not taken for others.
        pairings = table.pairings(wanted.columns, embedder)
        for at, place in enumerate(places):
            if place is not None:
                rows[at] = {f.name: table.entry(place, f, pairings.get(f.name)) for f in fields}
    lacking = Entry(doubts=("the item is in no table that was found",))
    return [{field.name: row.get(field.name, lacking) for field in fields} for row in rows]
