"""The page numbers that a document prints in its margins."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

_NUMBER = re.compile(
    r"(?<![\w.,:])(?<!\d[/-])(?:\d{1,4}|[ivxl]{1,7}|[IVXL]{1,7})(?!\w|[.,:-]\d|/\d+/)"
)
_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx")
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = [tens + units for tens in _TENS for units in _UNITS]
_MOST_SKIPPED = 2
"""Pages in a row that may lack their number, as plates and the openings of chapters do."""
_FEWEST = 3

_Series = tuple[str, int]
"""How its numbers are written, and what they add to a page's index."""


def printed_labels(margins: Sequence[Sequence[str]]) -> list[str | None]:
    """From the rows of text in each page's margins: numbers that rise by one with each page."""
    seen = defaultdict[_Series, dict[int, int]](dict)
    for index, rows in enumerate(margins):
        for row in rows:
            for style, number in _numbers(row):
                pages = seen[style, number - index]
                pages[index] = min(len(row), pages.get(index, len(row)))
    runs = [
        (-len(run), sum(pages[index] for index in run), abs(series[1]), series, run)
        for series, pages in seen.items()
        for run in _runs(list(pages))
        # A short run counts only if it could be the start of the numbering.
        if len(run) >= _FEWEST or (len(run) == 2 and -_FEWEST < series[1] <= 1)
    ]
    labels: list[str | None] = [None] * len(margins)
    for *_, (style, offset), run in sorted(runs):
        if 2 * sum(labels[index] is None for index in run) > len(run):
            for index in range(run[0], run[-1] + 1):
                labels[index] = labels[index] or _written(style, index + offset)
    return labels


def _numbers(row: str) -> Iterator[tuple[str, int]]:
    for text in _NUMBER.findall(row):
        if text.isdigit():
            yield "1", int(text)
        elif text.lower() in _ROMAN:
            yield "i" if text.islower() else "I", _ROMAN.index(text.lower())


def _runs(indices: Sequence[int]) -> list[list[int]]:
    runs = [[indices[0]]]
    for before, index in pairwise(indices):
        if index - before > _MOST_SKIPPED + 1:
            runs.append([])
        runs[-1].append(index)
    return runs


def _written(style: str, number: int) -> str:
    if style == "1":
        return str(number)
    return _ROMAN[number] if style == "i" else _ROMAN[number].upper()
