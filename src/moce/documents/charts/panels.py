"""Where each chart lies in a dashboard or a report."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from moce.documents.charts.plots import LABEL, Array, Layout, extent, gaps_of, inside, union
from moce.documents.layout import reading_order
from moce.evidence.geometry import Box, clip
from moce.evidence.records import TextLine

_PIXELS = 400_000
_LEAST_LINES = 5


def find_panels(image: Image.Image, lines: Sequence[TextLine]) -> list[Box]:
    """A box for each chart, in reading order. Empty if there is no chart, or nothing but one."""
    if len(lines) < _LEAST_LINES:
        return []
    layout, plots, step = _plots(image, lines)
    if not 0 < len(plots) <= 16:
        return []
    boxes = _grow(layout, np.array(plots))
    if len(boxes) == 1:
        # A lone chart is only worth cutting out of much else: notes and titles belong to it.
        words = layout.letters[~inside(layout.text, boxes[0]) & np.isnan(layout.values)].sum()
        roomy = max(layout.grey.shape) > 45 * layout.unit
        if not roomy or words < 120 or extent(boxes[0]).prod() > 0.4 * layout.grey.size:
            return []
    found = [TextLine("", clip(box * step, image.size), 1) for box in boxes]
    return [line.box for line in reading_order(found)]


def plotted_share(image: Image.Image, lines: Sequence[TextLine]) -> float:
    """How much of a picture its bars, discs and curves span."""
    if len(lines) < _LEAST_LINES:
        return 0
    layout, plots, _ = _plots(image, lines)
    return float(sum(extent(plot).prod() for plot in plots) / layout.grey.size)


def _plots(image: Image.Image, lines: Sequence[TextLine]) -> tuple[Layout, list[Array], int]:
    """Also by how many times the picture was reduced."""
    step = math.ceil(math.sqrt(image.width * image.height / _PIXELS))
    layout = Layout(image.reduce(step), lines, step)
    return layout, [plot for plot in layout.plots() if layout.is_chart(plot)], step


def _prose(layout: Layout, plots: Array) -> Array:
    """Which lines are in paragraphs. Where there are few, they are subtitles and notes."""
    long = (layout.letters > LABEL) & ~layout.caption
    found = np.zeros(len(layout.text), bool)
    if extent(layout.text[long]).prod(1).sum() > 0.25 * extent(plots).prod(1).sum():
        for box in layout.text[long]:
            below = abs(layout.text[:, 1] - box[3]) < 0.6 * layout.unit
            below &= (abs(layout.text[:, 0] - box[0]) < 2 * layout.unit) & ~layout.caption
            if below.any():
                found |= below | (layout.text == box).all(1)
    return found


def _grow(layout: Layout, plots: Array) -> Array:
    """Hand each piece of print to a plot, the nearest first, unless it drags in a neighbour."""
    unit, prose = layout.unit, _prose(layout, plots)
    loose = ~prose & ~layout.on_border
    rules = layout.outlines[extent(layout.outlines).min(1) <= unit]
    items = np.concatenate([layout.text[loose], layout.specks, rules])
    caption, title = (
        np.pad(flags[loose], (0, len(layout.specks) + len(rules)))
        for flags in (
            layout.caption,
            (layout.letters > 12) & ~layout.caption & (layout.numbers < 3),
        )
    )
    reach = np.maximum(0.3 * extent(plots).max(1), 5 * unit)[:, None].repeat(len(items), 1)
    within = inside(items, layout.cards[:, None], 1)
    for i, plot in enumerate(plots):
        own = layout.holds(plot)
        large = extent(layout.cards).max(1) > max(0.6 * extent(plot).max(), 9 * unit)
        other = large & (gaps_of(plot, layout.cards).max(1) > 0)
        reach[i] *= 1 + 3 * own.any()
        reach[i, (~caption & ~within[own].all(0)) | within[other].any(0)] = -1
    tiles = layout.bars[(np.sort(extent(layout.bars)) > [3 * unit, 9 * unit]).all(1)]
    obstacles = np.concatenate([layout.text[prose], tiles])
    obstacles = obstacles[(gaps_of(obstacles[:, None], plots).max(2) > 0).all(1)]
    # Titles are mostly above a plot, axes below and on its left, a pie's legend on its right.
    away = np.maximum(gaps_of(items, plots[:, None]), 0).sum(2)
    below, right = items[:, 1] > plots[:, 3:] - unit, items[:, 0] > plots[:, 2:3] - unit
    left = items[:, 2] < plots[:, :1] + unit
    pie = np.array([[layout.is_pie(plot)] for plot in plots])
    upright = extent(items)[:, 1] > 2 * extent(items)[:, 0]
    tick = (left | below) & (away < unit)
    penalty = unit * (3 * (title & below) + right * (upright + np.where(pie, -1.2, 0.3)) - tick)
    penalty += 0.2 * away
    boxes = plots.copy()
    while True:
        reach[:, inside(items, boxes[:, None]).any(0)] = -1
        gap = np.maximum(gaps_of(items, boxes[:, None]), 0).sum(2)
        cost = np.where(gap < reach, gap + penalty, np.inf)
        i, j = divmod(int(cost.argmin()), len(items))
        if cost[i, j] == np.inf:
            return np.hstack([boxes[:, :2] - 0.3 * unit, boxes[:, 2:] + 0.3 * unit])
        reach[i, j] = -1
        box = union(boxes[i], items[j])
        fixed = np.concatenate([np.delete(plots, i, 0), obstacles])
        clear = gaps_of(fixed, box).max(1) > -0.4 * unit
        apart = gaps_of(np.delete(boxes, i, 0), box).max(1) > -1.5 * unit
        if clear.all() and apart.all():
            boxes[i] = box
