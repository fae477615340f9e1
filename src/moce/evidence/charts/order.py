"""The order of a table's values in time, and in the picture."""

import re
from collections.abc import Sequence

from moce.evidence.geometry import Box, centre
from moce.evidence.records import Cell, Table
from moce.evidence.values import MONTHS


def moment(label: str) -> tuple[int, int] | None:
    """The year that a label names, and the month or quarter within it."""
    found = re.search(r"(?<!\d)(1[6-9]\d\d|2[01]\d\d)(?!\d)|'(\d\d)\b", label)
    if not found:
        return None
    year = int(found[1]) if found[1] else 2000 + int(found[2])
    if quarter := re.search(r"Q([1-4])", label):
        return year, 3 * int(quarter[1])
    return year, next((n for n, name in enumerate(MONTHS, 1) if name[:3] in label.lower()), 0)


def time_order(table: Table, cells: Sequence[Cell]) -> list[Cell] | None:
    for names, axis in ((table.labels, "row"), (table.series, "column")):
        moments = [moment(name) for name in names]
        if len(names) > 1 and all(moments):
            return sorted(cells, key=lambda cell: moments[getattr(cell, axis)] or (0, 0))
    return None


def spread_axis(boxes: Sequence[Box]) -> int:
    """0 if the boxes are spread along x, and 1 if along y."""
    xs, ys = zip(*map(centre, boxes), strict=True)
    return int(max(ys) - min(ys) > max(xs) - min(xs))


def drawn_order(table: Table, cells: Sequence[Cell]) -> list[Cell]:
    """Left to right, or top to bottom. DePlot often lists rows the other way round."""
    boxes = [box for box in table.label_boxes if box]
    if len(boxes) == len(table.labels) > 1:
        axis = spread_axis(boxes)
        return sorted(cells, key=lambda cell: (centre(boxes[cell.row])[axis], cell.column))
    return time_order(table, cells) or sorted(cells, key=lambda cell: (cell.row, cell.column))
