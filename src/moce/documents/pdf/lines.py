"""Words as lines like OCR's, without footnote marks, and apart from watermarks."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from moce.documents.pdf.bidi import RIGHT_TO_LEFT, logical_order
from moce.documents.pdf.chains import chains
from moce.documents.pdf.glyphs import Glyph, in_picture
from moce.documents.pdf.naming import UNNAMED
from moce.documents.pdf.rectangles import Index, Rect, sides
from moce.documents.pdf.spacing import Word, split_chains
from moce.evidence.geometry import clip
from moce.evidence.records import TextLine

_ASCENT, _DESCENT = 0.93, 0.22
"""In ems. What fonts say of themselves differs too much for their lines to be compared."""
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺⁽⁾"
_SUPERSCRIPT = re.compile(f"[{_SUPERSCRIPTS}]")
_PLAIN = "0123456789-+()"
_RAISE = str.maketrans(_PLAIN + "\N{MINUS SIGN}", _SUPERSCRIPTS + "⁻")
_LOWER = str.maketrans(_SUPERSCRIPTS, _PLAIN)
_NOTE = re.compile(
    r"(?:[(\[]?(?:\d{1,3}|[a-zA-Z]|[*†‡§¶#]+)[)\]]?[,\u2013-]?)(?:(?<=\W)[(\[]?(?:\d{1,3}|[a-z])[)\]]?,?)*"
)
_POWER = re.compile(
    r"(?:(?<![^\W\d])(?:[a-zµ]?m|ft|in|yd|mi|[a-zA-Z])\^[-\u2212]?[1-4]|(?<![\d.,])10\^[-\u2212+]\d+|[x\u00d7·*]10\^\d+)$"
)
_ORDINAL = re.compile(r"(?:(?<![\d.,])\d\d?\.?\^[eoª]|\b[Nn]\^o)$")
_CENTS = re.compile(r"[$€£]\d+\^\d\d$")
_LOST_LETTER = re.compile(rf"\w{UNNAMED}|{UNNAMED}\w")
_ACCENT = "[\xa8\xaf\xb8\u02c6\u02c7\u02d8-\u02dd]"
_LOOSE_ACCENT = re.compile(rf"[^\W\d]{_ACCENT}|{_ACCENT}[^\W\d]|[^\W\d]\xb4(?!\w)")
_PALE = 0.55


class Lines(NamedTuple):
    body: list[TextLine]
    watermarks: list[TextLine]
    lost: int
    """How many were left out because a letter or a sign in them is unknown."""


def read_lines(glyphs: Sequence[Glyph], rules: Sequence[Rect], size: tuple[int, int]) -> Lines:
    uprights = Index((rule, rule) for rule in rules if sides(rule)[1] > 2 * sides(rule)[0])
    found = [part for words in split_chains(chains(glyphs)) for part in _cells(words, uprights)]
    marks = _watermarks(found)
    unnamed = UNNAMED in _text(glyphs)
    body, watermarks, lost = list[TextLine](), list[TextLine](), 0
    for number, words in enumerate(found):
        if unnamed and any(_LOST_LETTER.search(_text(word)) for word in words):
            lost += 1
        elif line := _line(words, size):
            (watermarks if number in marks else body).append(line)
    return Lines(body, watermarks, lost)


def _text(glyphs: Sequence[Glyph]) -> str:
    return "".join([glyph.text for glyph in glyphs])


def _cells(words: list[Word], uprights: Index[Rect]) -> Iterator[list[Word]]:
    """A line ends at a rule that passes between two of its words."""
    start = 0
    for at, (before, after) in enumerate(pairwise(words) if uprights else (), 1):
        last, size = before[-1], before[-1].run.size
        gap = last.right, last.base - 0.7 * size, after[0].left, last.base
        if not last.run.angle and any(
            rule[1] < gap[1] and rule[3] > gap[3] for rule in uprights.meeting(gap)
        ):
            yield words[start:at]
            start = at
    yield words[start:]


def _watermarks(lines: Sequence[list[Word]]) -> set[int]:
    """The numbers of the lines that lie behind or across the text, and are no part of it."""
    if not lines:
        return set()
    runs = [words[0][0].run for words in lines]
    usual = median(run.size for run in runs)
    suspects = [
        number
        for number, run in enumerate(runs)
        if run.size > 1.8 * usual or run.lightness > _PALE or run.angle % 90
    ]
    if not suspects:
        return set()
    index = Index((_rect(words, 0.6, 0), number) for number, words in enumerate(lines))
    found = set()
    for number in suspects:
        run = runs[number]
        pale, large, slanted = (
            run.lightness > _PALE,
            run.size > 1.8 * usual,
            5 < run.angle % 90 < 85,
        )
        crossed = {
            other
            for word in lines[number]
            for glyph in word
            for other in index.meeting(glyph.core)
            if other != number
            and not runs[other].angle % 90
            and (run.size > 1.5 * runs[other].size or run.lightness > runs[other].lightness + 0.3)
        }
        if pale + large + slanted + min(len(crossed), 2) >= 3 or (crossed and pale and large):
            found.add(number)
    # A tiled watermark crosses text in some places only.
    styles = {(runs[n].font_key, runs[n].size, runs[n].angle, runs[n].lightness) for n in found}
    return {
        n
        for n in suspects
        if (runs[n].font_key, runs[n].size, runs[n].angle, runs[n].lightness) in styles
    }


def _rect(words: Sequence[Word], ascent: float, descent: float) -> Rect:
    ends = [word[0] for word in words] + [words[-1][-1]]
    ends = [glyph for glyph in ends if not glyph.raised] or ends
    top = min([glyph.base - ascent * glyph.run.size for glyph in ends])
    bottom = max([glyph.base + descent * glyph.run.size for glyph in ends])
    return in_picture((words[0][0].left, top, words[-1][-1].right, bottom), ends[0].run.angle)


def _line(words: list[Word], size: tuple[int, int]) -> TextLine | None:
    glyphs = [glyph for word in words for glyph in word]
    flaw = "is partly covered or cut off" if any(map(attrgetter("cut"), glyphs)) else ""
    whole = _text(glyphs)
    if any(map(attrgetter("raised"), glyphs)) or _SUPERSCRIPT.search(whole):
        words, doubtful = _without_notes(words)
        flaw = "runs into a raised mark" if doubtful else flaw
    if UNNAMED in whole:
        # One that leads a sentence is a bullet.
        if not re.fullmatch(rf"{UNNAMED}[^\W\d][^{UNNAMED}]*", whole):
            flaw = "has a character that the file does not name"
        words = [kept for word in words if (kept := [g for g in word if g.text != UNNAMED])]
    if not words:
        return None
    text = " ".join(map(_text, words))
    edges = tuple((round(word[0].left), round(word[-1].right)) for word in words)
    if RIGHT_TO_LEFT.search(text):
        spaced = [part for word in words for part in (" ", *(glyph.text for glyph in word))]
        text, edges = logical_order(spaced[1:]), ()
    text = unicodedata.normalize("NFC", text)
    if not text.isascii() and _LOOSE_ACCENT.search(text):
        flaw = "has an accent apart from its letter"
    return TextLine(
        text,
        clip(_rect(words, _ASCENT, _DESCENT), size),
        1.0,
        flaw=flaw,
        words=() if glyphs[0].run.angle or len(edges) != len(text.split()) else edges,
        bold=2 * sum([glyph.run.bold for glyph in glyphs]) > len(glyphs),
    )


def _without_notes(words: Sequence[Word]) -> tuple[list[Word], bool]:
    """Also whether a raised number may have been cents. Powers and ordinals stay."""
    kept: list[Word] = []
    doubtful = False
    for word in words:
        kept.append([])
        groups = [
            (raised, list(group))
            for raised, group in groupby(word, lambda g: g.raised or g.text in _SUPERSCRIPTS)
        ]
        for at, (raised, group) in enumerate(groups):
            mark = _text(group).translate(_LOWER)
            joined = f"{_text(kept[-1])}^{mark}"
            following = _text(groups[at + 1][1]) if at + 1 < len(groups) else ""
            if not raised or _ORDINAL.search(joined):
                kept[-1] += group
            elif (
                following.startswith(("/", "\N{FRACTION SLASH}"))
                and mark.isdigit()
                and not _POWER.search(joined)
            ):
                kept.append(group)
            elif _POWER.search(joined):
                kept[-1] += _as_superscript(group)
            elif not _NOTE.fullmatch(mark):
                kept[-1] += group
            elif not any(kept):
                # The note itself begins with its mark.
                kept += [_as_superscript(group), []]
            else:
                doubtful |= bool(_CENTS.search(joined))
    return [word for word in kept if word], doubtful


def _as_superscript(glyphs: Word) -> Word:
    for glyph in glyphs:
        glyph.text = glyph.text.translate(_RAISE)
    return glyphs
