"""From the order in which glyphs stand on the page to the order in which they are read."""

import re
import unicodedata
from collections.abc import Sequence

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_KINDS = {"R": "R", "AL": "R", "L": "L", "EN": "9", "AN": "9", "CS": ",", "ES": "-", "ET": "%"}
_NUMBER = "%*9+(?:[,-]9+)*%*"
_LEFTWARD = re.compile(f"(?:{_NUMBER}[^L9R]*)?R(?:[^L]*R)?")
_RIGHTWARD = re.compile(f"(?:{_NUMBER})?L(?:[^R]*(?:L|9%?))?|{_NUMBER}")
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"))


def logical_order(glyphs: Sequence[str]) -> str:
    """Undoes Unicode's bidirectional algorithm. `glyphs` are from left to right, with spaces."""
    kinds = "".join(_KINDS.get(unicodedata.bidirectional(glyph[0]), " ") for glyph in glyphs)
    strong = re.sub("[^LR]", "", kinds)
    if "R" not in strong:
        return "".join(glyphs)
    ends = strong[0] + strong[-1]
    # A label's colon stands where its reader gets to last.
    labelled = bool(re.match(r"[^\W\d][\w .]*: ", "".join(glyphs))) and ends[0] == "L"
    if ends == "RR" or (ends != "LL" and not labelled and 2 * strong.count("R") >= len(strong)):
        return _face_brackets(_reversed(glyphs, kinds))
    parts, start = [], 0
    for run in _LEFTWARD.finditer(kinds):
        parts += [*glyphs[start : run.start()], _reversed(glyphs[slice(*run.span())], run[0])]
        start = run.end()
    return _face_brackets("".join([*parts, *glyphs[start:]]))


def _reversed(glyphs: Sequence[str], kinds: str) -> str:
    """Read from the right, though numbers and Latin words still run from the left."""
    parts, start = [], 0
    for run in _RIGHTWARD.finditer(kinds):
        parts += [*glyphs[start : run.start()], "".join(glyphs[run.start() : run.end()])]
        start = run.end()
    # After Arabic letters, a percent sign is shown on the left of its number.
    return re.sub(r"(?<!\d)%(\d[\d.,]*\d|\d)", r"\1%", "".join(reversed([*parts, *glyphs[start:]])))


def _face_brackets(text: str) -> str:
    """Files differ on whether a mirrored bracket is named by its shape or by its meaning."""
    for opening, closing in _BRACKETS:
        either = re.escape(opening + closing)
        text = re.sub(f"[{either}]([^{either}]*)[{either}]", rf"{opening}\1{closing}", text)
    return text
