"""A page as the parts that a question may be about: tables, charts, passages and the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from moce.documents.charts.figures import find_figures
from moce.documents.layout import paragraphs, within
from moce.documents.structure import structure
from moce.documents.tables import find_grids
from moce.evidence.geometry import Box, enclose, overlap_x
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
    last = headings_over(lines, lines[headings[-1]].box, inclusive=True) if headings else ()
    return PageUnits(tuple(_units(page)), top, last)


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
            titles = dict.fromkeys(filter(None, (*headings_over(lines, box), grid.title, grid.note)))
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


def headings_over(
    lines: tuple[TextLine, ...], box: Box, *, inclusive: bool = False
) -> tuple[str, ...]:
    """The nearest heading above a box, after those that it stands under in turn."""
    outline, limit = structure(lines), box[3] if inclusive else box[1]
    above = [h.line for h in outline.headings if sum(lines[h.line].box[1::2]) / 2 < limit]
    # A heading in another column of the page is none of its own.
    if not (own := _in_column(lines, above, box) or above[:1]):
        return ()
    path = [own[-1], *outline.headings_above(own[-1])]
    # A title is often set in several lines, such as a company's name and the statement's.
    while path[-1] - 1 in above and path[-1] - 1 not in path:
        path.append(path[-1] - 1)
    return tuple(lines[number].text for number in reversed(path))


def _in_column(lines: Sequence[TextLine], numbers: Sequence[int], box: Box) -> list[int]:
    margin = min(line.box[0] for line in lines)
    centred = box[0] - margin < box[2] - box[0]
    return [
        n for n in numbers if overlap_x(lines[n].box, box) > 0 or (centred and lines[n].box[0] < box[0])
    ]
