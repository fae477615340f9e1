"""The characters of a page's text layer, each with its place."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from ctypes import c_double, create_string_buffer
from dataclasses import dataclass
from typing import Any
from unicodedata import category

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moce.documents.pdf.rectangles import Rect, around
from moce.documents.pdf.view import View

_BOLD = re.compile(r"bold|black|heavy|demi|-medi$|-bd|cm\w*bx|sfbx", re.IGNORECASE)
_ACCENTS = ("Sk", "Lm", "Mn")
_MARGIN = 0.1
"""The share of a page's height that running heads and feet keep to."""


@dataclass(slots=True, eq=False)
class Run:
    """What the characters of one text object share."""

    key: bytes
    """The object's address."""
    font: str
    font_key: bytes
    size: float
    """The font's, in pixels."""
    angle: int
    """Of the baseline, in degrees clockwise."""
    axes: pdfium.PdfMatrix
    """From the page's coordinates to those of its glyphs."""
    bold: bool
    order: int = 0
    """In which it is painted."""
    lightness: float = 0.0


@dataclass(slots=True, eq=False)
class Glyph:
    """Places are pixels along and across its baseline, and so the picture's where that is level."""

    text: str
    left: float
    right: float
    base: float
    run: Run
    number: int
    """In the text layer."""
    spaced: bool = False
    """Whether the file has a space before it."""
    apart: bool = False
    """Whether PDFium takes the gap before it for a space."""
    raised: bool = False
    cut: bool = False
    """Whether its neighbour is covered or clipped."""

    @property
    def core(self) -> Rect:
        """Where in the picture most of its ink is."""
        inset, size = 0.1 * (self.right - self.left), self.run.size
        rect = self.left + inset, self.base - 0.65 * size, self.right - inset, self.base
        return in_picture(rect, self.run.angle)


def in_picture(rect: Rect, angle: int) -> Rect:
    """The bounds of a rectangle that is given along and across a baseline."""
    if not angle:
        return rect
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return around([(x * cos - y * sin, x * sin + y * cos) for x in rect[::2] for y in rect[1::2]])


class Layer:
    def __init__(self, text: pdfium.PdfTextPage) -> None:
        self.raw = text.raw
        numbers = range(text.count_chars())
        self._codes = [raw.FPDFText_GetUnicode(self.raw, at) for at in numbers]
        self._objects = [bytes(raw.FPDFText_GetTextObject(self.raw, at)) for at in numbers]
        self._first = {
            self._objects[at]: at for at in reversed(numbers) if self._codes[at] not in (10, 13, 32)
        }
        self._first.pop(bytes(raw.FPDF_PAGEOBJECT()), None)
        self._matrices = {key: self._matrix(at) for key, at in self._first.items()}
        self._fonts: dict[bytes, tuple[str, bool]] = {}

    def turn(self, view: View) -> int:
        """Degrees anticlockwise by which to turn the page so that most of its text is level."""
        votes, lengths = Counter({0: 0.0}), Counter(self._objects)
        x, y = c_double(), c_double()
        for key, at in self._first.items():
            angle = _angle(self._matrices[key].multiply(view.matrix))
            raw.FPDFText_GetCharOrigin(self.raw, at, x, y)
            down = view.matrix.on_point(x.value, y.value)[1] / view.size[1]
            if angle % 90 == 0:
                running = not angle and not _MARGIN < down < 1 - _MARGIN
                votes[angle] += lengths[key] * (0.3 if running else 1)
        return max(votes, key=votes.__getitem__)

    def glyphs(self, view: View) -> list[Glyph]:
        """In the layer's order. Spaces become marks on the glyphs that follow them."""
        runs = {key: self._run(key, view) for key in self._first}
        x, y, box = c_double(), c_double(), raw.FS_RECTF()
        found: list[Glyph] = []
        spaced = apart = False
        for at, (code, key) in enumerate(zip(self._codes, self._objects, strict=True)):
            if code in (9, 10, 13, 32, 160) or key not in runs:
                if raw.FPDFText_IsGenerated(self.raw, at):
                    apart = True
                    continue
                if code in (32, 160) or key not in runs:
                    spaced = True
                    continue
            run, letter = runs[key], chr(code if code < 0x110000 else 0xFFFD)
            raw.FPDFText_GetCharOrigin(self.raw, at, x, y)
            raw.FPDFText_GetLooseCharBox(self.raw, at, box)
            axes = run.axes
            left, base = axes.on_point(x.value, y.value)
            one = axes.a * box.left + axes.c * box.bottom + axes.e
            other = axes.a * box.right + axes.c * box.top + axes.e
            right = one + other - left if run.angle % 90 else max(one, other)
            last = found[-1] if found else None
            if last and last.left == left and last.run is run and _joins(last, letter, base):
                # One glyph stands for several characters, as a ligature does.
                last.text += f" {letter}" if spaced else letter
                last.right = max(last.right, right)
            elif math.isfinite(left + right + base + run.size):
                found.append(Glyph(letter, left, right, base, run, at, spaced, apart))
            spaced = apart = False
        return found

    def ink(self, glyph: Glyph) -> Rect:
        """The bounds of its shape, along and across its baseline."""
        left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
        raw.FPDFText_GetCharBox(self.raw, glyph.number, left, right, bottom, top)
        rect: Rect = glyph.run.axes.on_rect(left.value, bottom.value, right.value, top.value)
        return rect

    def unmapped(self, glyph: Glyph) -> bool:
        """Whether its text is merely its number in the font."""
        return bool(raw.FPDFText_HasUnicodeMapError(self.raw, glyph.number) == 1)

    def _matrix(self, at: int) -> pdfium.PdfMatrix:
        """From ems to the page's coordinates."""
        raw.FPDFText_GetMatrix(self.raw, at, matrix := raw.FS_MATRIX())
        size = raw.FPDFText_GetFontSize(self.raw, at) or 1
        return pdfium.PdfMatrix(matrix.a * size, matrix.b * size, matrix.c * size, matrix.d * size)

    def _run(self, key: bytes, view: View) -> Run:
        handle = raw.FPDFText_GetTextObject(self.raw, self._first[key])
        font = raw.FPDFTextObj_GetFont(handle)
        if (font_key := bytes(font)) not in self._fonts:
            self._fonts[font_key] = _describe(font)
        name, bold = self._fonts[font_key]
        bold |= raw.FPDFTextObj_GetTextRenderMode(handle) == raw.FPDF_TEXTRENDERMODE_FILL_STROKE
        em = self._matrices[key].multiply(view.matrix)
        size = abs(em.a * em.d - em.b * em.c) / (math.hypot(em.a, em.b) or 1)
        angle = _angle(em)
        axes = view.matrix.rotate(angle) if angle else view.matrix
        return Run(key, name, font_key, max(size, 1e-3), angle, axes, bold)


def correct_sizes(glyphs: Sequence[Glyph], layer: Layer) -> None:
    """A Type 3 font has no name, and may draw letters of any height at a given size."""
    nameless = [glyph for glyph in glyphs if not glyph.run.font and not glyph.run.angle % 90]
    tallest: dict[bytes, float] = {}
    for glyph in nameless:
        run = glyph.run
        rise = (glyph.base - layer.ink(glyph)[1]) / run.size
        tallest[run.font_key] = max(tallest.get(run.font_key, 0), rise)
    for run in {glyph.run for glyph in nameless}:
        if tallest[run.font_key] > 1.5:
            run.size *= tallest[run.font_key] / 0.75


def _joins(glyph: Glyph, letter: str, base: float) -> bool:
    """An accent may start where its letter does, and is a glyph of its own."""
    accents = category(glyph.text[0]) in _ACCENTS or category(letter) in ("Sk", "Lm")
    return glyph.base == base and not accents


def _angle(matrix: pdfium.PdfMatrix) -> int:
    degrees = math.degrees(math.atan2(matrix.b, matrix.a))
    return round(degrees) % 360 if math.isfinite(degrees) else 0


def _describe(font: Any) -> tuple[str, bool]:
    """Its name, and whether it is bold."""
    raw.FPDFFont_GetBaseFontName(font, buffer := create_string_buffer(256), 256)
    name = buffer.value.decode("latin-1").rpartition("+")[2]
    forced = max(raw.FPDFFont_GetFlags(font), 0) >> 18 & 1
    return name, bool(forced or _BOLD.search(name))
