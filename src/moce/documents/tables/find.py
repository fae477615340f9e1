"""Where a page's tables are, and what stands by them."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from moce.documents.tables.borders import FAR, Floats, Ints
from moce.documents.tables.cells import SURE, grid_of, region_of
from moce.documents.tables.graph import Graph, graph_of
from moce.documents.tables.groups import enclosing, grouped
from moce.documents.tables.network import Odds, judge
from moce.documents.tables.pieces import Layout, layout_of
from moce.evidence.page import Grid, Page

_TITLE_LINES = 3
_SENTENCE_END = re.compile(r"(?<=\w{3}[.!?]) (?=[^\W\d_a-z])")
_BRACKETED = re.compile(r"[(\[].*[)\]]:?")


def find_grids(page: Page) -> list[Grid]:
    """A page's tables in reading order. `complete` speaks of this page, not of those around it."""
    return [grid for grid in find_parts(page) if stands_alone(grid)]


def stands_alone(grid: Grid) -> bool:
    return min(grid.shape) > 1 and len(grid.cells) > 3


def find_parts(page: Page) -> list[Grid]:
    """The tables, and the lone rows that may belong to a table on another page."""
    if (layout := layout_of(page)) is None:
        return []
    graph = graph_of(layout)
    odds = judge(graph)
    tables, grids = _tables(layout, graph, odds), []
    for number in range(tables.max() + 1):
        inside = tables == number
        grid = grid_of(region_of(layout, graph, odds, np.flatnonzero(inside)))
        ends = inside[graph.links]
        leaving = odds.same_table[ends[:, 0] != ends[:, 1]]
        sound = grid.sound and odds.in_table[inside].min() >= SURE
        low, high = layout.boxes[inside, :2].min(0), layout.boxes[inside, 2:].max(0)
        reach = 0, 2 * layout.text_height
        around = ((layout.centres > low - reach) & (layout.centres < high + reach)).all(1)
        left_out = odds.in_table[around & (tables < 0)]
        complete = np.append(leaving, left_out).max(initial=-SURE) <= -SURE
        title, note = _captions(layout, graph, tables, inside)
        grids.append(
            replace(grid, title=title, note=note, sound=bool(sound), complete=bool(complete))
        )
    return grids


def _tables(layout: Layout, graph: Graph, odds: Odds) -> Ints:
    """Each piece's table in reading order, or -1. A table has all that lies within its bounds."""
    inside = odds.in_table > 0
    linked = inside[graph.links].all(1)
    near = _nearest_below(layout, graph, np.flatnonzero(inside))
    links = np.vstack([graph.links[linked], near])
    # These count only where the network says nothing.
    slight = 1e-3 / (1 + np.abs(np.diff(layout.centres[near, 0]).ravel()))
    groups = grouped(len(inside), links, np.append(odds.same_table[linked], slight))
    bounds, sizes = enclosing(layout.boxes, groups), np.bincount(groups)
    tables, centres = np.full(len(inside), -1), layout.centres
    found: list[Floats] = []
    for group in np.argsort(-sizes)[: np.count_nonzero(sizes > 1)]:
        free, box = tables < 0, bounds[group]
        if 2 * free[groups == group].sum() > sizes[group]:
            tables[free & ((centres >= box[:2]) & (centres <= box[2:])).all(1)] = len(found)
            found.append(box)
    order = _reading_order(np.reshape(found, (-1, 4)))
    return np.append(np.argsort(order), -1).take(tables)


def _nearest_below(layout: Layout, graph: Graph, pieces: Ints) -> Ints:
    """Pairs on successive levels. A heading may stand over a gap, and so have no neighbour."""
    keys = graph.bands[pieces] * FAR + layout.centres[pieces, 0]
    pieces, keys = pieces[np.argsort(keys)], np.sort(keys)
    after = np.searchsorted(keys, keys + FAR)
    a, b = np.tile(pieces, 2), pieces.take(np.append(after - 1, after), mode="clip")
    close = layout.boxes[b, 1] - layout.boxes[a, 3] < 1.6 * layout.text_height
    return np.column_stack([a, b]).compress(close & (graph.bands[b] == graph.bands[a] + 1), 0)


def _reading_order(boxes: Floats) -> Ints:
    """Downwards, but from the left among boxes that stand side by side."""
    order = np.argsort(boxes[:, 1])
    lowest = np.maximum.accumulate(boxes[order, 3])
    levels = np.cumsum(boxes[order, 1] > np.append(0, lowest)[:-1])
    left = boxes[order, 0]
    beside = ((boxes[order, 2] < left[:, None]) & (levels == levels[:, None])).any(1)
    return order[np.lexsort((boxes[order, 1], left * beside, levels))]


def _captions(layout: Layout, graph: Graph, tables: Ints, inside: Ints) -> tuple[str, str]:
    """The title, which is the last sentence of a paragraph if need be, and the note."""
    above = list(_lines_from(layout, graph, tables, inside, -1))
    notes = [text for text in above[:2] if _BRACKETED.fullmatch(text)]
    lines = [text for text in reversed(above) if text not in notes]
    title = " ".join(lines)
    if len(lines) > _TITLE_LINES:
        *earlier, last = _SENTENCE_END.split(title)
        title = last if earlier or len(title) > 40 * len(lines) else ""
    below = list(_lines_from(layout, graph, tables, inside, 1))
    if 0 < len(below) <= _TITLE_LINES and re.match(r"\(\D{3}|\w+ ?:", below[0]):
        notes += below
    return title, " ".join(notes)


def _lines_from(
    layout: Layout, graph: Graph, tables: Ints, inside: Ints, way: int
) -> Iterator[str]:
    """The lines of the block of text just above or below a table, going away from it."""
    boxes, tall = layout.boxes, layout.text_height
    near, far = (boxes[:, 1], boxes[:, 3]) if way > 0 else (-boxes[:, 3], -boxes[:, 1])
    edge, reach = far[inside].max(), 2.5 if way < 0 else 1.2
    beside = (boxes[:, 0] < boxes[inside, 2].max()) & (
        boxes[:, 2] > boxes[inside, 0].min() - 4 * tall
    )
    beyond = beside & ~inside & (near > edge - tall / 2)
    for band in np.unique(graph.bands[beyond])[::way][: 3 * _TITLE_LINES]:
        members = np.flatnonzero(beyond & (graph.bands == band))
        if near[members].min() > edge + reach * tall or tables[members].max() >= 0:
            return
        members = members[np.argsort(boxes[members, 0])]
        text = " ".join(layout.pieces[at].text for at in members)
        gaps = boxes[members[1:], 0] - boxes[members[:-1], 2]
        if gaps.max(initial=0) > 5 * tall and not text.endswith(")"):
            # Blocks side by side, such as an invoice's addresses.
            return
        yield text
        edge, reach = far[members].max(), 2 if _BRACKETED.fullmatch(text) else 0.6
