"""Whether a table that was found in a page's rows can be trusted, cell by cell and as a whole."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from moce.evidence.geometry import Box, centre, enclose, height, overlap_x
from moce.evidence.records import Table, TextLine
from moce.evidence.values import parse_number

Row = list[TextLine]
Cells = list[list[TextLine]]

_TIGHT = 0.88
_APART = 1.35
"""In a table's usual step from row to row. The lines of a cell are tighter; other text is apart."""


@dataclass
class Grid:
    """A table's lines. It takes up the page's rows from `start`, its header, to before `end`."""

    header: Row
    start: int
    end: int
    body: list[Cells] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    subheadings: list[int] = field(default_factory=list)
    """The numbers of the page's rows that were taken for them."""

    @property
    def columns(self) -> list[Box]:
        columns = zip(([line] for line in self.header), *self.body, strict=True)
        return [enclose(line.box for cell in column for line in cell) for column in columns]


def headed(rows: Sequence[Row], grid: Grid, table: Table) -> bool:
    """Whether each column has a heading of its own, all of which is in the header's row."""
    columns, names = grid.columns, [line.text for line in grid.header]
    if len(set(names)) < len(names) or any(overlap_x(a, b) > 0 for a, b in pairwise(columns)):
        return False
    for column, name in enumerate(names):
        texts = [line.text for cells in grid.body for line in cells[column]]
        alike = re.search(r"\d", name) and 2 * sum(_form(t) == _form(name) for t in texts) > len(
            texts
        )
        if alike or name in texts or re.search(r"\w: +\S", name):
            return False
    numbers = [cell for cell in table.items if cell.number is not None]
    if all(_form(cell.text) == "year" for cell in numbers if cell.row == 0) and any(
        _form(cell.text) != "year" for cell in numbers
    ):
        # The first row is more of the header.
        return False
    reach, values = _APART * max(_steps(rows[grid.start : grid.end])), enclose(columns[1:])
    # A lone line over a row of periods speaks of them all, and is part of the title.
    periods = len(names) > 2 and all(re.search(r"(19|20)\d\d", name) for name in names[1:])
    for at in range(grid.start - 1, max(grid.start - 5, -1), -1):
        if _steps(rows[at : at + 2])[0] > reach:
            break
        box = rows[at][0].box
        over = sum(overlap_x(box, column) > 0 for column in columns[1:])
        middle = min(abs(centre(box)[0] - centre(all_)[0]) for all_ in (values, enclose(columns)))
        spans = periods or (over != 1 and middle < 2 * height(box))
        if len(rows[at]) > 1 or not (box[0] < columns[0][2] or spans):
            return False
    return True


def unwrapped(rows: Sequence[Row], grid: Grid) -> bool:
    """Whether no row, nor the line after the last, looks like the rest of a cell."""
    steps = _steps(rows[grid.start : grid.end + 1])
    if min(steps) < _TIGHT * median(steps[: grid.end - grid.start - 1]):
        return False
    for at in grid.subheadings:
        line, after = rows[at][0], rows[at + 1][0]
        word = (len(after.text.split()[0]) + 2) * height(after.box) / 2
        full = line.box[2] + word > grid.columns[1][0] and not line.text.endswith(":")
        if full or line.text[0].islower():
            return False
    return not any(
        not all(cells) and all(parse_number(line.text) is None for cell in cells for line in cell)
        for cells in grid.body
    )


def whole(rows: Sequence[Row], grid: Grid) -> bool:
    """Whether no row was passed over, and nothing near it looks like more of its rows."""
    names = [line.text for line in rows[grid.start]]
    if grid.subheadings or sum([line.text for line in row] == names for row in rows) > 1:
        return False
    step, values = max(_steps(rows[grid.start : grid.end])), enclose(grid.columns[1:])
    if any(last < 1.1 * step for last in _steps(rows[grid.end - 1 : grid.end + 1])):
        return False
    return not any(
        overlap_x(line.box, values) > 0 and re.search(r"\d", line.text)
        for row in (*rows[max(grid.start - 2, 0) : grid.start], *rows[grid.end : grid.end + 3])
        for line in row[1:]
    )


def _steps(rows: Sequence[Row]) -> list[float]:
    levels = [median(centre(line.box)[1] for line in row) for row in rows]
    return [below - above for above, below in pairwise(levels)]


def _form(text: str) -> str:
    """What is left of a text when one word or number is as good as another."""
    if re.fullmatch(r"(1[89]|20)\d\d", text):
        return "year"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))
