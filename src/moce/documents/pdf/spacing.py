"""Where a chain of glyphs has the ends of its words and lines."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low

from moce.documents.pdf.glyphs import Glyph

Word = list[Glyph]

_COLUMN = 0.9
"""In ems, like all gaps here."""
_GUTTER = 0.7
"""Enough to part two texts, unless one follows the other in the file with a space between."""
_SPACE = 0.2
_LIKELY_SPACE = 0.11
_LOOSE = 0.06
_TOUCHING = 0.02
_WIDEST_TRACKING = 0.85
_LEADER = re.compile(r"[._·…]{4,}")
_SPELT_OUT = re.compile(r"[^\W\d_]{4}|\w[.,/-]\d\d")
"""What a row of separate letters or digits would hardly spell."""


def split_chains(chains: Sequence[list[Glyph]]) -> list[list[Word]]:
    """Lines, each as its words."""
    parts = [part for chain in chains for part in _without_leaders(chain)]
    gaps = [_gaps(part) for part in parts]
    stretches = [list(_stretches(own)) for own in gaps]
    # Letter-spacing is a style, so where a page shows it plainly it explains the like gaps too.
    styles = {
        round(tracking, 2)
        for part, own, found in zip(parts, gaps, stretches, strict=True)
        for start, end, tracking in found
        if _spells(part[start : end + 1], own[start:end], tracking)
    }
    lines = []
    for part, own, found in zip(parts, gaps, stretches, strict=True):
        trackings = [0.0] * len(part)
        for start, end, tracking in found:
            if any(abs(tracking - style) < 0.03 for style in styles):
                trackings[start : end + 1] = [tracking] * (end + 1 - start)
        # A word of one letter has no gaps of its own to tell by.
        for at, (before, after) in enumerate(
            pairwise([math.inf, *own, math.inf]) if styles else ()
        ):
            if min(before, after) > _WIDEST_TRACKING:
                trackings[at] = max(trackings[max(at - 1, 0) : at + 2])
        lines += _split(part, own, trackings)
    return lines


def _without_leaders(chain: list[Glyph]) -> Iterator[list[Glyph]]:
    start = 0
    for leader in _LEADER.finditer("".join([glyph.text[0] for glyph in chain])):
        if leader.start() > start:
            yield chain[start : leader.start()]
        start = leader.end()
    if start < len(chain):
        yield chain[start:]


def _gaps(glyphs: Sequence[Glyph]) -> list[float]:
    return [
        (b.left - a.right) / (a.run.size if a.run is b.run else max(a.run.size, b.run.size))
        for a, b in pairwise(glyphs)
    ]


def _stretches(gaps: Sequence[float]) -> Iterator[tuple[int, int, float]]:
    """The first and last glyph of each stretch whose letters stand apart, and by how much."""
    kinds = "".join(
        ["|" if gap > _WIDEST_TRACKING else "-" if gap > _LOOSE else "." for gap in gaps]
    )
    for cell in re.finditer(r"[^|]+", kinds):
        # Kerning may close a few of the gaps.
        if 5 * cell[0].count(".") < len(cell[0]):
            spans = [cell.span()]
        else:
            spans = [
                (
                    cell.start() + run.start() + (run.start() > 0),
                    cell.start() + run.end() - (run.end() < len(cell[0])),
                )
                for run in re.finditer("-{4,}", cell[0])
            ]
        for start, end in spans:
            yield start, end, median_low(gaps[start:end])


def _spells(glyphs: Sequence[Glyph], gaps: Sequence[float], tracking: float) -> bool:
    joined = [gap < tracking + _LIKELY_SPACE for gap in gaps]
    text = glyphs[0].text + "".join(
        glyph.text if close else f" {glyph.text}"
        for glyph, close in zip(glyphs[1:], joined, strict=True)
    )
    typed = any(glyph.spaced for glyph, close in zip(glyphs[1:], joined, strict=True) if close)
    # No space is as narrow as the least tracking, and typed text would have spaces in its gaps.
    return bool(_SPELT_OUT.search(text)) or (
        not typed and len(glyphs) > 2 and (text.isalpha() or (tracking < _SPACE and text.isalnum()))
    )


def _split(
    glyphs: Sequence[Glyph], gaps: Sequence[float], trackings: Sequence[float]
) -> list[list[Word]]:
    condensed = min(median_low(gaps), 0) if len(gaps) > 3 else 0
    words, spaces, ends = [[glyphs[0]]], [], []
    for at, gap in enumerate(gaps):
        after = glyphs[at + 1]
        if gap - condensed <= _TOUCHING:
            words[-1].append(after)
            continue
        before = glyphs[at]
        tracking = min(trackings[at], trackings[at + 1])
        if gap - (tracking or condensed) > (0.14 if tracking else _least_space(before, after)):
            words.append([])
            spaces.append(gap)
            ends.append(gap > _widest_space(before, after) + 2 * tracking)
        words[-1].append(after)
    if any(ends):
        for at in _justified(words, spaces):
            ends[at] = False
    lines = [[words[0]]]
    for word, end in zip(words[1:], ends, strict=True):
        if end:
            lines.append([])
        lines[-1].append(word)
    return lines


def _least_space(before: Glyph, after: Glyph) -> float:
    if _is_backwards(before, after):
        return _LIKELY_SPACE
    return _TOUCHING if after.spaced else _LIKELY_SPACE if after.apart else _SPACE


def _widest_space(before: Glyph, after: Glyph) -> float:
    if before.run is after.run:
        return _COLUMN
    if before.cut or after.cut:
        return 0
    following = abs(after.run.text.order - before.run.text.order) <= 4
    return _COLUMN if after.spaced and following else _GUTTER


def _justified(words: Sequence[Word], spaces: Sequence[float]) -> Iterator[int]:
    """The spaces that were stretched to fill a line: several alike, between words of prose."""
    start = 0
    for end in range(1, len(spaces) + 1):
        if end == len(spaces) or abs(spaces[end] - spaces[start]) > 0.08:
            own = words[start : end + 1]
            prose = 2 * sum(word[0].text.islower() for word in own) > len(own)
            typed = all(word[0].spaced for word in own[1:])
            if len(own) > 3 and prose and typed and len(set(map(len, own))) > 1:
                yield from range(start, end)
            start = end


def _is_backwards(before: Glyph, after: Glyph) -> bool:
    """PDFium lists right-to-left text in reverse, so that its spaces are on the wrong glyphs."""
    return not 0 < after.number - before.number < 8
