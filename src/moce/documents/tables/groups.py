"""Grouping by the odds that linked things belong together."""

from collections import defaultdict

import numpy as np

from moce.documents.tables.borders import Floats, Ints


def grouped(count: int, links: Ints, odds: Floats) -> Ints:
    """Each thing's group, from 0. Two groups join if the links between them favour it in sum."""
    parents = list(range(count))
    between: defaultdict[int, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for (a, b), value in zip(links.tolist(), odds.tolist(), strict=True):
        between[a][b] = between[b][a] = between[a][b] + value

    def root(thing: int) -> int:
        while parents[thing] != thing:
            parents[thing] = parents[parents[thing]]
            thing = parents[thing]
        return thing

    for pair in links[np.argsort(-odds)[: np.count_nonzero(odds > 0)]].tolist():
        small, large = root(pair[0]), root(pair[1])
        if small == large or between[small][large] <= 0:
            continue
        if len(between[small]) > len(between[large]):
            small, large = large, small
        parents[small] = large
        for other, value in between.pop(small).items():
            del between[other][small]
            if other != large:
                between[large][other] = between[other][large] = between[large][other] + value
    return np.unique([root(thing) for thing in range(count)], return_inverse=True)[1]


def enclosing(boxes: Floats, groups: Ints) -> Floats:
    """The box around each group's boxes."""
    order = np.argsort(groups)
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    corners = (
        np.minimum.reduceat(boxes[order, :2], starts),
        np.maximum.reduceat(boxes[order, 2:], starts),
    )
    return np.hstack(corners)
