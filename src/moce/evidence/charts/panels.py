"""Where each chart lies in a dashboard, a figure of several plots, or a page of a report.

Bars, discs and curves are gathered into plots, which then compete for the print around them.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.evidence.geometry import Box, clip, enclose
from moce.evidence.layout import reading_order
from moce.evidence.records import TextLine
from moce.evidence.values import parse_number

Array = NDArray[Any]

_PIXELS = 400_000
_MOST = 200
"""Only so many marks and frames are weighed, the largest, since they are compared in pairs."""
_LABEL = 40
"""A line of more letters is a title or prose."""
_CAPTION = re.compile(r"(fig(ure)?|chart|graph|exhibit)\.?\s*[A-Z]?\d", re.IGNORECASE)


def find_panels(image: Image.Image, lines: Sequence[TextLine]) -> list[Box]:
    """A box for each chart, in reading order. Empty if there is no chart, or nothing but one."""
    if len(lines) < 5:
        return []
    step = math.ceil(math.sqrt(image.width * image.height / _PIXELS))
    page = _Page(image.reduce(step), lines, step)
    plots = [plot for plot in page.plots() if page.is_chart(plot)]
    if not 0 < len(plots) <= 16:
        return []
    boxes = page.grow(np.array(plots))
    if len(boxes) == 1:
        # A lone chart is only worth cutting out of much else: notes and titles belong to it.
        words = page.letters[~_inside(page.text, boxes[0]) & np.isnan(page.values)].sum()
        roomy = max(page.grey.shape) > 45 * page.unit
        if not roomy or words < 120 or _size(boxes[0]).prod() > 0.4 * page.grey.size:
            return []
    found = [TextLine("", clip(box * step, image.size), 1) for box in boxes]
    return [line.box for line in reading_order(found)]


class _Page:
    """A reduced picture as arrays of boxes. Distances go by `unit`, the usual height of a line."""

    def __init__(self, image: Image.Image, lines: Sequence[TextLine], step: int) -> None:
        self.text = np.array([clip([v / step for v in line.box], image.size) for line in lines])
        self.unit = unit = float(np.median(_size(np.array([t.box for t in lines])).min(1))) / step
        self.letters = np.array([len(line.text) for line in lines])
        self.values = np.array([parse_number(line.text) for line in lines], float)
        self.numbers = np.array([len(re.findall(r"\d[\d.,]{0,3}", line.text)) for line in lines])
        self.caption = np.array([bool(_CAPTION.match(line.text)) for line in lines])
        self.labels, self.words = (
            self.text[self.letters <= _LABEL],
            self.text[np.isnan(self.values)],
        )
        planes, paper = _erase(image, self.text, self.letters)
        self.grey = grey = planes.sum(0, dtype=np.int16) // 3
        self.edges = edges = np.zeros(grey.shape, bool)
        edges[1:, 1:] = np.maximum(abs(np.diff(grey, axis=0))[:, 1:], abs(np.diff(grey))[1:]) > 5
        outlines = _blobs(edges)[0]
        self.outlines = _largest(outlines[_size(outlines).max(1) > 4 * unit])
        ink = abs(planes - paper[:, None, None]).max(0) > 40
        self.coloured = ink & (np.ptp(planes, axis=0) > 25)
        self.solid = _runs(_runs(ink, 3, 0), 3, 1)
        long = max(round(3 * unit), 4)
        rules = (_runs(ink & ~self.coloured, long, 0) | _runs(ink, long, 1)) & ~self.solid
        boxes, weight = _blobs(ink & ~rules)
        short, length = np.sort(_size(boxes)).T
        # What touches the picture's edge is a header, a sidebar or the scanner's shadow.
        free = (boxes[:, :2] > 0).all(1) & (boxes[:, 2:] < image.size).all(1)
        bands = _largest(boxes[~free])
        x, y = (self.text[:, :2] + _size(self.text) // 2).T
        self.chrome = self.solid[y, x] & _inside(self.text, bands[:, None]).any(0)
        full = weight > 0.85 * short * length
        self.bars = _largest(boxes[free & full & (short > 1) & (length > 1.3 * unit)])
        self.curves = _largest(boxes[free & ~full & (short > 0.5 * unit) & (length > 3 * unit)])
        self.specks = _largest(boxes[free & (weight > 2)], 5 * _MOST)
        frames = self.outlines[_size(self.outlines).min(1) > 3 * unit]
        # A frame with numbers against it is a pair of axes; a card keeps its print inside.
        numeric = self.text[~np.isnan(self.values)]
        ticks = [max(self.lined_up(numeric, f, along, 1.3) for along in (0, 1)) for f in frames]
        self.axes = frames[np.greater(ticks, 2)]
        card = [_sides(_crop(edges, f)) > 2 and _inside(self.words, f).any() for f in frames]
        self.cards = frames[np.array(card, bool) & np.less_equal(ticks, 2)]

    def lined_up(self, labels: Array, box: Array, along: int, reach: float) -> int:
        """How many labels form a row under a box (`along` 0) or a column on its left (1)."""
        facing = labels[:, 2] if along else labels[:, 1]
        away = (box[0] - facing if along else facing - box[3]) / self.unit
        beside = _gaps(labels, box)[:, along] < self.unit
        level = np.sort(away[(away > -0.5) & (away < reach) & beside])
        return int((level.searchsorted(level + 0.6) - np.arange(len(level))).max(initial=0))

    def scale(self, plot: Array) -> list[Array]:
        """The ticks on a plot's left: numbers that fall in even steps, if any do."""
        away = (plot[0] - self.text[:, 2]) / self.unit
        near = np.flatnonzero((away > -1) & (away < 10) & ~np.isnan(self.values))
        near = near[self.text[near, 1].argsort()]
        level = near[_gaps(self.text[near], plot)[:, 1] < 3 * self.unit]
        for seed in level[away[level].argsort()][:12]:
            column = near[abs(away[near] - away[seed]) < 0.5]
            runs = np.split(column, np.flatnonzero(np.diff(self.values[column]) >= 0) + 1)
            run = next(run for run in runs if seed in run)
            y = self.text[run][:, 1::2].mean(1)
            steps = np.stack([np.diff(y), -np.diff(self.values[run])])
            even = (abs(steps[:, 1:] - steps[:, :-1]) < 0.15 * steps[:, 1:]).all(0)
            if even.any():
                # The scale of the plot below may happen to carry on downwards.
                pitch = (steps[1] / np.maximum(steps[0], 1))[1:][even]
                spans = np.stack([y[:-2], y[2:]], 1)[even]
                own = pitch[abs(spans.mean(1) - plot[1::2].mean()).argmin()]
                top, bottom = spans[abs(pitch - own) < 0.15 * own].ravel()[[0, -1]]
                if top < plot[3] - self.unit and bottom > plot[1] + self.unit:
                    return [np.array([self.text[seed, 2], top, plot[0], bottom], int)]
        return []

    def plots(self) -> list[Array]:
        marks = np.concatenate([self.bars, self.curves])
        plots = self.gather([_union(m, *self.axes[_inside(m, self.axes, 2)]) for m in marks])
        return self.gather([_union(plot, *self.scale(plot)) for plot in plots])

    def gather(self, boxes: list[Array]) -> list[Array]:
        plots = np.zeros((0, 4), int)
        for box in sorted(boxes, key=lambda box: box[0] + box[1]):
            while near := [
                i
                for i in np.flatnonzero(_gaps(plots, box).max(1) < 14 * self.unit)
                if self.joined(plots[i], box)
            ]:
                box, plots = _union(box, *plots[near]), np.delete(plots, near, 0)
            plots = np.vstack([plots, box])
        return list(plots)

    def joined(self, a: Array, b: Array) -> bool:
        """Whether two groups of marks are one plot: no border or axis stands between them."""
        gaps = _gaps(a, b) / self.unit
        stacked, gap = int(gaps.argmax()), gaps.max()
        if gap < 0.5 or gaps.min() > 2:
            return bool(gap < 0.5)
        a, b = (a, b) if a[stacked] < b[stacked] else (b, a)
        if (self.holds(a) != self.holds(b)).any():
            return False
        ours, theirs = (self.bars[_inside(self.bars, box)] for box in (a, b))
        alike = abs(_size(ours)[:, None, stacked] - _size(theirs)[:, stacked]) <= 1
        # Either end may be the baseline, since bars can be negative.
        ends = ours[:, None, 1 - stacked :: 2, None] - theirs[:, None, 1 - stacked :: 2]
        series = (alike & (abs(ends) <= 1).any((2, 3))).any()
        pie, both = self.is_pie(a) or self.is_pie(b), _union(a, b)
        if stacked:
            between = _gaps(self.words, np.array([both[0], a[3], both[2], b[1]])).max(1) < 0
            axis = self.lined_up(self.labels, a, 0, min(gap - 1, 6)) > 2
            return not axis and bool(gap < (6 if series else 2) or not (pie or between.any()))
        rules = self.outlines[_size(self.outlines)[:, 1] <= _size(both)[1]]
        if (np.maximum(_gaps(rules, a), _gaps(rules, b)) < 0).all(1).any():
            return True
        labels = self.lined_up(self.labels, b, 1, min(gap - 1, 8))
        # A second column of bars that has no labels of its own uses those of the first.
        rows = (abs(ours[:, None, 1::2] - theirs[:, 1::2]) <= 1).all(2).any(0).sum()
        if rows > 2 and labels < 0.6 * rows:
            return True
        axis = labels > (0 if 0 < len(theirs) < 3 and _size(b).argmax() == 0 else 2)
        return not axis and bool(series or gap < (3 if pie or len(ours) or len(theirs) else 6))

    def holds(self, plot: Array) -> Array:
        """Which cards lie around a plot. Its own outline is no card."""
        return _inside(plot, self.cards) & (_size(self.cards) > _size(plot) + 2 * self.unit).all(1)

    def is_chart(self, plot: Array) -> bool:
        """A pie, a curve or a series of bars, with labels of its own and little print on it."""
        unit, size = self.unit, _size(plot)
        covered = _size(self.text[_inside(self.text, plot)]).prod(1).sum() / size.prod()
        numbers = self.numbers[_gaps(self.text, plot).max(1) < 3 * unit].sum()
        if size.min() < 2 * unit or size.max() < 5 * unit or covered > 0.3 or numbers < 2:
            return False
        bars, curves = (marks[_inside(marks, plot)] for marks in (self.bars, self.curves))
        if self.scale(plot) or (len(curves) and self.is_pie(_union(*curves))):
            return True
        under, beside = (self.lined_up(self.labels, plot, *way) for way in ((0, 6), (1, 4)))
        # Without colour, a curve may be a signature; with straight sides, a shaded table.
        for curve in curves:
            labelled = beside > 2 or (under > 2 and _sides(_crop(self.edges, curve)) < 3)
            if labelled and _crop(self.coloured, curve).any():
                return True
        bars = bars[_size(bars).min(1) > max(0.4 * unit, 2)]
        differ = abs(_size(bars)[:, None] - _size(bars))
        for along, labels in enumerate((under, beside)):
            uneven = ((differ[..., along] <= 1) & (differ[..., 1 - along] > 2)).any(0).sum()
            # OCR may run a crowded row of labels together.
            if (uneven and labels > 1) or (uneven > 3 and self.lined_up(self.text, plot, 0, 1)):
                return True
        # Stacks that add up to 100% are all one length, but differ inside.
        shades = [_crop(self.grey, bar)[1:-1, 1:-1] for bar in bars]
        stacks = sum((abs(shade - np.median(shade)) > 20).mean() > 0.15 for shade in shades)
        return max(under, beside) > 1 and stacks > 1

    def is_pie(self, box: Array) -> bool:
        solid = _crop(self.solid, box)
        y, x = (np.linspace(-1, 1, side) for side in solid.shape)
        radius = np.hypot(y[:, None], x)
        if min(solid.shape) < max(0.8 * max(solid.shape), 4 * self.unit, 8):
            return False
        ring, corners = solid[abs(radius - 0.8) < 0.1], solid[radius > 1.15]
        return bool(ring.mean() > 0.7 and corners.mean() < 0.2)

    def prose(self, plots: Array) -> Array:
        """Which lines are in paragraphs. Where there are few, they are subtitles and notes."""
        long = (self.letters > _LABEL) & ~self.caption
        found = np.zeros(len(self.text), bool)
        if _size(self.text[long]).prod(1).sum() > 0.25 * _size(plots).prod(1).sum():
            for box in self.text[long]:
                below = abs(self.text[:, 1] - box[3]) < 0.6 * self.unit
                below &= (abs(self.text[:, 0] - box[0]) < 2 * self.unit) & ~self.caption
                if below.any():
                    found |= below | (self.text == box).all(1)
        return found

    def grow(self, plots: Array) -> Array:
        """Hand each piece of print to a plot, the nearest first, unless it drags in a neighbour."""
        unit, prose = self.unit, self.prose(plots)
        loose = ~prose & ~self.chrome
        rules = self.outlines[_size(self.outlines).min(1) <= unit]
        items = np.concatenate([self.text[loose], self.specks, rules])
        caption, title = (
            np.pad(flags[loose], (0, len(self.specks) + len(rules)))
            for flags in (self.caption, (self.letters > 12) & ~self.caption & (self.numbers < 3))
        )
        reach = np.maximum(0.3 * _size(plots).max(1), 5 * unit)[:, None].repeat(len(items), 1)
        within = _inside(items, self.cards[:, None], 1)
        for i, plot in enumerate(plots):
            own = self.holds(plot)
            large = _size(self.cards).max(1) > max(0.6 * _size(plot).max(), 9 * unit)
            other = large & (_gaps(plot, self.cards).max(1) > 0)
            reach[i] *= 1 + 3 * own.any()
            reach[i, (~caption & ~within[own].all(0)) | within[other].any(0)] = -1
        tiles = self.bars[(np.sort(_size(self.bars)) > [3 * unit, 9 * unit]).all(1)]
        walls = np.concatenate([self.text[prose], tiles])
        walls = walls[(_gaps(walls[:, None], plots).max(2) > 0).all(1)]
        # Titles are mostly above a plot, axes below and on its left, a pie's legend on its right.
        away = np.maximum(_gaps(items, plots[:, None]), 0).sum(2)
        below, right = items[:, 1] > plots[:, 3:] - unit, items[:, 0] > plots[:, 2:3] - unit
        left = items[:, 2] < plots[:, :1] + unit
        pie = np.array([[self.is_pie(plot)] for plot in plots])
        upright = _size(items)[:, 1] > 2 * _size(items)[:, 0]
        tick = (left | below) & (away < unit)
        late = unit * (3 * (title & below) + right * (upright + np.where(pie, -1.2, 0.3)) - tick)
        late += 0.2 * away
        boxes = plots.copy()
        while True:
            reach[:, _inside(items, boxes[:, None]).any(0)] = -1
            gap = np.maximum(_gaps(items, boxes[:, None]), 0).sum(2)
            cost = np.where(gap < reach, gap + late, np.inf)
            i, j = divmod(int(cost.argmin()), len(items))
            if cost[i, j] == np.inf:
                return np.hstack([boxes[:, :2] - 0.3 * unit, boxes[:, 2:] + 0.3 * unit])
            reach[i, j] = -1
            box = _union(boxes[i], items[j])
            fixed = np.concatenate([np.delete(plots, i, 0), walls])
            clear = _gaps(fixed, box).max(1) > -0.4 * unit
            apart = _gaps(np.delete(boxes, i, 0), box).max(1) > -1.5 * unit
            if clear.all() and apart.all():
                boxes[i] = box


def _erase(image: Image.Image, text: Array, letters: Array) -> tuple[Array, Array]:
    """The colour planes with each line painted over, and the colour that most letters stand on."""
    pixels = np.array(image)
    x0, y0, x1, y1 = (text - [0, 0, 1, 1]).T
    corners = pixels[[y0, y0, y1, y1], [x0, x1, x0, x1]].swapaxes(0, 1).astype(np.int16)
    paper = np.median(corners.repeat(letters + 1, 0), axis=(0, 1)).astype(np.int16)
    # The corner nearest to the paper may lie off a bar, and the farthest on a letter.
    second = abs(corners - paper).sum(2).argsort(1)[:, 1]
    for box, colours, i in zip(text, corners, second, strict=True):
        _crop(pixels, box)[:] = colours[i]
    return pixels.transpose(2, 0, 1).astype(np.int16, order="C"), paper


def _sides(edges: Array) -> int:
    """How many of the four borders have a line along them."""
    sides = edges[:3], edges[-3:], edges.T[:3], edges.T[-3:]
    return sum(side.any(0).mean() > 0.8 for side in sides)


def _crop(pixels: Array, box: Array) -> Array:
    return pixels[box[1] : box[3], box[0] : box[2]]


def _largest(boxes: Array, count: int = _MOST) -> Array:
    return boxes[np.argsort(_size(boxes).prod(1))][-count:]


def _union(*boxes: Array) -> Array:
    return np.array(enclose(box.tolist() for box in boxes))


def _size(boxes: Array) -> Array:
    return boxes[..., 2:] - boxes[..., :2]


def _gaps(a: Array, b: Array) -> Array:
    """The space between boxes along x and along y. It is negative where they overlap."""
    return np.maximum(a[..., :2], b[..., :2]) - np.minimum(a[..., 2:], b[..., 2:])


def _inside(a: Array, b: Array, slack: float = 0) -> Array:
    held = (a[..., :2] >= b[..., :2] - slack) & (a[..., 2:] <= b[..., 2:] + slack)
    return np.asarray(held[..., 0] & held[..., 1])


def _runs(mask: Array, length: int, axis: int) -> Array:
    """The pixels that lie in a straight run of at least `length`."""
    kept = np.moveaxis(mask.copy(), axis, 0)
    shifts = [min(2**i, length - 2**i) for i in range((length - 1).bit_length())]
    for shift in shifts:
        kept[:-shift] &= kept[shift:]
        kept[-shift:] = False
    for shift in shifts:
        kept[shift:] |= kept[:-shift]
    return np.moveaxis(kept, 0, axis)


def _blobs(mask: Array) -> tuple[Array, Array]:
    """The box and the pixel count of each connected part, found by linking runs row to row."""
    stride = mask.shape[1] + 2
    flat = np.pad(mask, ((0, 0), (1, 1))).ravel()
    start, end = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T
    first = end.searchsorted(start + stride)
    count = start.searchsorted(end + stride, "right") - first
    upper = np.repeat(np.arange(len(start)), count)
    lower = np.arange(len(upper)) + np.repeat(first - count.cumsum() + count, count)
    root = np.arange(len(start))
    while ((a := root[upper]) != (b := root[lower])).any():
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while (root != root[root]).any():
            root = root[root]
    order = root.argsort()
    heads = np.flatnonzero(np.diff(root[order], prepend=-1))
    runs = np.stack([start % stride, start // stride, end % stride, start // stride + 1], 1)[order]
    corners = [np.minimum.reduceat(runs[:, :2], heads), np.maximum.reduceat(runs[:, 2:], heads)]
    return np.hstack(corners), np.add.reduceat((end - start)[order], heads)
