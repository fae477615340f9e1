"""What a page prints, without its pixels: lines, strokes, and tables as grids of cells."""

from dataclasses import dataclass

from moce.evidence.geometry import Box
from moce.evidence.records import TextLine

MARKED, EMPTY = "☒", "☐"
"""How a line shows a check box or a radio button."""


@dataclass(frozen=True)
class Page:
    """Boxes are in the pixels of the page's upright picture."""

    number: int
    """Counted from 1."""
    size: tuple[int, int]
    lines: tuple[TextLine, ...]
    """In reading order."""
    rules: tuple[Box, ...] = ()
    """Level and upright strokes, each as a thin box."""
    fills: tuple[Box, ...] = ()
    """Shaded rectangles, such as a table's stripes."""
    watermarks: tuple[TextLine, ...] = ()
    """Text behind or across the lines that is no part of them, such as "DRAFT"."""
    drawings: tuple[Box, ...] = ()
    """Images, and paths with curves or slanting edges."""


@dataclass(frozen=True)
class GridCell:
    """A cell with text. A merged cell is at its first row and column."""

    text: str
    row: int
    column: int
    page: int
    """Counted from 1."""
    box: Box
    lines: tuple[TextLine, ...] = ()
    """The page's lines that print it, wholly or in part."""
    rows: int = 1
    columns: int = 1
    indent: int = 0
    """In levels, among the cells of its column."""
    bold: bool = False


@dataclass(frozen=True)
class Grid:
    cells: tuple[GridCell, ...]
    """Row by row."""
    shape: tuple[int, int]
    """The number of rows and of columns."""
    head: int
    """The number of header rows."""
    title: str = ""
    note: str = ""
    """What stands by the table and is not its title, such as "(in thousands)"."""
    sound: bool = True
    """False if a cell may be in the wrong row or column, or be only a part of itself."""
    complete: bool = True
    """False if a row may be lost."""

    @property
    def pages(self) -> list[int]:
        return sorted({cell.page for cell in self.cells})

    @property
    def texts(self) -> list[list[str]]:
        rows = [[""] * self.shape[1] for _ in range(self.shape[0])]
        for cell in self.cells:
            rows[cell.row][cell.column] = cell.text
        return rows
