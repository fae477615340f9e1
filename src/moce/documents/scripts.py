"""Print in a script that the recogniser lacks. It skips such letters, or guesses at them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from moce.documents.characters import RawLine
from moce.documents.ink import Ink
from moce.evidence.geometry import height, width
from moce.evidence.records import TextLine

UNKNOWN_LETTERS = "has letters that OCR could not read"
UNREAD = "\N{REPLACEMENT CHARACTER}"
"""The text of such a line if nothing in it was read with confidence."""

_UNSURE = 0.7
_SURE = 0.97
_PAGE_SHARE = 0.25
"""With this share of its worded lines in doubt, a whole page counts as in another script."""
_GREEK_AND_LATIN = re.compile(r"\b(?=\w*[A-Za-z])(?=(?:\w*[\u0391-\u03c9]){2})\w{4,}")


def with_unknown_letters(
    lines: Sequence[TextLine], evidence: Sequence[tuple[bool, bool]], threshold: float
) -> list[TextLine]:
    """The lines that were read with at least `threshold` confidence, and those in another script.

    The latter get a flaw. `evidence` is each line's `signs_of_other_script`.
    """
    doubted = sum(map(any, evidence))
    worded = sum(any(signs) or _worded(line) for line, signs in zip(lines, evidence, strict=True))
    foreign = doubted >= max(_PAGE_SHARE * worded, 2)
    kept = []
    for line, (proven, guessed) in zip(lines, evidence, strict=True):
        legible = bool(line.text) and line.score >= threshold
        # Letters that look Latin are read as Latin, and with some confidence.
        alike = legible and _worded(line) and (line.score < _SURE or not line.text.isascii())
        if proven or (foreign and (guessed or alike)):
            line = line if legible else TextLine(UNREAD, line.box, 0.0)
            kept.append(replace(line, flaw=UNKNOWN_LETTERS))
        elif legible:
            kept.append(line)
    return kept


def signs_of_other_script(line: RawLine, ink: Ink) -> tuple[bool, bool]:
    """Whether clear print shows the line to be in another script, and whether it merely may be.

    The recogniser also guesses at handwriting and logos, whose letters are seldom separate.
    """
    size, letters = ink.letter_height, ink.letters()
    if sum(right - left for left, right in letters) < 1.5 * size or not ink.crisp():
        return False, False
    scores = [c.score for c in line.characters if c.text.isalpha()]
    unsure = sum(score < _UNSURE for score in scores)
    guessed = line.score < _UNSURE or unsure >= max(2, 0.3 * len(scores))
    if height(line.box) > width(line.box):
        return False, guessed
    places = np.array([c.x for c in line.characters if not c.text.isspace()])
    missed = 0
    for left, right in letters:
        read = ((places > left - 0.4 * size) & (places < right + 0.4 * size)).sum()
        # Joined letters are one mark.
        missed += max(round((right - left) / size) - 2 * read, int(not read))
    proven = (
        missed >= max(3, 0.2 * len(letters))
        or (guessed and missed + unsure >= 3 and len(letters) >= 4 and not ink.broken())
        or (line.level and _skipped_accented(line, ink))
        or bool(_GREEK_AND_LATIN.search(line.text))
    )
    return proven, guessed or missed > 1


def script_warnings(lines: Sequence[TextLine]) -> list[str]:
    """What to tell the user if any of a picture's lines is in another script."""
    count = sum(line.flaw == UNKNOWN_LETTERS for line in lines)
    advice = "if they are in a script such as Cyrillic or Arabic, set experts.ocr.language"
    return [f"OCR could not read the letters in {count} of {len(lines)} lines; {advice}"] * bool(
        count
    )


def _worded(line: TextLine) -> bool:
    return any(map(str.isalpha, line.text))


def _skipped_accented(line: RawLine, ink: Ink) -> bool:
    """Whether an accent stands in a gap of a word that has more letters in print than were read."""
    spans, accents, size = ink.letters(narrow=True), ink.accents(), ink.letter_height
    for word in line.words if accents and not ink.broken() else ():
        left, right = word[0].x - size / 2, word[-1].x + size / 2
        printed = sum(left < (a + b) / 2 < right for a, b in spans)
        gaps = [
            (a.x, b.x)
            for a, b in pairwise(word)
            if b.x - a.x > size and (a.text + b.text).isalpha()
        ]
        if printed > len(word) and any(
            abs((a + b) / 2 - x) < (b - a) / 3 for a, b in gaps for x in accents
        ):
            return True
    return False
