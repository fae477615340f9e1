"""Rows and columns, both called tracks: where to cut a table, and which tracks a cell spans."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from moce.documents.tables.borders import FAR, Floats, Ints


def cuts(
    extents: Floats, tolls: Floats, gaps: Floats, weights: Floats, rules: Floats, enough: float
) -> Floats:
    """The places that part the most neighbours while running through the fewest cells.

    `extents` has each cell's start and stop, and `gaps` those of the space between neighbours.
    To leave a gap uncut costs its weight, to cross a cell costs one, and to cut right after a cell
    costs its toll. The `rules` by cells pay for a cut, as does a free space wider than `enough`.
    """
    order = np.argsort(extents.T.ravel(), kind="stable")
    edges, opens = extents.T.ravel()[order], order < len(extents)
    spaces = np.flatnonzero(~opens[:-1] & opens[1:])
    crossed = np.cumsum(np.where(opens, 1, -1))[spaces]
    wide, places = np.diff(edges)[spaces], (edges[spaces] + edges[spaces + 1]) / 2
    ruled = np.diff(np.searchsorted(np.sort(rules), [edges[spaces], edges[spaces + 1]]), axis=0)[0]
    costs = crossed + 0.5 + tolls[order[spaces] - len(extents)] - 0.2 * wide / wide.max(initial=1)
    costs -= np.maximum(ruled.clip(max=3), (wide > enough) & (crossed == 0))
    # Places count from one here, between the table's two edges.
    before, after = np.searchsorted(places, gaps[:, 0]), np.searchsorted(places, gaps[:, 1]) + 1
    order = np.argsort(after)
    bounds = np.searchsorted(after[order], np.arange(len(places) + 3))
    totals, came_from = np.zeros(len(places) + 2), [0]
    for place, cost in enumerate([*costs, 0], 1):
        passed = order[bounds[place] : bounds[place + 1]]
        missed = np.bincount(before[passed].clip(max=place - 1), weights[passed], place)
        totals[:place] += np.cumsum(missed[::-1])[::-1]
        came_from.append(int(totals[:place].argmin()))
        totals[place] = totals[came_from[-1]] + cost
    chosen = [came_from[-1]]
    while chosen[-1]:
        chosen.append(came_from[chosen[-1]])
    return np.array([places[place - 1] for place in chosen[-2::-1]])


@dataclass
class Slots:
    """Cells laid into tracks. Axis 0 is across, so its tracks are the columns."""

    boxes: Floats
    spans: Ints
    """By cell and axis, the first track and the one after the last."""
    owners: Ints
    """By column and row, the cell that is there, or -1."""
    tracks: list[Floats]
    """By axis and track, where the text of its own cells starts and stops."""

    def area(self, cell: int, axis: int, span: tuple[int, int]) -> Ints:
        across = slice(*self.spans[cell, 1 - axis])
        return self.owners[(slice(*span), across)[:: 1 - 2 * axis]]

    def room(self, cell: int, axis: int) -> tuple[int, int]:
        """A cell's span with the blank tracks on both sides of it."""
        first, stop = self.spans[cell, axis].tolist()
        while first and self.area(cell, axis, (first - 1, first)).max() < 0:
            first -= 1
        while stop < len(self.tracks[axis]) and self.area(cell, axis, (stop, stop + 1)).max() < 0:
            stop += 1
        return first, stop

    def widen(self, cell: int, axis: int, span: tuple[int, int]) -> bool:
        """Whether the cell could take that span, which must hold its own and no other cell."""
        first, stop = self.spans[cell, axis]
        area = self.area(cell, axis, span)
        if span[0] > first or span[1] < stop or ((area >= 0) & (area != cell)).any():
            return False
        area[:], self.spans[cell, axis] = cell, span
        return True

    def between(self, axis: int, start: float, stop: float) -> tuple[int, int]:
        """The tracks whose middles lie between two places."""
        first, last = np.searchsorted(self.tracks[axis].mean(1), (start, stop)).tolist()
        return first, last

    def beside_blanks(self, axis: int) -> list[int]:
        a, b = (np.moveaxis(self.owners, axis, 0)[part] for part in (slice(-1), slice(1, None)))
        return list(np.unique(np.maximum(a, b)[(a < 0) != (b < 0)]).tolist())


def lay(boxes: Floats, cores: Floats, places: list[Floats]) -> tuple[Slots, Ints]:
    """The slots, and for each cell the one that it is part of: itself unless its slot was taken.

    A cell's core is the part of its box that must lie within its tracks.
    """
    spans = np.stack(
        [np.add(np.searchsorted(places[a], cores[:, a::2]), (0, 1)) for a in (0, 1)], 1
    )
    owners, hosts = np.full([len(one) + 1 for one in places], -1), np.arange(len(boxes))
    for cell in np.argsort(np.diff(spans).prod(1).ravel(), kind="stable").tolist():
        (left, right), (top, bottom) = spans[cell].tolist()
        area = owners[left:right, top:bottom]
        if area.max() < 0:
            area[:] = cell
        elif area.min() < 0:
            x, y = np.add(np.argwhere(area < 0)[0], (left, top))
            owners[x, y], spans[cell] = cell, ((x, x + 1), (y, y + 1))
        else:
            hosts[cell] = area[0, 0]
    tracks = []
    for axis, inner in enumerate(places):
        bounds = [boxes[:, axis].min(), *inner, boxes[:, axis + 2].max()]
        found = np.array(list(pairwise(bounds)))
        alone = np.diff(spans[:, axis]).ravel() == 1
        own = spans[alone, axis, 0]
        found[own] = FAR, -FAR
        np.minimum.at(found[:, 0], own, boxes[alone, axis])
        np.maximum.at(found[:, 1], own, boxes[alone, axis + 2])
        tracks.append(found)
    return Slots(boxes, spans, owners, tracks), hosts
