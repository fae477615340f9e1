"""What operators take and give: single values, columns, and some rows of a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

from moce.evidence.dates import is_year, moment
from moce.evidence.notation import scale_of
from moce.evidence.order import drawn_order
from moce.evidence.records import Cell, Record, Table
from moce.evidence.totals import Total, totals
from moce.evidence.values import read_amount
from moce.reasoning.language.quantities import stated_unit

_LEADING = re.compile(r"\W{0,3}?(-?\d[\d,]{0,20}(?:\.\d+)?)")
_CLOCK = re.compile(r"\+? ?(?:(\d{1,3}):)?(\d{1,3}):(\d\d(?:\.\d+)?)\b")
_MOST_LEVELS = 3


@dataclass(slots=True, eq=False)
class Datum:
    """One value, printed or computed."""

    text: str = ""
    """As printed. A computed value has none."""
    number: Decimal | None = None
    unit: str = ""
    scale: int = 0
    """The power of ten that `number` counts in."""
    when: float | None = None
    """The date that it is for, in years."""
    records: tuple[Record, ...] = ()
    name: str = ""
    place: tuple[int, ...] | None = None
    """Its table, row and column. A sum over a row or a column has -1 for the other."""
    total: bool = False
    unsettled: bool = False
    """Whether its text may also stand for another number."""
    gap: bool = False
    """Whether it is a difference. That of two percentages is in points."""


@lru_cache(maxsize=16384)
def date_key(text: str) -> float | None:
    """A date in years. Its whole part is the year."""
    date = moment(text) if any(map(str.isdigit, text)) else None
    return date.year + (32 * date.month + date.day) / 420 if date else None


def _size(cell: Cell) -> float | None:
    """A cell's number, or its duration in seconds, or the number that it begins with."""
    if cell.number is not None:
        return cell.number
    if clock := _CLOCK.match(cell.text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    if amount := read_amount(cell.text):
        return amount.value()
    leading = _LEADING.match(cell.text)
    return float(leading[1].replace(",", "")) if leading else None


@dataclass(eq=False)
class Column:
    view: "View"
    path: tuple[str, ...]
    """Its headers, outermost first."""
    cells: Sequence[Cell | None]
    """By row."""
    naming: bool = False
    """Whether it holds the rows' names."""
    total: bool = False
    colour: str = ""
    parts: Sequence[tuple[Record, ...]] = ()
    """If its cells are not printed as such, what each rests on."""
    _data: dict[int, Datum] = field(default_factory=dict)

    @cached_property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def when(self) -> float | None:
        return date_key(" ".join(self.path))

    @cached_property
    def dated(self) -> bool:
        dates = (c.number is None or is_year(c.text) for c in self.filled if date_key(c.text))
        return 2 * sum(dates) > len(self.filled)

    @cached_property
    def keys(self) -> list[float | None]:
        """What each row is ordered by."""
        if self.dated:
            return [date_key(cell.text) if cell else None for cell in self.cells]
        other = self.view.numbers
        return [
            other[c] if c and other and c in other else _size(c) if c else None for c in self.cells
        ]

    @cached_property
    def ordered(self) -> bool:
        return 2 * sum(key is not None for key in self.keys) >= len(self.filled) > 0

    def __getitem__(self, row: int) -> Datum | None:
        if row not in self._data and (cell := self.cells[row]):
            self._data[row] = self._datum(row, cell)
        return self._data.get(row)

    def _datum(self, row: int, cell: Cell) -> Datum:
        key, view = self.keys[row] if self.ordered or cell.number is not None else None, self.view
        number = None if key is None else Decimal(repr(int(key) if self.dated else key))
        printed = not self.naming and not self.parts
        amount = read_amount(cell.text) if cell.number is not None else None
        names = (*view.paths[row][-1:], " ".join(self.path))
        units = filter(None, map(stated_unit, (*names, view.table.title)))
        return Datum(
            "" if cell.check == "derived" else cell.text,
            number,
            (amount.unit or amount.currency or next(units, "")) if amount else "",
            (scale_of(view.table, cell) or 0) if printed and amount and not self.dated else 0,
            self.when or date_key(" ".join(view.paths[row])),
            self.parts[row] if self.parts else (cell,),
            "" if self.naming else ", ".join(filter(None, names[:: -1 if view.across else 1])),
            (id(view.table), cell.row, cell.column) if printed else None,
            self.total or row in view.totals,
            bool(view.numbers) and cell in view.numbers,
        )


class View:
    """A table read down its rows or, with `across`, along them, so that its columns are rows."""

    def __init__(
        self,
        table: Table,
        across: bool,
        numbers: Mapping[Cell, float],
        summing: Sequence[Total] | None = None,
    ) -> None:
        """`numbers` are those of the cells that may be read in two ways.

        `summing` are the rows and columns to take for totals, if not the likely ones.
        """
        self.numbers = numbers
        self.table, self.across = table, across
        summing = [t for t in totals(table) if t.likely] if summing is None else summing
        own, other = ("column", "row") if across else ("row", "column")
        paths = {"row": _row_paths(table), "column": table.headers or [(s,) for s in table.series]}
        order = {"row": _row_order(table), "column": range(len(table.series))}
        self.places = list(order[own])
        """For each row, its place in the table."""
        self.paths = [tuple(filter(None, paths[own][at])) for at in self.places]
        """For each row, its sections and its label."""
        sums = {(total.axis, total.at) for total in summing}
        self.totals = {row for row, at in enumerate(self.places) if (own, at) in sums}
        swatches = {(str(swatch.axis), swatch.index): swatch for swatch in table.swatches}
        self.swatches = [swatches.get((own, at)) for at in self.places]
        cells = {(getattr(c, own), getattr(c, other)): c for c in table.items}
        self.columns = self._naming() + [
            Column(
                self,
                tuple(filter(None, paths[other][column])),
                [cells.get((at, column)) for at in self.places],
                total=(other, column) in sums,
                colour=swatches[other, column].colour if (other, column) in swatches else "",
            )
            for column in order[other]
        ]

    def _naming(self) -> list[Column]:
        """The printed names, each level of the paths, the year in each, and each row's colour."""
        table, columns = self.table, []
        stubs = {(cell.row, cell.column): cell for cell in table.stubs if not self.across}
        for column in sorted({column for _, column in stubs}):
            cells = [stubs.get((at, column)) for at in self.places]
            header = next(cell.series for cell in cells if cell)
            columns.append(Column(self, (header,) if header else (), cells, naming=True))
        depth = min(max(map(len, self.paths), default=0), _MOST_LEVELS)
        levels = [["".join(path[-1:]) for path in self.paths]]
        levels += [["".join(path[:-1][n : n + 1]) for path in self.paths] for n in range(depth - 1)]
        years = [date_key(" ".join(path)) for path in self.paths]
        levels.append([str(int(year)) if year else "" for year in years])
        known = [[cell.text if cell else "" for cell in column.cells] for column in columns]
        for texts in levels:
            if len(set(texts) - {""}) > bool(columns) and texts not in known:
                known.append(texts)
                corner = "" if self.across or texts not in (levels[0], levels[-1]) else table.corner
                columns.append(self._named(corner, texts, self._labels()))
        if any(self.swatches):
            colours = [swatch.colour if swatch else "" for swatch in self.swatches]
            columns.append(
                self._named("colour", colours, [(s,) if s else () for s in self.swatches])
            )
        return columns

    def _labels(self) -> list[tuple[Record, ...]]:
        """What prints each row's name. A header is no record of its own."""
        if self.across:
            return [()] * len(self.places)
        table, stubs = self.table, {cell.row: cell for cell in self.table.stubs}
        boxes = dict(enumerate(table.label_boxes))
        drawn = (
            Cell(n, -1, "", table.corner, t, None, boxes.get(n)) for n, t in enumerate(table.labels)
        )
        cells = stubs or dict(enumerate(drawn))
        return [(cells[at],) if at in cells and cells[at].box else () for at in self.places]

    def _named(
        self, header: str, texts: Sequence[str], parts: Sequence[tuple[Record, ...]]
    ) -> Column:
        cells = [
            Cell(n, -1, "", header, text, None) if text else None for n, text in enumerate(texts)
        ]
        return Column(self, (header,) if header else (), cells, naming=True, parts=parts)

    def derived(
        self, numbers: Sequence[Decimal | None], parts: Sequence[tuple[Record, ...]]
    ) -> Column:
        """A column that is worked out from others."""
        blank = Cell(0, 0, "", "", "", None, check="derived")
        cells = [None if n is None else replace(blank, number=float(n)) for n in numbers]
        return Column(self, (), cells, parts=parts)


def _row_paths(table: Table) -> list[tuple[str, ...]]:
    if not table.stubs:
        return [(label,) for label in table.labels]
    paths = list(table.outline)
    for cell in table.stubs:
        paths[cell.row] += (cell.text,)
    return paths


def _row_order(table: Table) -> Sequence[int]:
    if table.printed:
        return range(len(table.labels))
    return list(dict.fromkeys(cell.row for cell in drawn_order(table, table.items)))


class Rows(NamedTuple):
    view: View
    at: tuple[int, ...]

    @property
    def entries(self) -> tuple[int, ...]:
        """Without the table's own totals. Of two rows side by side, one may well be the total."""
        if not self.view.totals or len(self.at) < 3:
            return self.at
        return tuple(row for row in self.at if row not in self.view.totals)


Operand = Datum | Column | Rows | tuple[Datum, ...]
