"""Reading order, and which lines of a page stand beside or below each other."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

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


def reading_order(lines: Sequence[TextLine], slope: float = 0.0) -> tuple[TextLine, ...]:
    """Rows from the top, left to right within a row. `slope` is the page's skew, as dy/dx."""

    def level(line: TextLine) -> float:
        x, y = centre(line.box)
        return y - slope * x

    def thickness(line: TextLine) -> float:
        return max(height(line.box) - abs(slope) * width(line.box), 1)

    rows: list[list[TextLine]] = []
    for line in sorted(lines, key=level):
        if rows and all(
            level(line) - level(other) < 0.6 * min(thickness(line), thickness(other))
            and overlap_x(line.box, other.box) < 0.5 * min(width(line.box), width(other.box))
            for other in rows[-1]
        ):
            rows[-1].append(line)
        else:
            rows.append([line])
    return tuple(
        replace(line, row=number)
        for number, row in enumerate(rows)
        for line in sorted(row, key=lambda line: line.box[0])
    )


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
