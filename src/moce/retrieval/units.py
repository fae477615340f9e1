"""A page as the parts that a question may be about: tables, charts, passages and the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from moce.documents.charts.figures import find_figures
from moce.documents.headings import headings_over
from moce.documents.layout import paragraphs, within
from moce.documents.structure import structure
from moce.documents.tables import find_grids
from moce.evidence.geometry import Box, enclose
from moce.evidence.page import Page
from moce.evidence.records import TextLine

_SENTENCE_END = re.compile(r"(?<=[^\W\d_]{3}[.!?]|..[\d)%]\.) (?=[^\W\d_a-z])")
_TOP_ROWS = 3


@dataclass(frozen=True)
class Unit:
    kind: Literal["table", "chart", "passage", "lines"]
    headings: tuple[str, ...]
    """Those that it stands under on its page, the outermost first, and its own title."""
    rows: tuple[str, ...]
    """A table's cells, a passage's sentences, or else the lines."""
    box: Box


@dataclass(frozen=True)
class PageUnits:
    units: tuple[Unit, ...] = ()
    headings: tuple[str, ...] = ()
    """Those that the page opens with."""
    last_headings: tuple[str, ...] = ()
    """Those of its last section, which may go on overleaf."""


def units_of(page: Page) -> PageUnits:
    if not (lines := page.lines):
        return PageUnits(tuple(Unit("chart", (), (), box) for box in find_figures(page)))
    outline = structure(lines)
    headings = [heading.line for heading in outline.headings]
    top = tuple(lines[n].text for n in headings if lines[n].row < _TOP_ROWS)
    foot = (0, page.size[1], *page.size)
    return PageUnits(tuple(_units(page)), top, headings_over(lines, foot))


def _units(page: Page) -> Iterator[Unit]:
    lines, taken = page.lines, set[TextLine]()
    for box in find_figures(page):
        taken.update(own := within(lines, box))
        yield Unit("chart", headings_over(lines, box), tuple(line.text for line in own), box)
    charted = set(taken)
    for grid in find_grids(page):
        taken.update(own := [line for cell in grid.cells for line in cell.lines])
        # The labels and figures of a chart often line up like a table's.
        if 2 * len(charted.intersection(own)) <= len(own):
            box = enclose(cell.box for cell in grid.cells)
            titles = dict.fromkeys(
                filter(None, (*headings_over(lines, box), grid.title, grid.note))
            )
            yield Unit("table", tuple(titles), tuple(cell.text for cell in grid.cells), box)
    for numbers in paragraphs(lines):
        if own := [lines[n] for n in numbers if lines[n] not in taken]:
            taken.update(own)
            box = enclose(line.box for line in own)
            sentences = _SENTENCE_END.split(" ".join(line.text for line in own))
            headings = headings_over(lines, box)
            for rows in list(pairwise(sentences)) or [tuple(sentences)]:
                yield Unit("passage", headings, rows, box)
    if rest := [line for line in lines if line not in taken]:
        yield Unit("lines", (), tuple(o.text for o in rest), enclose(o.box for o in rest))
