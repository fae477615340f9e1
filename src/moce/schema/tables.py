"""What `Pipeline.tables` returns, and a line of `moce tables` holds."""

from typing import Literal, Self

from pydantic import BaseModel

from moce.evidence.page import Grid


class PrintedTable(BaseModel):
    version: Literal[1] = 1
    file: str
    pages: list[int]
    """Counted from 1."""
    title: str
    rows: list[list[str]]
    """As printed, headers first."""
    head: int
    """The number of header rows."""
    merged: list[tuple[int, int, int, int]]
    """The first row and column, and the last, of each merged cell. The first has the text."""
    note: str = ""
    """What stands by the table besides its title, such as "(in thousands)"."""
    complete: bool = True
    """False if a row may be lost, or a cell be misplaced or misread."""

    @classmethod
    def of(cls, grid: Grid, file: str) -> Self:
        flawed = any(line.flaw for cell in grid.cells for line in cell.lines)
        return cls(
            file=file,
            pages=grid.pages,
            title=grid.title,
            rows=grid.texts,
            head=grid.head,
            merged=[
                (cell.row, cell.column, cell.row + cell.rows - 1, cell.column + cell.columns - 1)
                for cell in grid.cells
                if cell.rows * cell.columns > 1
            ],
            note=grid.note,
            complete=grid.sound and grid.complete and not flawed,
        )
