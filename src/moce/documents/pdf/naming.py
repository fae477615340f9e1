"""The characters that glyphs stand for, where the file says nothing, or something else."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

from moce.documents.pdf.bidi import RIGHT_TO_LEFT
from moce.documents.pdf.glyphs import Glyph, Layer
from moce.documents.pdf.rectangles import Index, Rect, grown, sides
from moce.documents.pdf.view import View

UNNAMED = "\ufffd"
MEANINGLESS = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_IN_ORDER = re.compile("\u0644[\u0622-\u0627]|\u0627?\u0644\u0644\u0647|.\\W+")
"""PDFium reverses the letters of a right-to-left ligature, unless it has a code of its own.
These are the usual ones that do: lam-alef, Allah, and a letter with its points."""

_DINGBATS = {
    "dingbats": dict(zip("345678lmnopqrH", "✓✓✗✗✗✗●○■☐☐☐☐★", strict=True)),
    "wingdings2": dict(zip("*\xa3QRSTOP\x98\x99\x9a\x9c\x9d\x9e", "☐☐☒☒☒☒✗✓●○○◉◉◉", strict=True)),
    "wingdings3": {},
    "webdings": {},
    "wingdings": dict(
        zip("opqr\xa8x\xfd\xfe\xfb\xfc\xa1\xa2\xa4\xa5ln\xa7", "☐☐☐☐☐☒☒☒✗✓○○◉◉●■▪", strict=True)
    ),
}
"""The boxes and ticks in the usual symbol fonts, by a part of the font's name.
Their other glyphs are ornaments, and are left out."""

_ACCENTS = {
    "`": "\u0300",
    "^": "\u0302",
    "~": "\u0303",
    "\u02c6": "\u0302",
    "\u02c7": "\u030c",
    "\u02c9": "\u0304",
    "\u02ca": "\u0301",
    "\u02cb": "\u0300",
} | {
    accent: unicodedata.normalize("NFKD", accent)[-1]
    for accent in "\xa8\xaf\xb4\xb8\u02d8\u02d9\u02da\u02db\u02dc\u02dd"
}
"""The combining form of each accent that can stand by itself."""
_DOTLESS = str.maketrans("\u0131\u0237", "ij")

_EM = 100
"""Pixels to an em, when a glyph is drawn to be recognised."""


def name_glyphs(glyphs: Sequence[Glyph], layer: Layer, view: View) -> list[Glyph]:
    """The glyphs that have ink, with `UNNAMED` for the text of any that stay unknown."""
    keys = [
        (glyph.run.font_key, glyph.text, round(20 * (glyph.right - glyph.left) / glyph.run.size))
        for glyph in glyphs
    ]
    samples = dict(zip(keys, glyphs, strict=True))
    unmapped = {key for key, glyph in samples.items() if layer.unmapped(glyph)}
    # A font that maps nothing often has its letters at their usual numbers.
    mapping = Counter(key[0] for key in samples if key not in unmapped)
    names = {
        key: _name(glyph, layer, key in unmapped and mapping[key[0]] > 3)
        for key, glyph in samples.items()
    }
    # Some programs name a ligature by its last letter alone, which is then far too wide.
    for key in (key for key, name in names.items() if key[2] >= 9 and name in ("f", "i", "l")):
        glyph = samples[key]
        after = next(iter(glyphs[glyphs.index(glyph) + 1 :]), None)
        if (shape := _by_shape(glyph, after, layer.ink(glyph), view)).endswith(names[key]):
            names[key] = shape
    kept, spaced = [], False
    for glyph, key, following in zip_longest(glyphs, keys, glyphs[1:]):
        glyph.text = names[key]
        if glyph.text == UNNAMED:
            glyph.text = _by_shape(glyph, following, layer.ink(glyph), view)
        if glyph.text.strip():
            glyph.spaced |= spaced
            kept.append(glyph)
        spaced = glyph.text.isspace()
    return _with_accents(kept, layer)


def _name(glyph: Glyph, layer: Layer, unmapped: bool) -> str:
    # PDFium gives a character beyond the basic plane as two halves.
    text = glyph.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    symbols = _symbols_of(glyph.run.font)
    if symbols is not None and (text[0] <= "\xff" or "\uf000" <= text[0] <= "\uf0ff"):
        return symbols.get(chr(ord(text[0]) & 0xFF), " ")
    if unmapped or text == "\xad" or MEANINGLESS.search(text):
        return UNNAMED
    # Fonts of mathematical signs often give their minus the code of a digit or a letter.
    if text <= "\xff" and text not in "-_~=\xaf\xac" and _is_dash(glyph, layer.ink(glyph)):
        return "-"
    if len(text) > 1 and RIGHT_TO_LEFT.match(text) and not _IN_ORDER.fullmatch(text):
        return text[::-1]
    if "\ufb00" <= text[0] <= "\ufdff" or "\ufe70" <= text[0] <= "\ufefc":
        return unicodedata.normalize("NFKC", text)
    return _INVISIBLE.sub("", text)


@lru_cache
def _symbols_of(font: str) -> dict[str, str] | None:
    letters = re.sub(r"[\W_]", "", font.lower())
    return next((table for name, table in _DINGBATS.items() if name in letters), None)


def _is_dash(glyph: Glyph, ink: Rect) -> bool:
    width, height = (side / glyph.run.size for side in sides(ink))
    rise = (glyph.base - ink[3]) / glyph.run.size
    return 0 < height < 0.17 and width > max(0.18, 1.7 * height) and 0.12 < rise < 0.42


def _by_shape(glyph: Glyph, following: Glyph | None, ink: Rect, view: View) -> str:
    width, height = (side / glyph.run.size for side in sides(ink))
    if min(width, height) < 0.005:
        return " "
    if _is_dash(glyph, ink):
        return "-"
    if glyph.run.angle or not (0.4 < width < 1.4 and 0.6 < height < 0.9):
        return UNNAMED
    zoom = _EM / glyph.run.size
    image = view.draw((ink[0], ink[1], ink[2], glyph.base), zoom)
    pixels = image.point(lambda shade: ord("#" if shade < 150 else " ")).tobytes().decode()
    rows = [pixels[at : at + image.width] for at in range(0, len(pixels), image.width)]
    overhung = following and ink[0] < following.left < ink[2] and following.base == glyph.base
    return _ligature(
        rows, round((following.left - ink[0]) * zoom) if following and overhung else None
    )


def _ligature(rows: Sequence[str], end: int | None) -> str:
    """Which of ff, fi, fl, ffi and ffl these rows of pixels show, from the top to the baseline.

    The next letter begins at `end`, if it reaches under this one.
    """

    def row(share: float) -> int:
        return int(len(rows) * (1 - share))

    def strokes(share: float) -> list[tuple[int, int]]:
        return [found.span() for found in re.finditer("#+", rows[row(share)][:end])]

    def column(x: int, low: float, high: float) -> str:
        return "".join(line[x : x + 1] for line in rows[row(high) : row(low)]) if x >= 0 else ""

    def is_f(left: int, right: int) -> bool:
        """A stem that a bar crosses, and that bends to the right at the top."""
        barred = "#" in column(left - 4, 0.5, 0.75) and "#" in column(right + 4, 0.5, 0.75)
        whole = " " not in column(right - 2, 0.1, 0.8)
        return (
            whole
            and barred
            and "#" in column(right + 6, 0.88, 1)
            and " " in column(right + 6, 0.7, 0.9)
        )

    if len(rows) < _EM / 2:
        return UNNAMED
    stems, higher = strokes(0.25), strokes(0.45)
    upright = len(stems) == len(higher) and all(
        abs(a[0] - b[0]) <= 2 and abs(a[1] - b[1]) <= 2 for a, b in zip(stems, higher, strict=True)
    )
    if not upright or len(stems) not in (2, 3) or not all(is_f(*stem) for stem in stems[:-1]):
        return UNNAMED
    left, right = stems[-1]
    if is_f(left, right):
        last = "f" if len(stems) == 2 else UNNAMED
    elif "#" in column(right + 4, 0.2, 0.7):
        last = UNNAMED
    else:
        last = "i" if " " in column((left + right) // 2, 0.5, 0.9) else "l"
    return UNNAMED if last == UNNAMED else "f" * (len(stems) - 1) + last


def _with_accents(glyphs: list[Glyph], layer: Layer) -> list[Glyph]:
    """Each accent that is printed over or under a letter becomes a part of that letter."""
    marks = {
        text: _ACCENTS.get(text, text)
        for text in {glyph.text for glyph in glyphs}
        if text in _ACCENTS or unicodedata.category(text[0]) == "Mn"
    }
    if not marks:
        return glyphs
    letters = Index(
        ((glyph.left, glyph.base, glyph.right, glyph.base), glyph)
        for glyph in glyphs
        if glyph.text not in marks and glyph.text[0].isalpha()
    )
    joined = set()
    for accent in (glyph for glyph in glyphs if glyph.text in marks):
        ink, size = layer.ink(accent), accent.run.size
        x = (ink[0] + ink[2]) / 2
        slack = 0 if accent.text in _ACCENTS else 0.3 * size
        near = letters.meeting(
            grown((x, accent.base - 0.2 * size, x, accent.base + 0.45 * size), slack)
        )
        if near := [letter for letter in near if letter.run.angle == accent.run.angle]:
            letter = min(near, key=lambda letter: max(letter.left - x, x - letter.right))
            letter.text = letter.text.translate(_DOTLESS) + marks[accent.text]
            letter.spaced |= accent.spaced and accent.number < letter.number
            joined.add(accent)
    return [glyph for glyph in glyphs if glyph not in joined]
