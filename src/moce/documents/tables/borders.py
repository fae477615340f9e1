"""The rules and the edges of shading on a page, indexed to find those nearest to a point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]

FAR = 1e6
"""Where a border lies if there is none."""


class Border(NamedTuple):
    """One border for each point that was asked about."""

    at: Floats
    start: Floats
    stop: Floats


class Borders:
    """Parallel strokes, each given as its place across their direction, its start and its stop."""

    def __init__(self, strokes: Floats, text_height: float) -> None:
        self._step = max(text_height / 2, 1)
        joined: list[list[float]] = []
        strokes = strokes[np.argsort(strokes[:, 0])]
        level = np.cumsum(np.diff(strokes[:, 0], prepend=0) > 0.08 * text_height)
        order, last = np.lexsort((strokes[:, 1], level)), None
        for number, stroke in zip(level[order].tolist(), strokes[order].tolist(), strict=True):
            # Many programs draw a rule cell by cell.
            if number == last and stroke[1] < joined[-1][2] + 0.15 * text_height:
                joined[-1][2] = max(joined[-1][2], stroke[2])
            else:
                joined.append(stroke)
            last = number
        found = np.reshape(joined, (-1, 3))
        found = found[found[:, 2] - found[:, 1] > 0.7 * text_height]
        first, final = np.floor(found[:, 1:].T / self._step).astype(np.intp)
        counts = final - first + 1
        owners = np.repeat(np.arange(len(found)), counts)
        strips = np.arange(len(owners)) + (first - np.cumsum(counts) + counts)[owners]
        keys = strips * FAR + found[owners, 0]
        order = np.argsort(keys)
        self._keys = keys[order]
        self._strips = np.append(strips[order], -FAR)
        self._strokes = np.vstack([found[owners[order]], np.zeros(3)])

    def around(self, along: Floats, across: Floats) -> tuple[Border, Border]:
        """The nearest border before each point, and the nearest after it."""
        strips = np.floor(along / self._step)
        after = np.searchsorted(self._keys, strips * FAR + across)

        def nearest(index: Ints, missing: float) -> Border:
            present = (self._strips[index] == strips)[:, None]
            return Border(*np.where(present, self._strokes[index], (missing, 0, 0)).T)

        return nearest(after - 1, -FAR), nearest(after, FAR)
