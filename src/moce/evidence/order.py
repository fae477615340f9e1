"""The order of a table's values in time, and in the picture."""

from collections.abc import Sequence

from moce.evidence.dates import ORDERS, moment, read_date
from moce.evidence.geometry import Box, centre
from moce.evidence.records import Cell, Table


def time_order(table: Table, cells: Sequence[Cell]) -> list[Cell] | None:
    for names, axis in ((table.labels, "row"), (table.series, "column")):
        if len(names) > 1 and (places := _earliest_first(names)):
            return sorted(cells, key=lambda cell: places[names[getattr(cell, axis)]])
    return None


def _earliest_first(names: Sequence[str]) -> dict[str, int] | None:
    """Each name's place in time. `None` if one has no date, or if the order is left open."""
    if not all(map(moment, names)):
        return None
    listed = tuple(dict.fromkeys(names))
    orders = {
        tuple(sorted(listed, key=lambda name: moment(name, order) or ()))
        for order in ORDERS
        if all(order in (read_date(name) or ORDERS) for name in names)
    }
    # Of "01/02/24" and "02/01/24", either may be first. Tables are mostly listed by date.
    if len(orders) > 1:
        orders &= {listed, listed[::-1]}
    return {name: at for at, name in enumerate(orders.pop())} if len(orders) == 1 else None


def spread_axis(boxes: Sequence[Box]) -> int:
    """0 if the boxes are spread along x, and 1 if along y."""
    xs, ys = zip(*map(centre, boxes), strict=True)
    return int(max(ys) - min(ys) > max(xs) - min(xs))


def drawn_order(table: Table, cells: Sequence[Cell]) -> list[Cell]:
    """Left to right, or top to bottom. DePlot often lists rows the other way round."""
    boxes = [box for box in table.label_boxes if box]
    if len(boxes) == len(table.labels) > 1:
        axis = spread_axis(boxes)
        drawn = sorted(cells, key=lambda cell: (centre(boxes[cell.row])[axis], cell.column))
        places = _earliest_first(table.labels) or {}
        times = [places.get(table.labels[cell.row], 0) for cell in drawn]
        # Time runs one way along an axis. If it does not, a label was found in the wrong place.
        if axis or table.printed or times in (sorted(times), sorted(times, reverse=True)):
            return drawn
    return time_order(table, cells) or sorted(cells, key=lambda cell: (cell.row, cell.column))
