"""Finding a table's labels among the picture's lines of text, and mending their spelling."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process

from moce.documents.layout import lines_below
from moce.evidence.geometry import Box, enclose, width
from moce.evidence.records import TextLine
from moce.evidence.values import squash

_ALIKE = 72
_SURE = 0.93


class Printed(NamedTuple):
    text: str
    box: Box
    score: float
    lines: frozenset[TextLine]


def locate(names: Sequence[str], lines: Sequence[TextLine]) -> list[Printed | None]:
    """Where each name is printed. No line serves two names, and the best matches choose first."""
    printed = _readings(lines)
    found: list[Printed | None] = [None] * len(names)
    if not printed or not names:
        return found
    scores = process.cdist(
        [squash(name) for name in names], [squash(p.text) for p in printed], scorer=fuzz.ratio
    )
    taken: set[TextLine] = set()
    pairs = zip(*(scores >= _ALIKE).nonzero(), strict=True)
    for name, place in sorted(pairs, key=lambda p: (-scores[p], -printed[p[1]].box[1])):
        reading = printed[place]
        numeric = not re.search(r"[^\W\d]{4}", names[name])
        same_digits = re.sub(r"\D", "", names[name]) == re.sub(r"\D", "", reading.text)
        if found[name] is None and not taken & reading.lines and (same_digits or not numeric):
            found[name] = reading
            taken |= reading.lines
    return found


def mended(name: str, printed: Printed | None) -> str:
    """OCR spells better than DePlot, but drops spaces, and a legend's dot can read as a letter."""
    if printed is None or printed.score < _SURE or printed.text.endswith(("...", "…")):
        return name
    ours, theirs = squash(name), squash(printed.text)
    fewer_words = len(printed.text.split()) < len(name.split())
    return name if ours in theirs or theirs in ours or fewer_words else printed.text


def part_of(line: TextLine, start: int, end: int) -> Box:
    """Roughly where some characters of a line are. For reasoning about places, never for citing."""
    x0, y0, _, y1 = line.box
    step = width(line.box) / len(line.text)
    return (
        round(x0 + start * step),
        y0,
        max(round(x0 + end * step), round(x0 + start * step) + 1),
        y1,
    )


def _readings(lines: Sequence[TextLine]) -> list[Printed]:
    """Each line, each stack of up to three, and each year in a line that ran together."""
    readings = []
    for line in lines:
        column = [line, *lines_below(lines, line, reach=0.6)[:2]]
        for size in range(1, len(column) + 1):
            stack = column[:size]
            text = " ".join(part.text for part in stack)
            score = min(part.score for part in stack)
            readings.append(Printed(text, enclose(p.box for p in stack), score, frozenset(stack)))
        if re.fullmatch(r"(?:(?:19|20)\d\d\** ?){2,}", line.text):
            for year in re.finditer(r"\d{4}", line.text):
                readings.append(Printed(year[0], part_of(line, *year.span()), 0, frozenset()))
    return readings
