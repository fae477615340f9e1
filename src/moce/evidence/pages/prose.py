"""A page's running text, as opposed to its keys, entries and labels."""

from collections.abc import Sequence
from functools import lru_cache

from moce.evidence.geometry import enclose, height, overlap_x, overlap_y
from moce.evidence.records import TextLine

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
