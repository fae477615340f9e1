"""What the network is told of a page: each piece, its neighbours, and the links between them."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from moce.documents.forms.pieces import SHAPES, Piece
from moce.evidence.records import TextLine
from moce.evidence.values import PATTERNS

_WINDOW = 64
"""How many pieces away in reading order a neighbour may be."""
_AT_ONCE = 2048
"""Neighbours are sought for so many pieces at a time, to bound the memory."""
_COUNTED = "Aax9:.,-/$ "


class Graph(NamedTuple):
    nodes: Any
    neighbours: Any
    """For each piece, those to its left, to its right, above and below. Itself, if it has none."""
    present: Any
    """Which of those it has."""
    links: Any
    """Pairs of pieces, the one that is read first before the other."""
    edges: Any
    """The measurements of each link."""


def graph_of(lines: Sequence[TextLine], pieces: Sequence[Piece]) -> Graph:
    boxes = np.array([piece.box for piece in pieces], np.float32)
    boxes /= max(float(np.median(boxes[:, 3] - boxes[:, 1])), 1)
    own = np.arange(len(pieces))
    parts = [_neighbours(boxes, own[start : start + _AT_ONCE]) for start in own[::_AT_ONCE]]
    found, flush = (np.concatenate(part) for part in zip(*parts, strict=True))
    neighbours = found[:, :4]
    present = neighbours != own[:, None]
    drops = (boxes[neighbours[:, 3], 1] - boxes[:, 3])[present[:, 3]]
    spacing = np.median(drops.clip(-1, 2).tolist() or [0])
    texts = np.array([_text_features(piece.text, piece.shape) for piece in pieces])
    numbers = np.array([piece.place[0] for piece in pieces])
    styles = _styles(lines, pieces, boxes, texts)

    def relation(a: Any, b: Any) -> Any:
        offsets = _offsets(boxes[a], boxes[b], spacing)
        return np.column_stack([offsets, numbers[a] == numbers[b], abs(styles[a] - styles[b])])

    around = relation(own.repeat(4), neighbours.ravel()) * present.reshape(-1, 1)
    margin, width = boxes[:, 0].min(), boxes[:, 2].max() - boxes[:, 0].min()
    colons = texts[:, len(SHAPES) + SHAPES.index(":")].mean()
    typeset = all(line.score == 1 for line in lines)
    page = [colons, *styles[:, :2].mean(0), spacing, typeset, np.log(width) / 4]
    nodes = [texts, styles, _surroundings(pieces), flush, present, around.reshape(len(own), -1)]
    nodes += [(boxes[:, ::2] - margin) / width, np.tile(page, (len(own), 1))]
    links, ways = _links(found)
    edges = np.column_stack([relation(*links.T), *ways]).astype(np.float32)
    return Graph(np.column_stack(nodes).astype(np.float32), neighbours, present, links, edges)


def _links(found: Any) -> tuple[Any, list[Any]]:
    """To each neighbour, to the next but one and to the end of the row, and which each link is."""
    own, (left, right, above, below) = np.arange(len(found)), found.T[:4]
    last = right
    for _ in range(3):
        last = last[last]
    ends = np.concatenate([*found.T, right[right], below[below], last])
    pairs = np.sort(np.column_stack([np.resize(own, len(ends)), ends]))
    a, b = np.divmod(np.unique(pairs[pairs[:, 0] != pairs[:, 1]] @ [len(own), 1]), len(own))
    ways = [right[a] == b, left[b] == a, below[a] == b, above[b] == a, last[a] == b]
    return np.column_stack([a, b]), [*ways, right[right[a]] == b, below[below[a]] == b]


def _surroundings(pieces: Sequence[Piece]) -> list[list[bool]]:
    """Whether each is at an end of its line, touches a leader or other text, or is repeated."""
    repeats = Counter(piece.text for piece in pieces)
    return [
        [
            not piece.before,
            not piece.after,
            *("_" in side or ".." in side for side in (piece.before, piece.after)),
            piece.after[:1] not in " ",
            repeats[piece.text] > 1,
        ]
        for piece in pieces
    ]


def _neighbours(boxes: Any, own: Any) -> tuple[Any, Any]:
    """For some pieces, the nearest in seven directions, and how many share their edges and rows."""
    span = min(2 * _WINDOW, len(boxes))
    others = (own - _WINDOW).clip(0, len(boxes) - span)[:, None] + np.arange(span)
    x0, y0, x1, y1 = boxes.T[:, own, None]
    left, top, right, bottom = boxes.T[:, others]
    across = np.minimum(x1, right) - np.maximum(x0, left)
    least = np.minimum(y1 - y0, bottom - top)
    down = (top + bottom - y0 - y1) / 2
    stacked = across > np.minimum(0.5 * np.minimum(x1 - x0, right - left), 1.5)
    # A stamp that runs up the margin is beside nothing.
    level = ~stacked & (abs(down) < 0.7 * np.maximum(least, 1)) & (others != own[:, None])
    under, over = ~level & (down > 0.3 * least), ~level & (down < -0.3 * least)
    shift = abs(left - x0).clip(0, 20)

    def nearest(allowed: Any, cost: Any) -> Any:
        best = np.where(allowed, cost, np.inf).argmin(1)
        return np.where(allowed.any(1), others[:, 0] + best, own)

    aside = 6 * abs(down).clip(0.25) - across
    # Left, right, above and below; then above on the right, below on the right, and the closest
    # on the right even if it is off the row.
    found = [
        nearest(level & (left < x0), aside),
        nearest(level & (left > x0), aside),
        nearest(over & (across > 0), 0.03 * shift - down),
        nearest(under & (across > 0), 0.03 * shift + down),
        nearest(over & (across > 0), -0.03 * right.clip(None, x1) - down),
        nearest(under & (down < 5) & (left > x0) & (across <= 0), 4 * down - across),
        nearest(level & (left > x0), 0.2 * abs(down) - across),
    ]
    near = ~level & (abs(down) < 8)
    shared = [((abs(d) < 0.5) & near).sum(1) for d in (left - x0, right - x1)]
    return np.column_stack(found), np.log1p(np.column_stack([*shared, level.sum(1)])) / 2


def _offsets(a: Any, b: Any, spacing: float) -> Any:
    """How one box lies to another, in line heights, with small distances spread out."""
    dx0, dy0, dx1, dy1 = (b - a).T
    gap_x = np.maximum(b[:, 0] - a[:, 2], a[:, 0] - b[:, 2])
    gap_y = np.maximum(b[:, 1] - a[:, 3], a[:, 1] - b[:, 3])
    signed = np.column_stack([dx0, dx1, gap_x, 2 * gap_y, 4 * (gap_y - spacing), dy0 + dy1])
    flush = np.column_stack([dx0, dx1, (dx0 + dx1) / 2, dy0 + dy1])
    return np.column_stack([np.arcsinh(signed) / 2, np.exp(-1.5 * abs(flush))])


def _styles(lines: Sequence[TextLine], pieces: Sequence[Piece], boxes: Any, texts: Any) -> Any:
    """Weight, the shares of capitals and of digits, and the height and width of the type."""
    pitch = (boxes[:, 2] - boxes[:, 0]) / [len(piece.text) for piece in pieces]
    sizes = np.column_stack([boxes[:, 3] - boxes[:, 1], pitch / np.median(pitch)])
    shares = texts[:, [2 * len(SHAPES) + _COUNTED.index(shape) for shape in "A9"]]
    bold = [lines[piece.place[0]].bold for piece in pieces]
    return np.column_stack([bold, shares, np.log(sizes.clip(0.4, 3)) * [2, 1]])


@lru_cache(maxsize=4096)
def _text_features(text: str, shape: str) -> Any:
    features = np.zeros(2 * len(SHAPES) + len(_COUNTED) + 9, np.float32)
    features[SHAPES.index(shape[0])] = features[len(SHAPES) + SHAPES.index(shape[-1])] = 1
    words, figures = shape.count(" ") + 1, "9" in shape and len(text) < 60
    features[2 * len(SHAPES) :] = [
        *(shape.count(one) / len(shape) for one in _COUNTED),
        len(shape) ** 0.5 / 4,
        words**0.5 / 2,
        words == 1,
        shape.count(" a") / words,
        "A." in shape[:2] or " A." in shape,
        "@" in text,
        *(figures and bool(PATTERNS[kind].search(text)) for kind in ("date", "amount", "phone")),
    ]
    return features
