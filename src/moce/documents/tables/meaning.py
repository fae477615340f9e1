"""From a table as printed to its values, each with the name of its row and of its column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from moce.evidence.dates import is_year
from moce.evidence.geometry import enclose
from moce.evidence.notation import is_missing, settled
from moce.evidence.page import Grid, GridCell
from moce.evidence.records import Cell, Table
from moce.evidence.totals import totals
from moce.evidence.values import parse_number

_Places = dict[tuple[int, int], GridCell]
"""The cell at each row and column. A merged cell is at all that it covers."""


class _Entry(NamedTuple):
    row: int
    outline: tuple[str, ...]
    names: list[GridCell]


def table_of(grid: Grid, page: int | None = None) -> Table:
    """`page` is the one that is shown. Cells on other pages say so."""
    at: _Places = {
        (row, column): cell
        for cell in grid.cells
        for row in range(cell.row, cell.row + cell.rows)
        for column in range(cell.column, cell.column + cell.columns)
    }
    rows = _body(grid, at)
    naming = _naming_columns(grid, at, rows)
    columns = [column for column in range(grid.shape[1]) if column not in naming]
    entries = list(_entries(grid, at, rows, naming))
    labels = _labels(entries)
    headers = tuple(_headers(grid, at, column) for column in columns)
    series = tuple(map(" ".join, headers))
    corners = {column: " ".join(_headers(grid, at, column)) for column in naming}
    cells = [
        Cell(r, c, labels[r], series[c], cell.text, None, cell.box, "confirmed", _other(cell, page))
        for r, entry in enumerate(entries)
        for c, column in enumerate(columns)
        if (cell := at.get((entry.row, column)))
        and cell.column == column
        and not is_missing(cell.text)
    ]
    stubs = [
        Cell(r, n, "", corners[column], cell.text, None, cell.box, "confirmed", _other(cell, page))
        for r, entry in enumerate(entries)
        for cell in entry.names
        for n, column in enumerate(naming, -len(naming))
        if column == max(cell.column, naming[0])
    ]
    boxes = [[c.box for c in entry.names if not _other(c, page)] for entry in entries]
    table = Table(
        settled(cells),
        " ".join(filter(None, (grid.title, grid.note))),
        " ".join(corners.values()).strip(),
        labels,
        series,
        complete=grid.sound and grid.complete,
        label_boxes=tuple(enclose(own) if own else None for own in boxes),
        sound=grid.sound and grid.head > 0,
        sections=tuple(" ".join(entry.outline) for entry in entries),
        printed=tuple(map(tuple, grid.texts)),
        headers=headers,
        outline=tuple(entry.outline for entry in entries),
        stubs=tuple(stubs),
    )
    summing = {total.at for total in totals(table) if total.axis == "row"}
    # A row with no name is a sum of others, the rest of another, or something unknown.
    unknown = any(not label and r not in summing for r, label in enumerate(labels))
    return replace(table, complete=False) if unknown else table


def _other(cell: GridCell, page: int | None) -> int | None:
    return None if page in (None, cell.page) else cell.page


def _headers(grid: Grid, at: _Places, column: int) -> tuple[str, ...]:
    cells = (at.get((row, column)) for row in range(grid.head))
    return tuple(dict.fromkeys(cell.text for cell in cells if cell))


def _body(grid: Grid, at: _Places) -> list[int]:
    """The rows under the header, but for an invoice's sums, whose names stand in other columns."""
    rows, width = list(range(grid.head, grid.shape[0])), grid.shape[1]
    figures = {column for column in range(width) if _holds_numbers(at, rows, column)}

    def closing(row: int) -> bool:
        cells = [at[row, c] for c in range(width) if (row, c) in at and at[row, c].column == c]
        named = bool(cells) and parse_number(cells[0].text) is None
        return (
            named
            and len(cells) < width - 1
            and cells[0].column + cells[0].columns > 2
            and (not figures.isdisjoint(range(cells[0].column, cells[0].column + cells[0].columns)))
        )

    while len(rows) > 1 and closing(rows[-1]):
        rows.pop()
    return rows


def _texts(at: _Places, rows: Sequence[int], column: int) -> list[str]:
    cells = (at.get((row, column)) for row in rows)
    return [cell.text for cell in cells if cell and cell.columns == 1 and not is_missing(cell.text)]


def _holds_numbers(at: _Places, rows: Sequence[int], column: int) -> bool:
    texts = _texts(at, rows, column)
    numbers = [parse_number(text) is not None and not is_year(text) for text in texts]
    return 2 * sum(numbers) >= len(numbers)


def _naming_columns(grid: Grid, at: _Places, rows: Sequence[int]) -> list[int]:
    """The first column of words or dates, and the next if the first only names groups of rows."""
    last = grid.shape[1] - 1
    first = next((c for c in range(min(last, 3)) if not _holds_numbers(at, rows, c)), 0)
    own, following = {at.get((row, first)) for row in rows} - {None}, _texts(at, rows, first + 1)
    grouped = len(own) < len(following) * 0.75 and not _holds_numbers(at, rows, first + 1)
    return [first, first + 1] if grouped and first + 1 < last else [first]


def _entries(grid: Grid, at: _Places, rows: Sequence[int], naming: list[int]) -> Iterator[_Entry]:
    """The rows that have values, each with the subheadings and the outer rows above it."""
    above: list[tuple[GridCell, bool]] = []
    """Each with whether it is a subheading, which also holds rows that are not indented."""
    group = None
    for row in rows:
        cells = list({id(c): c for n in range(grid.shape[1]) if (c := at.get((row, n)))}.values())
        names = [cell for cell in cells if any(at.get((row, n)) is cell for n in naming)]
        if len(naming) > 1 and len(cells) > 1:
            # A group is often named in its first row alone.
            group = at.get((row, naming[0]), group)
            names = [group, *(cell for cell in names if cell is not group)] if group else names
        lone = len(cells) == 1 and (bool(names) or parse_number(cells[0].text) is None)
        if name := cells[0] if lone else next(iter(names[-1:]), None):
            while above and not _holds(*above[-1], name, lone):
                above.pop()
        if not lone and cells:
            yield _Entry(row, tuple(cell.text.rstrip(":") for cell, _ in above), names)
        if name:
            above.append((name, lone))


def _holds(outer: GridCell, subheading: bool, inner: GridCell, inner_subheading: bool) -> bool:
    if subheading and inner_subheading and inner.row == outer.row + 1:
        return True
    if subheading and not inner_subheading:
        return outer.column != inner.column or outer.indent <= inner.indent
    return outer.indent < inner.indent


def _labels(entries: Sequence[_Entry]) -> tuple[str, ...]:
    own = [" ".join(cell.text for cell in entry.names) for entry in entries]
    counts = Counter(own)
    return tuple(
        " ".join((*entry.outline, name)) if name and counts[name] > 1 else name
        for entry, name in zip(entries, own, strict=True)
    )
