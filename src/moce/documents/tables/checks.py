"""Signs that a grid is wrong although the network had no doubt."""

import re
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from moce.documents.tables.pieces import word_edges
from moce.evidence.geometry import height
from moce.evidence.page import Grid, GridCell

_LEGIBLE = 0.8
_FIGURE = re.compile(r"\W*\d[\d\W]*")


def looks_right(grid: Grid, scanned: bool) -> bool:
    if any(line.flaw or line.score < _LEGIBLE for cell in grid.cells for line in cell.lines):
        return False
    body = [cell for cell in grid.cells if cell.row >= grid.head]
    if any(c.columns * c.rows > 1 and c.column and _FIGURE.fullmatch(c.text) for c in body):
        return False
    plain = sorted((cell for cell in grid.cells if cell.columns == 1), key=attrgetter("column"))
    columns = [list(cells) for _, cells in groupby(plain, attrgetter("column"))]
    if len(columns) < grid.shape[1] or any(_is_two(cells, grid.head) for cells in columns):
        return False
    return not (scanned and _has_hole(grid))


def _is_two(column: list[GridCell], head: int) -> bool:
    """Whether a space runs down through a heading, and after a figure in most cells under it."""

    def spaces(cell: GridCell, after_figure: bool) -> list[int]:
        words = [
            pair
            for line in cell.lines
            for pair in zip(line.text.split(), word_edges(line), strict=True)
        ]
        return [
            start
            for (word, (_, stop)), (_, (start, _)) in pairwise(words)
            if cell.box[0] < stop <= start < cell.box[2]
            and (not after_figure or _FIGURE.fullmatch(word))
        ]

    headings = [x for cell in column if cell.row == head - 1 for x in spaces(cell, False)]
    body = [cell for cell in column if cell.row >= head]
    if not headings or len(body) < 2:
        return False
    under = np.array([x for cell in body for x in spaces(cell, True)])
    near = min(height(cell.box) for cell in body) / 4
    return any(2 * np.count_nonzero(abs(under - x) < near) > len(body) for x in headings)


def _has_hole(grid: Grid) -> bool:
    """Whether a slot is blank in a row and a column that are not. OCR may miss a dash or a 1."""
    filled = np.zeros(grid.shape, bool)
    for cell in grid.cells:
        filled[cell.row : cell.row + cell.rows, cell.column : cell.column + cell.columns] = True
    body = filled[grid.head :, 1:]
    return bool(body.size and (~body & (body.mean(0) > 0.5) & (body.mean(1) >= 0.5)[:, None]).any())
