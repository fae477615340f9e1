"""Boxes: `x0, y0, x1, y1` in whole pixels of the upright original."""

import math
from collections.abc import Iterable, Sequence

Box = tuple[int, int, int, int]


def clip(corners: Sequence[float], size: tuple[int, int]) -> Box:
    """The smallest box of at least one pixel that holds `corners` and lies inside the frame."""
    x0 = min(max(math.floor(corners[0]), 0), size[0] - 1)
    y0 = min(max(math.floor(corners[1]), 0), size[1] - 1)
    x1 = max(min(math.ceil(corners[2]), size[0]), x0 + 1)
    y1 = max(min(math.ceil(corners[3]), size[1]), y0 + 1)
    return x0, y0, x1, y1


def width(box: Box) -> int:
    return box[2] - box[0]


def height(box: Box) -> int:
    return box[3] - box[1]


def area(box: Box) -> int:
    return width(box) * height(box)


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def enclose(boxes: Iterable[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def overlap_x(a: Box, b: Box) -> int:
    """Pixels shared along x. A negative value is the gap between the boxes."""
    return min(a[2], b[2]) - max(a[0], b[0])


def overlap_y(a: Box, b: Box) -> int:
    return min(a[3], b[3]) - max(a[1], b[1])


def shared_area(a: Box, b: Box) -> int:
    if a[1] >= b[3] or b[1] >= a[3] or a[0] >= b[2] or b[0] >= a[2]:
        return 0
    return overlap_x(a, b) * overlap_y(a, b)


def iou(a: Box, b: Box) -> float:
    shared = shared_area(a, b)
    return shared / (area(a) + area(b) - shared)


def distance(a: Box, b: Box) -> float:
    """The length of the gap between two boxes, or zero if they touch."""
    return math.hypot(min(overlap_x(a, b), 0), min(overlap_y(a, b), 0))
