"""Checking a table's values against the numbers printed on the chart."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from moce.documents.charts.labels import part_of
from moce.evidence.dates import is_year
from moce.evidence.geometry import Box, centre, height, overlap_y
from moce.evidence.order import spread_axis
from moce.evidence.records import Cell, TextLine
from moce.evidence.values import Mark, parse_number, read_amount

_SURE = 0.97
_MOSTLY = 0.5


class Figure(NamedTuple):
    number: float
    text: str
    place: Box
    line: TextLine
    rival: float | None = None
    """What it is if a comma is the decimal mark, where the chart does not show which is."""

    @property
    def sure(self) -> bool:
        """Read clearly, and not cut out of labels that ran together."""
        return self.line.score >= _SURE and self.text == self.line.text

    def gives(self, number: float | None) -> bool:
        return number is not None and number in (self.number, self.rival)


def printed_figures(lines: Sequence[TextLine], mark: Mark | None = None) -> list[Figure]:
    """The numbers that stand alone, but for the ticks of an axis."""
    pieces = []
    for line in lines:
        if read_amount(line.text) and len(re.findall(r"[^\W\d]", line.text)) < 8:
            pieces.append((line.text, line.box, line))
        elif len(line.text.split()) <= 4 or not re.search(r"[^\W\d]", line.text):
            words = (word for word in re.finditer(r"\S+", line.text) if read_amount(word[0]))
            pieces += [(word[0], part_of(line, *word.span()), line) for word in words]
    figures = [
        Figure(amount.value(mark or "."), text, place, line, amount.value(mark or ","))
        for text, place, line in pieces
        if (amount := read_amount(text))
    ]
    ticks = _ticks(figures)
    return [figure for figure in figures if figure not in ticks]


def _ticks(figures: Sequence[Figure]) -> set[Figure]:
    """Ticks are lined up, and evenly spaced both on the page and in value."""
    ticks: set[Figure] = set()
    for across, edge in ((1, 2), (0, 3)):
        for anchor in figures:
            slack = 0.5 * height(anchor.place)
            run = [f for f in figures if abs(f.place[edge] - anchor.place[edge]) <= slack]
            run.sort(key=lambda f: centre(f.place)[across])
            for trio in zip(run, run[1:], run[2:], strict=False):
                a, b, c = (f.number for f in trio)
                x, y, z = (centre(f.place)[across] for f in trio)
                even = a != b and abs(a - 2 * b + c) < 1e-6 and abs(x - 2 * y + z) < slack
                # Round steps only: three bars of 21, 22 and 23 in a row are values.
                step = f"{abs(b - a):.6g}".replace(".", "").strip("0")
                if (
                    even
                    and step in ("1", "2", "25", "5")
                    and (across or abs(b - a) >= 0.01 * abs(a))
                ):
                    ticks.update(trio if across or run[0].number <= 0 else ())
    return ticks


def check_cells(
    cells: Sequence[Cell], labels: Sequence[Box | None], figures: Sequence[Figure]
) -> tuple[list[Cell], list[Figure]]:
    """Return the cells with their boxes and checks, and the figures left among the bars."""
    rows = _rows_of(figures, labels)
    if beside := _beside_bars(cells, labels, rows):
        return beside, []
    free = list(figures)
    checked = list(cells)
    for in_own_row in (True, False):
        for at, cell in enumerate(checked):
            fits = [
                figure
                for figure in free
                if cell.box is None
                and figure.gives(cell.number)
                and (not in_own_row or rows.get(figure) == cell.row)
            ]
            if fits:
                free.remove(fits[0])
                misplaced = all(labels) and rows.get(fits[0]) not in (None, cell.row)
                check = "unchecked" if misplaced and len(cells) == len(labels) else "confirmed"
                checked[at] = replace(cell, box=fits[0].line.box, check=check)  # type: ignore[arg-type]
    if sum(cell.box is not None for cell in checked) < _MOSTLY * len(cells):
        return checked, []
    for row in range(len(labels)):
        lacking = [
            at
            for at, c in enumerate(checked)
            if c.row == row and c.box is None and c.number is not None
        ]
        spare = sorted(figure for figure in free if rows.get(figure) == row)
        if len(lacking) == len(spare):
            lacking.sort(key=lambda at: checked[at].number or 0)
            for at, figure in zip(lacking, spare, strict=True):
                checked[at] = _reconciled(checked[at], figure)
                free.remove(figure)
    near = _rows_of(free, labels, reach=1.5)
    return checked, [f for f in free if f.sure and (f in near or not rows) and _among(f, checked)]


def _beside_bars(
    cells: Sequence[Cell], labels: Sequence[Box | None], rows: dict[Figure, int]
) -> list[Cell] | None:
    """Where each level bar has its number printed in line with its label, those are the values."""
    boxes = [box for box in labels if box]
    if len(cells) != len(labels) or len(boxes) < 3 or spread_axis(boxes) == 0:
        return None
    printed: dict[int, Figure] = {}
    for figure, row in sorted(rows.items(), key=lambda pair: pair[0].place[0]):
        label = labels[row]
        if (
            label
            and figure.sure
            and figure.place[0] > label[2]
            and overlap_y(figure.place, label) > 0.6 * height(figure.place)
        ):
            printed.setdefault(row, figure)
    if len(printed) < 0.85 * len(cells):
        return None
    return [_as_printed(cell, printed[cell.row]) if cell.row in printed else cell for cell in cells]


def _as_printed(cell: Cell, figure: Figure) -> Cell:
    if cell.number is not None and (
        figure.gives(cell.number)
        or figure.gives(-cell.number)
        or parse_number(figure.text.split()[0]) == cell.number
    ):
        return replace(cell, box=figure.line.box, check="confirmed")
    return replace(
        cell, text=figure.text, number=figure.number, box=figure.line.box, check="repaired"
    )


def _rows_of(
    figures: Sequence[Figure], labels: Sequence[Box | None], reach: float = 0.5
) -> dict[Figure, int]:
    """The row that each figure is in line with, if the labels stand along an axis."""
    boxes = {row: box for row, box in enumerate(labels) if box}
    if len(boxes) < 2:
        return {}
    axis = spread_axis(list(boxes.values()))
    places = {row: centre(box)[axis] for row, box in boxes.items()}
    ordered = sorted(places.values())
    reach *= (ordered[-1] - ordered[0]) / (len(labels) - 1)
    rows = {}
    for figure in figures:
        offset, row = min((abs(centre(figure.place)[axis] - p), r) for r, p in places.items())
        if offset <= reach:
            rows[figure] = row
    return rows


def _reconciled(cell: Cell, figure: Figure) -> Cell:
    assert cell.number is not None
    ours, theirs = (re.sub(r"\D", "", f"{n:.12g}") for n in (cell.number, figure.number))
    if ours == theirs and abs(figure.number) > abs(cell.number):
        # OCR missed the decimal point.
        return replace(cell, box=figure.line.box)
    if cell.number and figure.number == -cell.number and cell.number < 0:
        return replace(cell, box=figure.line.box)
    plausible = cell.number != 0 and 0.4 < abs(figure.number / cell.number) < 2.5
    if figure.sure and plausible:
        return _as_printed(cell, figure)
    return replace(cell, check="contradicted") if figure.text == figure.line.text else cell


def _among(figure: Figure, cells: Sequence[Cell]) -> bool:
    """Whether a figure could be a value that the table left out, and not a year or a footnote."""
    numbers = [abs(cell.number) for cell in cells if cell.number is not None]
    year = is_year(figure.text.strip("()*†"))
    return bool(numbers) and not year and min(numbers) / 3 < abs(figure.number) < 3 * max(numbers)
