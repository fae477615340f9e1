"""Reading order, and which lines of a page stand beside or below each other."""

from collections.abc import Sequence
from dataclasses import replace

from moce.evidence.geometry import centre, height, overlap_x, width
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
