"""Where a page with a text layer may have charts, told from its shapes without drawing it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from moce.documents.layout import prose_lines, within
from moce.evidence.geometry import Box, area, clip, enclose, height, shared_area, width
from moce.evidence.page import Page

_LEAST_SIDE = 4
_MARGIN = 4
"""In line heights: the least side of a plot, and how far around it its labels and title reach."""
_BACKGROUND = 0.8
_LEAST_BARS = 3
_MOST_SHAPES = 200


def find_figures(page: Page) -> list[Box]:
    """Each image, large curve or series of bars, with the print around it. Some are no charts."""
    unit = median([height(line.box) for line in page.lines] or [20])
    whole = page.size[0] * page.size[1]
    drawn = [box for box in page.drawings if area(box) < _BACKGROUND * whole or not page.lines]
    shapes = sorted([*drawn, *_series(page.fills, unit)], key=area)[-_MOST_SHAPES:]
    prose = [page.lines[number] for number in prose_lines(page.lines)]
    reach = round(_MARGIN * unit)
    return [
        clip((box[0] - 2 * reach, box[1] - reach, box[2] + reach, box[3] + reach), page.size)
        for box in _merged(shapes)
        if min(width(box), height(box)) > _LEAST_SIDE * unit
        and sum(area(line.box) for line in within(prose, box)) < 0.1 * area(box)
    ]


def _series(fills: Sequence[Box], unit: float) -> Iterator[Box]:
    """Rectangles of one thickness on one baseline. A table's stripes are all of one length."""
    groups: dict[tuple[str, int, int], list[Box]] = defaultdict(list)
    for box in fills:
        groups["upright", round(box[3] / 3), round(width(box) / 4)].append(box)
        groups["level", round(box[0] / 3), round(height(box) / 4)].append(box)
    for (way, _, _), bars in groups.items():
        length = height if way == "upright" else width
        if len({round(4 * length(bar) / unit) for bar in bars}) >= _LEAST_BARS:
            yield enclose(bars)


def _merged(boxes: Sequence[Box]) -> list[Box]:
    """With those that overlap joined."""
    found: list[Box] = []
    for box in boxes:
        while met := [other for other in found if shared_area(box, other)]:
            box, found = enclose([box, *met]), [other for other in found if other not in met]
        found.append(box)
    return sorted(found, key=lambda box: (box[1], box[0]))
