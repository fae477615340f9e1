"""A page's lines, straightened and cut wherever a cell might end."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from moce.documents.tables.borders import Borders, Floats, Ints
from moce.evidence.geometry import Box, height, width
from moce.evidence.page import Page
from moce.evidence.records import TextLine

_NUMBER = re.compile(r"\W*\d[\d\W]*\w?")
_WIDE = 0.36
"""In line heights. Only a typewriter's spaces, and those of justified text, are wider."""


class Piece(NamedTuple):
    text: str
    box: Box
    line: TextLine
    start: int
    """The number of the line's words before it."""


@dataclass(frozen=True)
class Layout:
    """Pieces and borders as they would lie on a page without skew.

    Axis 0 is x and axis 1 is y. `rules[axis]` and `shades[axis]` are met when going along it.
    """

    page: Page
    pieces: list[Piece]
    boxes: Floats
    rules: tuple[Borders, Borders]
    shades: tuple[Borders, Borders]
    text_height: float
    scanned: bool

    @property
    def centres(self) -> Floats:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def heights(self) -> Floats:
        return self.boxes[:, 3] - self.boxes[:, 1]


def layout_of(page: Page) -> Layout | None:
    """`None` for a page without text."""
    lines = [line for line in page.lines if line.text.strip()]
    if not lines:
        return None
    scanned = any(line.score < 1 for line in lines)
    boxes = np.array([line.box for line in lines], float)
    usual = max(float(np.median(boxes[:, 3] - boxes[:, 1])), 1)
    slope = _slope(boxes, usual) if scanned else 0.0
    rules = _straight(np.reshape(page.rules, (-1, 4)).astype(float), slope)
    upright = rules[:, 3] - rules[:, 1] > rules[:, 2] - rules[:, 0]
    fills = np.reshape(page.fills, (-1, 4)).astype(float)

    def strokes(thin: Floats, axis: int) -> Borders:
        middle = (thin[:, axis] + thin[:, axis + 2]) / 2
        return Borders(np.column_stack([middle, thin[:, 1 - axis], thin[:, 3 - axis]]), usual)

    def edges(axis: int) -> Borders:
        sides = [fills[:, [side, 1 - axis, 3 - axis]] for side in (axis, axis + 2)]
        return Borders(np.vstack(sides), usual)

    borders = strokes(rules[upright], 0), strokes(rules[~upright], 1)
    pieces = _cut(lines, borders[0], slope, scanned)
    boxes = _straight(np.array([piece.box for piece in pieces], float), slope)
    lean = np.array([min(abs(slope) * width(p.line.box), height(p.box) / 2) for p in pieces])
    boxes[:, 1] += lean / 2
    boxes[:, 3] = np.maximum(boxes[:, 3] - lean / 2, boxes[:, 1] + 1)
    return Layout(page, pieces, boxes, borders, (edges(0), edges(1)), usual, scanned)


def previous(places: Floats, starts: Floats, stops: Floats, step: float) -> Ints:
    """For each interval, the nearest at a lower place that overlaps it, or -1."""
    order = np.argsort(places, kind="stable")
    firsts = ((starts[order] - starts.min()) / step).astype(int)
    lasts = np.maximum(((stops[order] - starts.min()) / step).astype(int), firsts + 1)
    latest, found = [-1] * int(lasts.max()), []
    for rank, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True)):
        found.append(max(latest[first:last]))
        latest[first:last] = [rank] * (last - first)
    result = np.empty_like(order)
    result[order] = np.append(order, -1)[found]
    return result


def _slope(boxes: Floats, usual: float) -> float:
    """The skew at which the most lines are level with others."""
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2

    def agreement(slope: float) -> float:
        levels = (y - slope * x) * 12 / usual
        counts = np.bincount(np.rint(levels - levels.min()).astype(int))
        return float(np.square(np.convolve(counts, (1, 2, 3, 2, 1))).sum() * (1 - abs(slope)))

    return float(max(np.linspace(-0.04, 0.04, 81), key=agreement))


def _straight(boxes: Floats, slope: float) -> Floats:
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
    return np.asarray(boxes + slope * np.column_stack([y, -x, y, -x]))


def word_edges(line: TextLine) -> list[tuple[int, int]]:
    if len(line.words) == len(line.text.split()):
        return list(line.words)
    words = re.finditer(r"\S+", line.text)
    left, letter = line.box[0], width(line.box) / len(line.text)
    return [(round(left + m.start() * letter), round(left + m.end() * letter)) for m in words]


def _cut(lines: list[TextLine], upright: Borders, slope: float, scanned: bool) -> list[Piece]:
    edges = [word_edges(line) for line in lines]
    gaps = np.array(
        [
            (*a, *b, line.box[1], line.box[3])
            for line, words in zip(lines, edges, strict=True)
            for a, b in pairwise(words)
        ],
        float,
    ).reshape(-1, 6)
    level, tall = (gaps[:, 4] + gaps[:, 5]) / 2, np.maximum(gaps[:, 5] - gaps[:, 4], 1)
    spaces = (gaps[:, 2] - gaps[:, 1]) / tall
    usual = min(float(np.quantile(spaces, 0.4)), 0.55) if len(spaces) > 20 else 0
    before, after = (
        np.where(spaces > 0.1, (gaps[:, 0] + 3 * gaps[:, 1]) / 4, gaps[:, 1] - tall / 3),
        gaps[:, 2] + tall / 4,
    )
    ruled = upright.around(level - slope * before, before + slope * level)[1].at
    sure = (ruled < after + slope * level) | (spaces > max(_WIDE, 1.3 * usual))
    # Where all spaces are wide or are guesses, a column of numbers may be one space away.
    cuts = zip(sure.tolist(), (scanned | (spaces > _WIDE)).tolist(), strict=True)
    pieces = []
    for line, words in zip(lines, edges, strict=True):
        texts = line.text.split()
        starts = [
            at
            for at, (cut, loose) in zip(range(1, len(texts)), cuts, strict=False)
            if cut or (any if loose else all)(map(_NUMBER.fullmatch, texts[at - 1 : at + 1]))
        ]
        if not starts or words != sorted(words):
            pieces.append(Piece(" ".join(texts), line.box, line, 0))
            continue
        for start, stop in pairwise([0, *starts, len(texts)]):
            left = words[start][0]
            box = left, line.box[1], max(words[stop - 1][1], left + 1), line.box[3]
            pieces.append(Piece(" ".join(texts[start:stop]), box, line, start))
    return pieces
