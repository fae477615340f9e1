"""Gathering a picture's bars, discs and curves into plots."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.evidence.geometry import clip, enclose
from moce.evidence.records import TextLine
from moce.evidence.values import parse_number

Array = NDArray[Any]

_MOST = 200
"""Only so many shapes and frames are weighed, the largest, since they are compared in pairs."""
LABEL = 40
"""A line of more letters is a title or prose."""
_CAPTION = re.compile(r"(fig(ure)?|chart|graph|exhibit)\.?\s*[A-Z]?\d", re.IGNORECASE)


class Layout:
    """A reduced picture as arrays of boxes. Distances go by `unit`, the usual height of a line."""

    def __init__(self, image: Image.Image, lines: Sequence[TextLine], step: int) -> None:
        self.text = np.array([clip([v / step for v in line.box], image.size) for line in lines])
        self.unit = unit = float(np.median(extent(np.array([t.box for t in lines])).min(1))) / step
        self.letters = np.array([len(line.text) for line in lines])
        self.values = np.array([parse_number(line.text) for line in lines], float)
        self.numbers = np.array([len(re.findall(r"\d[\d.,]{0,3}", line.text)) for line in lines])
        self.caption = np.array([bool(_CAPTION.match(line.text)) for line in lines])
        self.labels, self.words = (
            self.text[self.letters <= LABEL],
            self.text[np.isnan(self.values)],
        )
        planes, paper = _erase(image, self.text, self.letters)
        self.grey = grey = planes.sum(0, dtype=np.int16) // 3
        self.edges = edges = np.zeros(grey.shape, bool)
        edges[1:, 1:] = np.maximum(abs(np.diff(grey, axis=0))[:, 1:], abs(np.diff(grey))[1:]) > 5
        outlines = _blobs(edges)[0]
        self.outlines = _largest(outlines[extent(outlines).max(1) > 4 * unit])
        ink = abs(planes - paper[:, None, None]).max(0) > 40
        self.coloured = ink & (np.ptp(planes, axis=0) > 25)
        self.solid = _in_runs(ink, (3, 3))
        long = max(round(3 * unit), 4)
        rules = (_in_runs(ink & ~self.coloured, (long, 1)) | _in_runs(ink, (1, long))) & ~self.solid
        boxes, weight = _blobs(ink & ~rules)
        short, length = np.sort(extent(boxes)).T
        # What touches the picture's edge is a header, a sidebar or the scanner's shadow.
        free = (boxes[:, :2] > 0).all(1) & (boxes[:, 2:] < image.size).all(1)
        bands = _largest(boxes[~free])
        x, y = (self.text[:, :2] + extent(self.text) // 2).T
        self.on_border = self.solid[y, x] & inside(self.text, bands[:, None]).any(0)
        full = weight > 0.85 * short * length
        self.bars = _largest(boxes[free & full & (short > 1) & (length > 1.3 * unit)])
        self.curves = _largest(boxes[free & ~full & (short > 0.5 * unit) & (length > 3 * unit)])
        self.specks = _largest(boxes[free & (weight > 2)], 5 * _MOST)
        frames = self.outlines[extent(self.outlines).min(1) > 3 * unit]
        # A frame with numbers against it is a pair of axes; a card keeps its print inside.
        numeric = self.text[~np.isnan(self.values)]
        ticks = [max(self.lined_up(numeric, f, along, 1.3) for along in (0, 1)) for f in frames]
        self.axes = frames[np.greater(ticks, 2)]
        card = [_ruled_sides(_crop(edges, f)) > 2 and inside(self.words, f).any() for f in frames]
        self.cards = frames[np.array(card, bool) & np.less_equal(ticks, 2)]

    def lined_up(self, labels: Array, box: Array, along: int, reach: float) -> int:
        """How many labels form a row under a box (`along` 0) or a column on its left (1)."""
        facing = labels[:, 2] if along else labels[:, 1]
        away = (box[0] - facing if along else facing - box[3]) / self.unit
        beside = gaps_of(labels, box)[:, along] < self.unit
        level = np.sort(away[(away > -0.5) & (away < reach) & beside])
        return int((level.searchsorted(level + 0.6) - np.arange(len(level))).max(initial=0))

    def scale(self, plot: Array) -> list[Array]:
        """The ticks on a plot's left: numbers that fall in even steps, if any do."""
        away = (plot[0] - self.text[:, 2]) / self.unit
        near = np.flatnonzero((away > -1) & (away < 10) & ~np.isnan(self.values))
        near = near[self.text[near, 1].argsort()]
        level = near[gaps_of(self.text[near], plot)[:, 1] < 3 * self.unit]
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
        shapes = np.concatenate([self.bars, self.curves])
        plots = self.gather([union(m, *self.axes[inside(m, self.axes, 2)]) for m in shapes])
        return self.gather([union(plot, *self.scale(plot)) for plot in plots])

    def gather(self, boxes: list[Array]) -> list[Array]:
        plots = np.zeros((0, 4), int)
        for box in sorted(boxes, key=lambda box: box[0] + box[1]):
            while near := [
                i
                for i in np.flatnonzero(gaps_of(plots, box).max(1) < 14 * self.unit)
                if self.joined(plots[i], box)
            ]:
                box, plots = union(box, *plots[near]), np.delete(plots, near, 0)
            plots = np.vstack([plots, box])
        return list(plots)

    def joined(self, a: Array, b: Array) -> bool:
        """Whether two groups of shapes are one plot: no border or axis stands between them."""
        gaps = gaps_of(a, b) / self.unit
        stacked, gap = int(gaps.argmax()), gaps.max()
        if gap < 0.5 or gaps.min() > 2:
            return bool(gap < 0.5)
        a, b = (a, b) if a[stacked] < b[stacked] else (b, a)
        if (self.holds(a) != self.holds(b)).any():
            return False
        ours, theirs = (self.bars[inside(self.bars, box)] for box in (a, b))
        alike = abs(extent(ours)[:, None, stacked] - extent(theirs)[:, stacked]) <= 1
        # Either end may be the baseline, since bars can be negative.
        ends = ours[:, None, 1 - stacked :: 2, None] - theirs[:, None, 1 - stacked :: 2]
        series = (alike & (abs(ends) <= 1).any((2, 3))).any()
        pie, both = self.is_pie(a) or self.is_pie(b), union(a, b)
        if stacked:
            between = gaps_of(self.words, np.array([both[0], a[3], both[2], b[1]])).max(1) < 0
            axis = self.lined_up(self.labels, a, 0, min(gap - 1, 6)) > 2
            return not axis and bool(gap < (6 if series else 2) or not (pie or between.any()))
        rules = self.outlines[extent(self.outlines)[:, 1] <= extent(both)[1]]
        if (np.maximum(gaps_of(rules, a), gaps_of(rules, b)) < 0).all(1).any():
            return True
        labels = self.lined_up(self.labels, b, 1, min(gap - 1, 8))
        # A second column of bars that has no labels of its own uses those of the first.
        rows = (abs(ours[:, None, 1::2] - theirs[:, 1::2]) <= 1).all(2).any(0).sum()
        if rows > 2 and labels < 0.6 * rows:
            return True
        axis = labels > (0 if 0 < len(theirs) < 3 and extent(b).argmax() == 0 else 2)
        return not axis and bool(series or gap < (3 if pie or len(ours) or len(theirs) else 6))

    def holds(self, plot: Array) -> Array:
        """Which cards lie around a plot. Its own outline is no card."""
        return inside(plot, self.cards) & (extent(self.cards) > extent(plot) + 2 * self.unit).all(1)

    def is_chart(self, plot: Array) -> bool:
        """A pie, a curve or a series of bars, with labels of its own and little print on it."""
        unit, size = self.unit, extent(plot)
        covered = extent(self.text[inside(self.text, plot)]).prod(1).sum() / size.prod()
        numbers = self.numbers[gaps_of(self.text, plot).max(1) < 3 * unit].sum()
        if size.min() < 2 * unit or size.max() < 5 * unit or covered > 0.3 or numbers < 2:
            return False
        bars, curves = (shapes[inside(shapes, plot)] for shapes in (self.bars, self.curves))
        if self.scale(plot) or (len(curves) and self.is_pie(union(*curves))):
            return True
        under, beside = (self.lined_up(self.labels, plot, *way) for way in ((0, 6), (1, 4)))
        # Without colour, a curve may be a signature; with straight sides, a shaded table.
        for curve in curves:
            labelled = beside > 2 or (under > 2 and _ruled_sides(_crop(self.edges, curve)) < 3)
            if labelled and _crop(self.coloured, curve).any():
                return True
        bars = bars[extent(bars).min(1) > max(0.4 * unit, 2)]
        differ = abs(extent(bars)[:, None] - extent(bars))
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


def _ruled_sides(edges: Array) -> int:
    """How many of the four borders have a line along them."""
    sides = edges[:3], edges[-3:], edges.T[:3], edges.T[-3:]
    return sum(side.any(0).mean() > 0.8 for side in sides)


def _crop(pixels: Array, box: Array) -> Array:
    return pixels[box[1] : box[3], box[0] : box[2]]


def _largest(boxes: Array, count: int = _MOST) -> Array:
    return boxes[np.argsort(extent(boxes).prod(1))][-count:]


def union(*boxes: Array) -> Array:
    return np.array(enclose(box.tolist() for box in boxes))


def extent(boxes: Array) -> Array:
    return boxes[..., 2:] - boxes[..., :2]


def gaps_of(a: Array, b: Array) -> Array:
    """The space between boxes along x and along y. It is negative where they overlap."""
    return np.maximum(a[..., :2], b[..., :2]) - np.minimum(a[..., 2:], b[..., 2:])


def inside(a: Array, b: Array, slack: float = 0) -> Array:
    held = (a[..., :2] >= b[..., :2] - slack) & (a[..., 2:] <= b[..., 2:] + slack)
    return np.asarray(held[..., 0] & held[..., 1])


def _in_runs(mask: Array, shape: tuple[int, int]) -> Array:
    """The pixels that lie in a full rectangle of this height and width."""
    import cv2

    brush, last = np.ones(shape, np.uint8), (shape[1] - 1, shape[0] - 1)
    corners = cv2.erode(mask.astype(np.uint8), brush, anchor=(0, 0), borderValue=0)
    return np.asarray(cv2.dilate(corners, brush, anchor=last), bool)


def _blobs(mask: Array) -> tuple[Array, Array]:
    """The box and the pixel count of each connected part."""
    import cv2

    stats = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:].astype(int)
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), stats[:, 4]
