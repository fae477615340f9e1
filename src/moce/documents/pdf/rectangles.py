"""Rectangles in fractions of a pixel, and an index that finds what lies in one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Generic, TypeVar

Rect = tuple[float, float, float, float]
Point = tuple[float, float]
T = TypeVar("T")

_CELL = 64
_MOST_CELLS = 400
_FEW = 64
"""So many things are looked through sooner than they are indexed."""


def around(points: Sequence[Point]) -> Rect:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def sides(rect: Rect) -> Point:
    return rect[2] - rect[0], rect[3] - rect[1]


def middle(rect: Rect) -> Point:
    return (rect[0] + rect[2]) / 2, (rect[1] + rect[3]) / 2


def grown(rect: Rect, by: float) -> Rect:
    return rect[0] - by, rect[1] - by, rect[2] + by, rect[3] + by


def common(a: Rect, b: Rect) -> Rect:
    """Its sides are negative if the two do not meet."""
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def holds(outer: Rect, inner: Rect) -> bool:
    return (
        outer[0] <= inner[0]
        and outer[1] <= inner[1]
        and inner[2] <= outer[2]
        and inner[3] <= outer[3]
    )


class Index(Generic[T]):
    """Things by their place, so that comparing neighbours takes time in step with their number."""

    def __init__(self, things: Iterable[tuple[Rect, T]]) -> None:
        self._things = list(things)
        self._cells: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        self._large: list[int] = []
        for number, (rect, _) in enumerate(self._things if len(self) > _FEW else ()):
            if (cells := _cells(rect)) is None:
                self._large.append(number)
            for cell in cells or ():
                self._cells[cell].append(number)

    def __len__(self) -> int:
        return len(self._things)

    def meeting(self, rect: Rect) -> list[T]:
        """In the order in which they were given."""
        near, (x0, y0, x1, y1) = self._things, rect
        if len(near) > _FEW and (cells := _cells(rect)):
            numbers = {n for cell in cells for n in self._cells.get(cell, ())}.union(self._large)
            near = [near[n] for n in sorted(numbers)]
        return [one for (a, b, c, d), one in near if a <= x1 and x0 <= c and b <= y1 and y0 <= d]


def _cells(rect: Rect) -> Iterator[tuple[int, int]] | None:
    """`None` if there are too many to list."""
    x0, y0, x1, y1 = rect
    if not (abs(x1 - x0) / _CELL + 1) * (abs(y1 - y0) / _CELL + 1) < _MOST_CELLS:
        return None
    return product(
        range(int(x0 // _CELL), int(x1 // _CELL) + 1), range(int(y0 // _CELL), int(y1 // _CELL) + 1)
    )
