"""Tying a table that a model read to what the picture prints and draws."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from moce.documents.charts.check import check_cells, printed_figures
from moce.documents.charts.labels import locate, mended
from moce.documents.charts.swatches import find_swatches
from moce.evidence.notation import decimal_mark, printed_mark, settled
from moce.evidence.records import Table, TextLine
from moce.evidence.values import parse_number


def ground(table: Table, lines: Sequence[TextLine], image: Image.Image) -> Table:
    """Mend labels and values, give cells their boxes, and read the colours."""
    if not table.items:
        return table
    names = table.labels + table.series
    places = locate(names, lines)
    rows = len(table.labels)
    spelt = tuple(map(mended, names, places))
    labels, series = spelt[:rows], spelt[rows:]
    boxes = tuple(place.box if place else None for place in places)
    # A label such as "2019" is no value, but "Other 12%" holds one.
    taken = {
        line
        for name, place in zip(names, places, strict=True)
        for line in (place.lines if place else ())
        if any(map(str.isdigit, name)) or parse_number(line.text) is None
    }
    taken -= {
        line for line in taken if line.text.endswith("%") and not any("%" in n for n in names)
    }
    # A model may write "1.5" for a printed "1,5", so the print is read by its own mark first.
    mark = printed_mark(lines) or decimal_mark(table.items)
    figures = printed_figures([line for line in lines if line not in taken], mark)
    cells, spare = check_cells(settled(table.items, lines), boxes[:rows], figures)
    table = replace(
        table,
        items=tuple(replace(c, label=labels[c.row], series=series[c.column]) for c in cells),
        labels=labels,
        series=series,
        label_boxes=boxes[:rows],
        complete=table.complete and len(spare) <= sum(cell.box is None for cell in cells),
    )
    return replace(table, swatches=find_swatches(table, boxes[rows:], image))
