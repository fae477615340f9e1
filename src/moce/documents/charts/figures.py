"""Where a page with a text layer has charts, told from its shapes without drawing it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from moce.documents.layout import prose_lines, within
from moce.evidence.geometry import Box, area, clip, enclose, height, shared_area, width
from moce.evidence.page import Page
from moce.evidence.records import TextLine
from moce.evidence.values import parse_number

_LEAST_SIDE = 4
"""Of a plot. This and the reaches are in line heights."""
_BETWEEN_SHAPES = 7, 1
_TO_NUMBERS = 2, 2
_TO_PRINT = 6, 2.5
"""Each across and down."""
_BACKGROUND = 0.8
_LEAST_BARS = 3
_FILLED = 0.15
"""The least share of their baseline that a series of bars stands on."""
_LEAST_NUMBERS = 4
_COVERED = 0.2
"""The most of a plot that print covers. A shaded table or a watermark has more."""
_MOST_SHAPES = 200
_MOST_FILLS = 500


def find_charts(page: Page, read: Sequence[TextLine] = ()) -> list[Box]:
    """Images, curves and series of bars that have numbers by them, with their titles and labels.

    `read` are the lines that OCR found in its images and drawings.
    """
    typeset, lines = page.lines, (*page.lines, *read)
    numbers = [line for line in lines if parse_number(line.text) is not None]
    if len(numbers) < _LEAST_NUMBERS:
        return []
    unit = median(height(line.box) for line in lines)
    drawn = [box for box in page.drawings if area(box) < _BACKGROUND * page.size[0] * page.size[1]]
    words = [line for line in typeset if parse_number(line.text) is None]
    # A shaded row has words on it, and a bar has at most its value.
    bars = [box for box in page.fills[:_MOST_FILLS] if not within(words, box)]
    shapes = sorted([*drawn, *_series(bars, unit)], key=area)[-_MOST_SHAPES:]
    body = _body_text(typeset)
    plots = [
        box
        for box in _merged(shapes, unit, body)
        if min(width(box), height(box)) > _LEAST_SIDE * unit
        and len(within(numbers, _around(box, _TO_NUMBERS, unit))) >= _LEAST_NUMBERS
        and sum(area(line.box) for line in within(typeset, box)) < _COVERED * area(box)
        and not within(body, box)
    ]
    rest = [line.box for line in lines if line not in body]
    charts: list[Box] = []
    for n, plot in enumerate(plots):
        others = [*(line.box for line in body), *plots[:n], *plots[n + 1 :]]
        charts.append(_with_print(plot, rest, others, unit))
    return [clip(_around(box, (0.3, 0.3), unit), page.size) for box in charts]


def _body_text(lines: tuple[TextLine, ...]) -> list[TextLine]:
    """A chart's title and notes are prose too, but bolder or smaller."""
    prose = [lines[number] for number in prose_lines(lines)]
    usual = median([height(line.box) for line in prose] or [0])
    # Beside a chart, the lines of a paragraph may be only a few words long.
    running = (o for o in lines if o in prose or _continues(o, prose))
    return [line for line in running if not line.bold and height(line.box) > 0.9 * usual > 0]


def _continues(line: TextLine, prose: Sequence[TextLine]) -> bool:
    """Whether it has words in lower case, and starts where the paragraphs do."""
    flush = any(abs(line.box[0] - other.box[0]) < height(line.box) for other in prose)
    return flush and sum(map(str.islower, line.text.split())) > 1


def _series(fills: Sequence[Box], unit: float) -> Iterator[Box]:
    """Rectangles of one thickness on one baseline. A table's stripes are all of one length."""
    groups: dict[tuple[int, int, int], list[Box]] = defaultdict(list)
    for box in fills:
        for side in (0, 2, 3):
            thickness = width(box) if side == 3 else height(box)
            groups[side, round(box[side] / 3), round(thickness / 4)].append(box)
    for (side, _, _), bars in groups.items():
        length, across = (height, width) if side == 3 else (width, height)
        close = sum(map(across, bars)) > _FILLED * across(enclose(bars))
        if close and len({round(4 * length(bar) / unit) for bar in bars}) >= _LEAST_BARS:
            yield enclose(bars)


def _merged(boxes: Sequence[Box], unit: float, body: Sequence[TextLine]) -> list[Box]:
    """With close ones joined, where that takes in no body text. In reading order."""
    found: list[Box] = []
    for box in boxes:
        while met := [
            other
            for other in found
            if shared_area(_around(box, _BETWEEN_SHAPES, unit), other)
            and not within(body, enclose([box, other]))
        ]:
            box, found = enclose([box, *met]), [other for other in found if other not in met]
        found.append(box)
    return sorted(found, key=lambda box: (box[1], box[0]))


def _with_print(plot: Box, lines: Sequence[Box], others: Sequence[Box], unit: float) -> Box:
    """Grown over the lines near it, as long as it meets none of the `others`."""
    box, left = plot, list(lines)
    others = [other for other in others if not shared_area(plot, other)]
    while near := [line for line in left if shared_area(_around(box, _TO_PRINT, unit), line)]:
        for line in near:
            left.remove(line)
            grown = enclose([box, line])
            if grown != box and not any(shared_area(grown, other) for other in others):
                box = grown
    return box


def _around(box: Box, reach: tuple[float, float], unit: float) -> Box:
    x, y = (round(lines * unit) for lines in reach)
    return box[0] - x, box[1] - y, box[2] + x, box[3] + y
