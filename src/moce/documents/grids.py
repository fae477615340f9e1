"""Tables that a page prints: rows of cells in columns, under a header."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from moce.documents.charts.parse import table_from
from moce.documents.wholeness import Cells, Grid, Row, headed, unwrapped, whole
from moce.evidence.geometry import Box, enclose, height, overlap_x, overlap_y
from moce.evidence.records import Table, TextLine
from moce.evidence.values import parse_number

_REACH = 2.2
"""The widest gap between two rows, in line heights."""
_CURRENCIES = frozenset("$€£¥₹")


def find_tables(lines: Sequence[TextLine]) -> Iterator[Table]:
    rows = [
        [line for line in row if line.text not in _CURRENCIES] or [*row]
        for row in (list(group) for _, group in groupby(lines, lambda line: line.row))
    ]
    at = 0
    while at < len(rows):
        grid = _grid(rows, at) if _is_header(rows[at]) else None
        if grid and len(grid.body) > 1 and (table := _table(rows, grid)):
            yield table
            at = grid.end
        else:
            at += 1


def extent(table: Table) -> Box:
    return enclose(filter(None, (*table.label_boxes, *(cell.box for cell in table.items))))


def _is_header(row: Row) -> bool:
    def heading(text: str) -> bool:
        number = parse_number(text)
        return not text.endswith(":") and (number is None or _is_year(text[:4]))

    return len(row) > 1 and all(heading(line.text) for line in row)


def _is_year(text: str) -> bool:
    return text.isdecimal() and 1900 <= int(text) <= 2100


def _near(above: Row, below: Row) -> bool:
    a, b = above[0].box, below[0].box
    return -overlap_y(a, b) < _REACH * max(height(a), height(b))


def _grid(rows: Sequence[Row], at: int) -> Grid:
    """The rows under a header, up to a gap or the first that does not fit its columns."""
    grid, last = Grid(rows[at], at, at + 1), at
    for number in range(at + 1, len(rows)):
        row, header = rows[number], grid.header
        if not _near(rows[number - 1], row):
            break
        if not grid.body and len(row) > 1 and row[0].box[2] < header[0].box[0] < row[1].box[2]:
            # The labels have no heading.
            header = grid.header = [replace(row[0], text=""), *header]
        skipped = rows[number - 1][0] if last < number - 1 else None
        if len(row) == 1:
            if skipped or row[0].box[2] > header[1].box[0]:
                break
            # A subheading, or a label that takes two lines.
            continue
        if (cells := _in_columns(header, row)) is None:
            break
        section = grid.sections[-1] if grid.body else ""
        if skipped and row[0].text[:1].islower():
            cells[0].insert(0, skipped)
        elif skipped:
            section = skipped.text
            grid.subheadings.append(number - 1)
        grid.body.append(cells)
        grid.sections.append(section)
        grid.end, last = number + 1, number
    return grid


def _in_columns(header: Row, row: Row) -> Cells | None:
    cells: Cells = [[] for _ in header]
    for line in row:
        shared = [overlap_x(line.box, heading.box) for heading in header]
        if sum(pixels > 0 for pixels in shared) > 1:
            return None
        cells[shared.index(max(shared))].append(line)
    return cells if cells[0] and all(len(cell) < 2 for cell in cells) else None


def _table(rows: Sequence[Row], grid: Grid) -> Table | None:
    body, above = grid.body, _title_lines(rows, grid.start)
    texts = [[" ".join(line.text for line in cell) for cell in cells] for cells in body]
    title = " ".join(line.text for line in above)
    table = table_from([line.text for line in grid.header], texts, title, True)
    if sum(cell.number is not None for cell in table.items) < len(body):
        return None
    sound = headed(rows, grid, table) and unwrapped(rows, grid)
    return replace(
        table,
        items=tuple(
            replace(cell, box=body[cell.row][cell.column + 1][0].box, check="confirmed")
            for cell in table.items
        ),
        label_boxes=tuple(enclose(line.box for line in cells[0]) for cells in body),
        complete=sound and whole(rows, grid),
        sound=sound,
        sections=tuple(grid.sections),
    )


def _title_lines(rows: Sequence[Row], at: int) -> Row:
    """Up to three lines that each stand alone just above a table."""
    top = at
    while top > max(at - 3, 0) and len(rows[top - 1]) == 1 and _near(rows[top - 1], rows[top]):
        top -= 1
    return [row[0] for row in rows[top:at]]
