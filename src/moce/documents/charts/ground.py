"""Tying a table that a model read to what the picture prints and draws."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from PIL import Image
from rapidfuzz import fuzz, process

from moce.documents.charts.colours import find_swatches
from moce.documents.charts.numbers import check_cells, part_of, printed_numbers
from moce.documents.layout import lines_below
from moce.evidence.geometry import Box, enclose
from moce.evidence.notation import decimal_mark, printed_mark, settled
from moce.evidence.records import Table, TextLine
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
    cells, spare = check_cells(settled(table.items, lines), boxes[:rows], numbers)
    table = replace(
        table,
        items=tuple(replace(c, label=labels[c.row], series=series[c.column]) for c in cells),
        labels=labels,
        series=series,
        label_boxes=boxes[:rows],
        complete=table.complete and len(spare) <= sum(cell.box is None for cell in cells),
    )
    return replace(table, swatches=find_swatches(table, boxes[rows:], image))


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
        if re.fullmatch(r"(?:(?:19|20)\d\d\** ?){2,}", line.text):
            for year in re.finditer(r"\d{4}", line.text):
                candidates.append(
                    PrintedLabel(year[0], part_of(line, *year.span()), 0, frozenset())
                )
    return candidates
