"""Checking a table's values against the numbers printed on the chart."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from moce.documents.charts.plots import Array
from moce.evidence.dates import is_year
from moce.evidence.geometry import Box, centre, height, overlap_y, width
from moce.evidence.order import spread_axis
from moce.evidence.records import Cell, Check, TextLine
from moce.evidence.values import Mark, parse_number, read_amount

_SURE = 0.97
_MOSTLY = 0.5


class PrintedNumber(NamedTuple):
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


def part_of(line: TextLine, start: int, end: int) -> Box:
    """Roughly where some characters of a line are. For reasoning about places, never for citing."""
    x0, y0, _, y1 = line.box
    step = width(line.box) / len(line.text)
    left = round(x0 + start * step)
    return left, y0, max(round(x0 + end * step), left + 1), y1


def printed_numbers(lines: Sequence[TextLine], mark: Mark | None = None) -> list[PrintedNumber]:
    """The numbers that stand alone, but for the ticks of an axis."""
    pieces = []
    for line in lines:
        if read_amount(line.text) and len(re.findall(r"[^\W\d]", line.text)) < 8:
            pieces.append((line.text, line.box, line))
        elif len(line.text.split()) <= 4 or not re.search(r"[^\W\d]", line.text):
            words = (word for word in re.finditer(r"\S+", line.text) if read_amount(word[0]))
            pieces += [(word[0], part_of(line, *word.span()), line) for word in words]
    numbers = [
        PrintedNumber(amount.value(mark or "."), text, place, line, amount.value(mark or ","))
        for text, place, line in pieces
        if (amount := read_amount(text))
    ]
    ticks = _ticks(numbers)
    return [printed for printed in numbers if printed not in ticks]


def _ticks(numbers: Sequence[PrintedNumber]) -> set[PrintedNumber]:
    """Ticks are lined up, and evenly spaced both on the page and in value."""
    ticks: set[PrintedNumber] = set()
    for across, edge in ((1, 2), (0, 3)):
        for anchor in numbers:
            slack = 0.5 * height(anchor.place)
            run = [f for f in numbers if abs(f.place[edge] - anchor.place[edge]) <= slack]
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


def assign(costs: Array) -> dict[int, int]:
    """A column for each row, none twice, at the least total cost. An infinite cost is no match."""
    from scipy.optimize import linear_sum_assignment

    pairs = zip(*linear_sum_assignment(np.minimum(costs, 1e12)), strict=True)
    return {int(row): int(column) for row, column in pairs if costs[row, column] < np.inf}


def check_cells(
    cells: Sequence[Cell],
    labels: Sequence[Box | None],
    numbers: Sequence[PrintedNumber],
    distance: Callable[[Cell, Box], float],
) -> tuple[list[Cell], list[PrintedNumber]]:
    """The cells with their boxes and checks, and the numbers left among the bars.

    Equal numbers are shared out by their `distance` from where each cell is drawn.
    """
    rows = _rows_of(numbers, labels)
    if beside := _beside_bars(cells, labels, rows):
        return beside, []
    costs = [distance(c, n.place) if n.gives(c.number) else np.inf for c in cells for n in numbers]
    found = assign(np.reshape(costs, (len(cells), len(numbers))))
    free, checked = [n for at, n in enumerate(numbers) if at not in found.values()], list(cells)
    for at, printed in ((at, numbers[column]) for at, column in found.items()):
        misplaced = all(labels) and rows.get(printed) not in (None, cells[at].row)
        check: Check = "unchecked" if misplaced and len(cells) == len(labels) else "confirmed"
        checked[at] = replace(cells[at], box=printed.line.box, check=check)
    if sum(cell.box is not None for cell in checked) < _MOSTLY * len(cells):
        return checked, []
    for row in range(len(labels)):
        lacking = [
            at
            for at, c in enumerate(checked)
            if c.row == row and c.box is None and c.number is not None
        ]
        spare = sorted(printed for printed in free if rows.get(printed) == row)
        if len(lacking) == len(spare):
            lacking.sort(key=lambda at: checked[at].number or 0)
            for at, printed in zip(lacking, spare, strict=True):
                checked[at] = _reconciled(checked[at], printed)
                free.remove(printed)
    near = _rows_of(free, labels, reach=1.5)
    return checked, [f for f in free if f.sure and (f in near or not rows) and _among(f, checked)]


def _beside_bars(
    cells: Sequence[Cell], labels: Sequence[Box | None], rows: dict[PrintedNumber, int]
) -> list[Cell] | None:
    """Where each level bar has its number printed in line with its label, those are the values."""
    boxes = [box for box in labels if box]
    if len(cells) != len(labels) or len(boxes) < 3 or spread_axis(boxes) == 0:
        return None
    beside: dict[int, PrintedNumber] = {}
    for printed, row in sorted(rows.items(), key=lambda pair: pair[0].place[0]):
        label = labels[row]
        if (
            label
            and printed.sure
            and printed.place[0] > label[2]
            and overlap_y(printed.place, label) > 0.6 * height(printed.place)
        ):
            beside.setdefault(row, printed)
    if len(beside) < 0.85 * len(cells):
        return None
    return [_as_printed(cell, beside[cell.row]) if cell.row in beside else cell for cell in cells]


def _as_printed(cell: Cell, printed: PrintedNumber) -> Cell:
    if cell.number is not None and (
        printed.gives(cell.number)
        or printed.gives(-cell.number)
        or parse_number(printed.text.split()[0]) == cell.number
    ):
        return replace(cell, box=printed.line.box, check="confirmed")
    return replace(
        cell, text=printed.text, number=printed.number, box=printed.line.box, check="repaired"
    )


def _rows_of(
    numbers: Sequence[PrintedNumber], labels: Sequence[Box | None], reach: float = 0.5
) -> dict[PrintedNumber, int]:
    """The row that each number is in line with, if the labels stand along an axis."""
    boxes = {row: box for row, box in enumerate(labels) if box}
    if len(boxes) < 2:
        return {}
    axis = spread_axis(list(boxes.values()))
    places = {row: centre(box)[axis] for row, box in boxes.items()}
    ordered = sorted(places.values())
    reach *= (ordered[-1] - ordered[0]) / (len(labels) - 1)
    rows = {}
    for printed in numbers:
        offset, row = min((abs(centre(printed.place)[axis] - p), r) for r, p in places.items())
        if offset <= reach:
            rows[printed] = row
    return rows


def _reconciled(cell: Cell, printed: PrintedNumber) -> Cell:
    assert cell.number is not None
    ours, theirs = (re.sub(r"\D", "", f"{n:.12g}") for n in (cell.number, printed.number))
    if ours == theirs and abs(printed.number) > abs(cell.number):
        # OCR missed the decimal point.
        return replace(cell, box=printed.line.box)
    if cell.number and printed.number == -cell.number and cell.number < 0:
        return replace(cell, box=printed.line.box)
    plausible = cell.number != 0 and 0.4 < abs(printed.number / cell.number) < 2.5
    if printed.sure and plausible:
        return _as_printed(cell, printed)
    return replace(cell, check="contradicted") if printed.text == printed.line.text else cell


def _among(printed: PrintedNumber, cells: Sequence[Cell]) -> bool:
    """Whether a number could be a value that the table left out, and not a year or a footnote."""
    values = [abs(cell.number) for cell in cells if cell.number is not None]
    year = is_year(printed.text.strip("()*†"))
    return bool(values) and not year and min(values) / 3 < abs(printed.number) < 3 * max(values)
