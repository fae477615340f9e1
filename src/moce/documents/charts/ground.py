"""Tying a table that a model read to what the picture prints and draws."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from PIL import Image
from rapidfuzz import fuzz, process

from moce.documents.charts.drawing import Drawing
from moce.documents.charts.numbers import check_cells, part_of, printed_numbers
from moce.documents.layout import lines_below
from moce.evidence.colours import name_colour
from moce.evidence.dates import is_year
from moce.evidence.geometry import Box, centre, enclose
from moce.evidence.notation import decimal_mark, printed_mark, settled
from moce.evidence.order import spread_axis
from moce.evidence.records import Cell, Swatch, Table, TextLine
from moce.evidence.values import parse_number, squash

_ALIKE = 72
_SURE = 0.93


class PrintedLabel(NamedTuple):
    text: str
    box: Box
    score: float
    lines: frozenset[TextLine]


def ground(table: Table, lines: Sequence[TextLine], image: Image.Image) -> Table:
    """Mend labels and values, give cells their boxes, and read the colours."""
    if not table.items:
        return table
    names = table.labels + table.series
    places = _locate(names, lines)
    rows = len(table.labels)
    spelt = tuple(map(_spelling, names, places))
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
    numbers = printed_numbers([line for line in lines if line not in taken], mark)
    drawing, single = Drawing(image), len(series) == 1
    # Years across the header are the x axis of a line chart, unless a legend gives each a colour.
    keys = {key[0] for box in boxes[rows:] if box and (key := drawing.key(box))}
    dated = not single and all(is_year(n[:4]) for n in series) and len(keys) <= len(series) / 2
    by: Literal["row", "column"] = "row" if single or dated else "column"
    coloured, ticks = (
        (boxes[:rows] if by == "row" else boxes[rows:]),
        (boxes[rows:] if dated else boxes[:rows]),
    )
    drawn = [box for c in table.items if single and c.number != 0 and (box := boxes[c.row])]
    shapes = drawing.shapes(drawn)
    patches = [
        b and (shapes.get(b) if shapes else drawing.key(b) or drawing.lettering(b))
        for b in coloured
    ]
    axis = spread_axis([box for box in ticks if box] or [(0, 0, 0, 0)])

    def distance(cell: Cell, place: Box) -> float:
        patch, tick = patches[getattr(cell, by)], ticks[cell.column if dated else cell.row]
        along = centre(place)[axis] - centre(tick)[axis] if tick and not (shapes and patch) else 0
        return along**2 + (drawing.distance(place, patch, bool(shapes)) ** 2 if patch else 0)

    cells, spare = check_cells(settled(table.items, lines), boxes[:rows], numbers, distance)
    named = enumerate(zip(labels if by == "row" else series, patches, strict=True))
    return replace(
        table,
        items=tuple(replace(c, label=labels[c.row], series=series[c.column]) for c in cells),
        labels=labels,
        series=series,
        label_boxes=boxes[:rows],
        complete=table.complete and len(spare) <= sum(cell.box is None for cell in cells),
        swatches=tuple(Swatch(by, at, name, name_colour(p[0]), *p) for at, (name, p) in named if p),
    )


def _locate(names: Sequence[str], lines: Sequence[TextLine]) -> list[PrintedLabel | None]:
    """Where each name is printed. No line serves two names, and the best matches choose first."""
    printed = _candidates(lines)
    found: list[PrintedLabel | None] = [None] * len(names)
    if not printed or not names:
        return found
    scores = process.cdist(
        [squash(name) for name in names], [squash(p.text) for p in printed], scorer=fuzz.ratio
    )
    taken: set[TextLine] = set()
    pairs = zip(*(scores >= _ALIKE).nonzero(), strict=True)
    for name, place in sorted(pairs, key=lambda p: (-scores[p], -printed[p[1]].box[1])):
        label = printed[place]
        numeric = not re.search(r"[^\W\d]{4}", names[name])
        same_digits = re.sub(r"\D", "", names[name]) == re.sub(r"\D", "", label.text)
        if found[name] is None and not taken & label.lines and (same_digits or not numeric):
            found[name] = label
            taken |= label.lines
    return found


def _spelling(name: str, printed: PrintedLabel | None) -> str:
    """OCR spells better than DePlot, but drops spaces, and a legend's dot can read as a letter."""
    if printed is None or printed.score < _SURE or printed.text.endswith(("...", "…")):
        return name
    ours, theirs = squash(name), squash(printed.text)
    fewer_words = len(printed.text.split()) < len(name.split())
    return name if ours in theirs or theirs in ours or fewer_words else printed.text


def _candidates(lines: Sequence[TextLine]) -> list[PrintedLabel]:
    """Each line, each stack of up to three, and each year in a line that ran together."""
    candidates = []
    for line in lines:
        column = [line, *lines_below(lines, line, reach=0.6)[:2]]
        for size in range(1, len(column) + 1):
            stack = column[:size]
            text = " ".join(part.text for part in stack)
            score = min(part.score for part in stack)
            candidates.append(
                PrintedLabel(text, enclose(p.box for p in stack), score, frozenset(stack))
            )
        if re.fullmatch(r"(?:\d{4}\** ?){2,}", line.text):
            for year in filter(lambda year: is_year(year[0]), re.finditer(r"\d{4}", line.text)):
                candidates.append(
                    PrintedLabel(year[0], part_of(line, *year.span()), 0, frozenset())
                )
    return candidates
