"""The bars, slices and legend keys of a chart, and which of them each label names."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from moce.documents.charts.numbers import assign
from moce.documents.charts.plots import Array, extent, gaps_of, union
from moce.evidence.geometry import Box, centre, clip, height
from moce.evidence.order import spread_axis

Rgb = tuple[int, int, int]
Patch = tuple[Rgb, Box]


class Drawing:
    """A picture's areas of one colour, apart from its paper."""

    def __init__(self, image: Image.Image) -> None:
        import cv2

        self._image = image
        sample = image.resize((64, 64), Image.Resampling.NEAREST)
        self._paper = np.array(max(sample.getcolors(64 * 64) or [])[1])
        # Letters and grid lines are too thin to outlast the blur.
        pixels = cv2.medianBlur(np.asarray(image), 5)
        flat = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(2) < 14
        flat &= np.abs(pixels - self._paper.astype(np.int16)).sum(2) > 60
        _, areas, stats, _ = cv2.connectedComponentsWithStats(flat.astype(np.uint8), connectivity=4)
        kept = [at for at in np.argsort(-stats[:, 4])[:300] if at and stats[at, 4] > 3]
        self._points = [
            np.argwhere(areas[y : y + tall, x : x + wide] == at)[:, ::-1] + (x, y)
            for at, (x, y, wide, tall, _) in zip(kept, stats[kept], strict=True)
        ]
        hulls = [cv2.contourArea(cv2.convexHull(p.astype(np.int32))) + 1 for p in self._points]
        self._points = [points[:: len(points) // 1000 + 1] for points in self._points]
        self._rgb = np.array([np.median(pixels[p[:, 1], p[:, 0]], 0) for p in self._points], int)
        self._boxes = np.hstack([stats[kept, :2] - 1, stats[kept, :2] + stats[kept, 2:4] + 1])
        self._sizes, self._filled = stats[kept, 4], hulls / ((stats[kept, 2:4] - 1).prod(1) + 1)

    def key(self, label: Box) -> Patch | None:
        """The mark before a legend's entry. OCR sometimes takes it into the line's box."""
        size = min(height(label), 0.03 * self._image.height + 8)
        x, y = label[0], label[1] + size / 2
        near = gaps_of(self._boxes, np.array([x - 1.6 * size, y - 1, x + 0.8 * size, y + 1])) < 0
        small = (extent(self._boxes) < (4 * size, 1.3 * size)) & (self._sizes[:, None] > 7)
        return next(map(self._patch, np.flatnonzero((near & small).all(1)).tolist()), None)

    def lettering(self, label: Box) -> Patch | None:
        """The colour of a label that is itself printed in the colour of its line."""
        pixels = np.asarray(self._image.crop(label)).reshape(-1, 3).astype(int)
        strength = np.abs(pixels - self._paper).sum(1)
        red, green, blue = map(int, np.median(pixels[strength >= np.quantile(strength, 0.95)], 0))
        return ((red, green, blue), label) if np.ptp([red, green, blue]) > 30 else None

    def shapes(self, labels: Sequence[Box]) -> dict[Box, Patch]:
        """Each label's own slice or bar. No two labels get the same one."""
        large = self._sizes > min(map(height, labels), default=0) ** 2
        if len(labels) < 2 or not large.any():
            return {}
        slices, keys = np.flatnonzero(large & (self._filled < 0.85)), list(map(self.key, labels))
        legend = 2 * sum(map(bool, keys)) > len(labels)
        if len(slices) and 0.75 < np.divide(*extent(union(*self._boxes[slices]))) < 1.33:
            areas = np.flatnonzero((gaps_of(self._boxes, union(*self._boxes[slices])) < 0).all(1))
            areas = areas[self._sizes[areas] > 0.004 * self._sizes[areas].sum()]
            costs = np.array([[self._away(label, at) for at in areas] for label in labels])
            if legend:
                unlike = [abs(self._rgb[areas] - (key[0] if key else 999)).sum(1) for key in keys]
                costs = np.where(np.less(unlike, 60), unlike, np.inf)
        else:
            axis, places = spread_axis(labels), np.array([centre(label) for label in labels])
            pitch = np.median(np.diff(np.sort(places[:, axis]))) + 1
            thickness = extent(self._boxes)[:, axis]
            bars = (self._filled > 0.8) & (thickness < 1.1 * pitch) & (not legend)
            usual = np.bincount(thickness[bars], self._sizes[bars], 1).argmax()
            areas = np.flatnonzero(bars & (abs(thickness - usual) < 0.15 * usual + 2))
            along = (places[:, axis, None] - self._boxes[areas, axis::2].mean(1)) / pitch
            across = gaps_of(np.array(labels)[:, None], self._boxes[areas])[..., 1 - axis]
            # Squares keep the bars in order where slanted labels stand off to one side.
            costs = np.where(abs(along) < 1.2, along**2 + across / max(self._image.size), np.inf)
        found = {labels[row]: areas[at] for row, at in assign(costs).items()}
        # The dots on a line are no bars.
        return {box: self._patch(at) for box, at in found.items() if large[[*found.values()]].any()}

    def distance(self, box: Box, patch: Patch, alone: bool) -> float:
        """From a box to a patch if it is `alone`, or else to the nearest area of its colour."""
        alike = [at for at, rgb in enumerate(self._rgb) if abs(rgb - patch[0]).sum() < 45]
        areas = (at for at in alike if (self._patch(at) == patch) == alone)
        return min((self._away(box, at) for at in areas), default=0)

    def _away(self, box: Box, area: int) -> float:
        """Pixels from an area to a box, and a little more for being off the box's middle."""
        points: Array = self._points[area]
        gaps = np.maximum(gaps_of(np.hstack([points, points]), np.array(box)), 0)
        return float((np.hypot(*gaps.T) + 0.3 * np.hypot(*(points - centre(box)).T)).min())

    def _patch(self, area: int) -> Patch:
        return tuple(self._rgb[area].tolist()), clip(self._boxes[area].tolist(), self._image.size)
