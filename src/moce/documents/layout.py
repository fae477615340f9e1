"""Reading order, and which lines of a page stand beside or below each other."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate
from statistics import median

from moce.evidence.geometry import (
    Box,
    area,
    centre,
    enclose,
    height,
    overlap_x,
    overlap_y,
    shared_area,
    width,
)
from moce.evidence.records import TextLine

Place = tuple[int, int, int]
"""A line's number, and a start and an end within it."""

COLUMN_REACH = 1.8
"""The widest gap within a block or a column, in line heights."""

_NEARBY = 24
"""How many lines away in reading order a line's neighbour to the right may be."""


@dataclass(frozen=True)
class Passage:
    """Text, and the parts of lines that print it."""

    text: str
    places: tuple[Place, ...]
    starts: tuple[int, ...] = field(repr=False)
    """Where in the text each place starts."""

    def within(self, start: int, end: int) -> tuple[Place, ...]:
        """The places that print `text[start:end]`."""
        return tuple(
            (number, first + max(start - at, 0), min(first + end - at, last))
            for (number, first, last), at in zip(self.places, self.starts, strict=True)
            if max(at, start) < min(end, at + last - first)
        )


def passage(lines: Sequence[TextLine], places: Sequence[Place], between: str = " ") -> Passage:
    texts = [lines[number].text[start:end] for number, start, end in places]
    starts = [0, *accumulate(len(text) + len(between) for text in texts)][:-1]
    return Passage(between.join(texts), tuple(places), tuple(starts))


def reading_order(lines: Sequence[TextLine], slope: float = 0.0) -> tuple[TextLine, ...]:
    """Rows from the top, left to right within a row. `slope` is the page's skew, as dy/dx."""

    def level(line: TextLine) -> float:
        x, y = centre(line.box)
        return y - slope * x

    def thickness(line: TextLine) -> float:
        return max(height(line.box) - abs(slope) * width(line.box), 1)

    rows: list[list[TextLine]] = []
    top = end = -math.inf
    for line in sorted(lines, key=level):
        y, reach, row = level(line), 0.6 * thickness(line), rows[-1] if rows else []
        # No line of a row lies within another, so only a line's neighbours can be in its way.
        at = bisect(row, line.box[0], key=lambda other: other.box[0])
        fits = y < end and y - top < reach
        if fits and all(
            overlap_x(line.box, other.box) < 0.5 * min(width(line.box), width(other.box))
            for other in row[max(at - 1, 0) : at + 1]
        ):
            row.insert(at, line)
            end = min(end, y + reach)
        else:
            rows.append([line])
            top, end = y, y + reach
    return tuple(replace(line, row=number) for number, row in enumerate(rows) for line in row)


def transcript(lines: Sequence[TextLine]) -> list[str]:
    """The text of each row."""
    rows: dict[int, list[str]] = {}
    for line in lines:
        rows.setdefault(line.row, []).append(line.text)
    return [" ".join(row) for row in rows.values()]


def within(lines: Sequence[TextLine], box: Box) -> list[TextLine]:
    return [line for line in lines if 2 * shared_area(line.box, box) > area(line.box)]


def printed_over(lines: Sequence[TextLine], line: TextLine) -> bool:
    """Whether other text of about its size is in the same place. A watermark is far larger."""
    return any(
        overlap_y(line.box, other.box) > 0.6 * max(height(line.box), height(other.box))
        and overlap_x(line.box, other.box) > 0.6 * min(width(line.box), width(other.box))
        and other.text != line.text
        for other in lines
    )


def lines_beside(lines: Sequence[TextLine], line: TextLine) -> list[TextLine]:
    """Those to the right of a line, nearest first. Typed entries often sit a little off the row."""

    def level(other: TextLine) -> bool:
        least = min(height(line.box), height(other.box))
        return other.row == line.row or overlap_y(line.box, other.box) > 0.4 * least

    right = [
        other
        for other in lines
        if other is not line
        and level(other)
        and other.box[0] > line.box[2] - 1.5 * height(line.box)
    ]
    kept: list[TextLine] = []
    for other in sorted(right, key=lambda o: (o.row != line.row, -overlap_y(line.box, o.box))):
        if all(
            overlap_x(other.box, k.box) < 0.5 * min(width(other.box), width(k.box)) for k in kept
        ):
            kept.append(other)
    return sorted(kept, key=lambda other: other.box[0])


def lines_below(lines: Sequence[TextLine], line: TextLine, reach: float = 1.3) -> list[TextLine]:
    """The column of lines under a line, until a gap of more than `reach` line heights."""
    column: list[TextLine] = []
    last = line
    for other in lines:
        if other.row > last.row and overlap_x(last.box, other.box) > 0:
            if -overlap_y(last.box, other.box) > reach * min(height(last.box), height(other.box)):
                break
            column.append(last := other)
    return column


def line_above(lines: Sequence[TextLine], line: TextLine) -> TextLine | None:
    for other in reversed(lines):
        if other.row < line.row and overlap_x(line.box, other.box) > 0:
            return other if -overlap_y(line.box, other.box) < height(line.box) else None
    return None


def aligned(a: TextLine, b: TextLine) -> bool:
    """Whether two lines share a left edge, a right edge or a centre."""
    slack = min(height(a.box), height(b.box))
    offsets = (a.box[0] - b.box[0], a.box[2] - b.box[2], centre(a.box)[0] - centre(b.box)[0])
    return min(map(abs, offsets)) <= slack


class Neighbours:
    """The nearest line on each side of every line, all by their numbers in reading order."""

    def __init__(self, lines: Sequence[TextLine]) -> None:
        self.lines = lines
        numbers = range(len(lines))
        self.left = [n - 1 if n and lines[n - 1].row == lines[n].row else None for n in numbers]
        self.above = self._last_met(numbers)
        self.below = self._last_met(numbers[::-1])
        gaps = [gap for n in numbers if (gap := self.gap(n, self.below[n])) < 3]
        self.spacing = max(median(gaps or [0]), 0)
        """The page's usual gap between a line and the next, in line heights."""
        self.exact = all(line.score == 1 for line in lines)
        """Whether heights are those of the type. In OCR they vary with a line's letters."""

    def _last_met(self, order: range) -> list[int | None]:
        """For each line, the latest line before it in `order` that shares a pixel column."""
        # The process that reads PDFs imports this module, and has to start fast.
        import numpy as np

        latest = np.full(max((line.box[2] for line in self.lines), default=0), -1)
        found: list[int | None] = [None] * len(order)
        row_start = 0
        for turn, number in enumerate(order):
            x0, _, x1, _ = self.lines[number].box
            if self.lines[order[row_start]].row != self.lines[number].row:
                row_start = turn
            met = latest[max(x0, 0) : x1]
            if (last := int(met[met < row_start].max(initial=-1))) >= 0:
                found[number] = order[last]
            met[:] = turn
        return found

    def right(self, number: int) -> int | None:
        start = max(number - _NEARBY, 0)
        nearby = self.lines[start : number + _NEARBY]
        beside = lines_beside(nearby, self.lines[number])
        return start + nearby.index(beside[0]) if beside else None

    def gap(self, upper: int | None, lower: int | None) -> float:
        """From one line down to another, in line heights. It is endless if either is missing."""
        if upper is None or lower is None:
            return float("inf")
        a, b = self.lines[upper].box, self.lines[lower].box
        return -overlap_y(a, b) / max(min(height(a), height(b)), 1)

    def across(self, left: int, right: int) -> float:
        """The gap from one line to another on its right, in line heights."""
        a, b = self.lines[left].box, self.lines[right].box
        return -overlap_x(a, b) / max(height(a), 1)

    def column(self, number: int, most: int, reach: float = COLUMN_REACH) -> list[int]:
        """The lines that follow a line downwards without a gap, up to `most` of them."""
        found = [number]
        while (below := self.below[found[-1]]) is not None and len(found) <= most:
            if self.gap(found[-1], below) > reach:
                break
            found.append(below)
        return found[1:]

    def opens_block(self, number: int) -> bool:
        """Whether a line is clearly nearer to the one under it than to the one over it."""
        under = self.gap(number, self.below[number])
        return under <= COLUMN_REACH and self.gap(self.above[number], number) > under + 0.5

    def whole(self, number: int) -> Place:
        return number, 0, len(self.lines[number].text)

    def text(self, place: Place) -> str:
        return self.lines[place[0]].text[place[1] : place[2]]


_WORDS = 7


@lru_cache(maxsize=8)
def paragraphs(lines: tuple[TextLine, ...]) -> list[list[int]]:
    """Each as the numbers of its lines."""
    return [block for block in _blocks(lines) if any(_runs(lines[n].text) for n in block)]


def prose_lines(lines: tuple[TextLine, ...]) -> set[int]:
    return {number for block in paragraphs(lines) for number in block}


def _runs(text: str) -> bool:
    words = text.split()
    return len(words) >= _WORDS and 2 * sum(map(str.islower, words)) > len(words)


def _blocks(lines: Sequence[TextLine]) -> list[list[int]]:
    """Lines that run on into each other, within each column of a page."""
    found: list[list[int]] = []
    recent: list[list[int]] = []
    for number, line in enumerate(lines):
        recent = [one for one in recent[-20:] if lines[one[-1]].row >= line.row - 3]
        for numbers in reversed(recent):
            last = lines[numbers[-1]]
            row = enclose(lines[n].box for n in numbers[-4:] if lines[n].row == last.row)
            tall = min(height(last.box), height(line.box))
            beside = last.row == line.row and -overlap_x(row, line.box) < 1.2 * tall
            if beside or (overlap_x(row, line.box) > 0 and -overlap_y(row, line.box) < 0.7 * tall):
                numbers.append(number)
                break
        else:
            found.append([number])
            recent.append(found[-1])
    return found
