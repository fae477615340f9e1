"""Why the text that was read from a picture may not be what a person sees in it."""

import re
from collections.abc import Iterable, Iterator
from threading import Lock

from cachetools import LRUCache, cached

from moce.documents.ink import Ink, stray_words
from moce.documents.layout import printed_over
from moce.documents.scripts import UNKNOWN_LETTERS
from moce.evidence.geometry import height, width
from moce.evidence.page import EMPTY, MARKED
from moce.evidence.records import TextLine
from moce.schema.query import Picture

_CHOICE = re.compile(r"[□▢◻○◯◉⊠⊗]|\[[ xX✓✔]?\]|\( \)|\([xX•]\) ")
_LEGIBLE = 0.85
"""OCR gives less than this to much of what it makes of a script that it does not know."""
_SPACED = 0.7
"""The width of a letter-spaced character, in line heights."""
_MISFITS = 0.2
"""The share of its lines that may misfit their ink before a page counts as misread."""


def flaws(picture: Picture, lines: Iterable[TextLine]) -> list[str]:
    """A reason for each of these whole lines that cannot be taken as it was read."""
    found = ((line, _flaw(picture, line)) for line in lines)
    return list(dict.fromkeys(f'"{line.text}" {flaw}' for line, flaw in found if flaw))


@cached(LRUCache(32), lambda p: (p.digest, p.lines, p.unread, bool(p.text)), Lock())
def unread(picture: Picture) -> list[str]:
    """Reasons why the picture may hold more text than its lines."""
    if not picture.text:
        return ["the text of the picture was not read"]
    lines = picture.lines
    misfits = sum(
        bool(line.flaw) or line.score < _LEGIBLE or _ink(picture, line).exceeds_text()
        for line in lines
    )
    reasons = {
        "the page has images whose text was not read": picture.unread,
        "the page has print or writing that was not read": stray_words(picture.image, lines) > 0,
        f"the page {UNKNOWN_LETTERS}": any(line.flaw == UNKNOWN_LETTERS for line in lines),
        f"{misfits} of {len(lines)} lines do not match their print": misfits
        > _MISFITS * len(lines),
    }
    return [reason for reason, holds in reasons.items() if holds]


def _ink(picture: Picture, line: TextLine) -> Ink:
    return Ink(picture.image, line, (other.box for other in picture.lines))


@cached(LRUCache(4096), lambda p, line: (p.digest, len(p.lines), p.typeset, line), Lock())
def _flaw(picture: Picture, line: TextLine) -> str | None:
    return next(_flaws(picture, line), None)


def _flaws(picture: Picture, line: TextLine) -> Iterator[str]:
    if line.flaw:
        yield line.flaw
    if line in picture.lines and printed_over(picture.lines, line):
        yield "is printed in the same place as other text"
    ink = _ink(picture, line)
    # A lone letter may have such a stroke of its own.
    if (len(line.text) > 1 or line.text.isdigit()) and ink.struck():
        yield "seems to be struck out"
    known = line.text.count(MARKED) + line.text.count(EMPTY)
    # In a text layer, a widely spaced "O" is known to be a letter.
    spaced = picture.typeset and width(line.box) > _SPACED * height(line.box) * len(line.text)
    if _CHOICE.search(line.text) or (not spaced and ink.check_boxes(within=known > 0) > known):
        yield "has a check box, and the text does not say whether it is ticked"
    if ink.lost_minus():
        yield "may have lost a minus sign"
    if ink.raised_digit():
        yield "ends in a raised mark"
    if ink.exceeds_text():
        yield "does not account for all that is printed there"
    if line.score < _LEGIBLE:
        yield "was hard to read"
