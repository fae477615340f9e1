"""The characters of a page's text layer, each with its place."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from ctypes import byref, c_double, create_string_buffer, string_at
from dataclasses import dataclass
from statistics import median
from unicodedata import category

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moce.documents.pdf.batches import Batch, address, function
from moce.documents.pdf.objects import TEXT, Painted, moved, on_white
from moce.documents.pdf.rectangles import Rect, around
from moce.documents.pdf.view import View

_BOLD = re.compile(r"bold|black|heavy|demi|-medi$|-bd|cm\w*bx|sfbx", re.IGNORECASE)
_ACCENTS = ("Sk", "Lm", "Mn")
_BOLD_STEM = 0.12
_EM = 32
"""Pixels, when glyphs are drawn to be weighed."""
_SPACES = (9, 10, 13, 32, 160)
_VOTERS = 60
_MARGIN = 0.1
"""The share of a page's height that running heads and feet keep to."""


@dataclass(slots=True, eq=False)
class Style:
    """A font at one size and angle."""

    font: str
    font_key: int
    size: float
    """In pixels."""
    angle: int
    """Of the baseline, in degrees clockwise."""
    axes: pdfium.PdfMatrix
    """From the page's coordinates to those of its glyphs."""
    bold: bool


@dataclass(slots=True, eq=False)
class Run(Style):
    """Characters of one style that are painted together."""

    text: Painted

    @property
    def lightness(self) -> float:
        return on_white(self.text.fill or (1, 0))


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
        self.raw, self._count = text.raw, text.count_chars()

    def turn(self, view: View) -> int:
        """Degrees anticlockwise by which to turn the page so that most of its text is level."""
        votes = {0: 0.0, 90: 0.0, 180: 0.0, 270: 0.0}
        x, y = c_double(), c_double()
        for at in range(0, self._count, self._count // _VOTERS + 1):
            if chr(raw.FPDFText_GetUnicode(self.raw, at) & 0xFFFF).isspace():
                continue
            if (angle := _angle(self._em(at, view))) in votes:
                raw.FPDFText_GetCharOrigin(self.raw, at, x, y)
                down = view.matrix.on_point(x.value, y.value)[1] / view.size[1]
                votes[angle] += 1 if angle or _MARGIN < down < 1 - _MARGIN else 0.3
        return max(votes, key=votes.__getitem__)

    def glyphs(self, things: Sequence[Painted], view: View) -> list[Glyph]:
        """In the layer's order. Spaces become marks on the glyphs that follow them."""
        texts = {one: thing for thing in things if thing.kind == TEXT for one in thing.handles}
        batch = Batch([address(self.raw)], self._count)
        handles = batch.each("FPDFText_GetTextObject")
        runs = self._runs(handles, texts, view)
        generated = function("FPDFText_IsGenerated", converting=False)
        found: list[Glyph] = []
        spaced = apart = False
        last = latest = None
        for at, code, run, x, y, x0, y0, x1, y1 in zip(
            range(self._count),
            batch.each("FPDFText_GetUnicode"),
            map(runs.get, handles),
            *batch.outputs("FPDFText_GetCharOrigin", "d", 2),
            *batch.outputs("FPDFText_GetLooseCharBox", "f", 4),
            strict=True,
        ):
            if code in _SPACES:
                if generated(self.raw, at):
                    apart = True
                    continue
                if code >= 32:
                    spaced = True
                    continue
            if run is None:
                continue
            if run is not latest:
                latest, slanted, (a, b, c, d, e, f) = run, run.angle % 90, run.axes.get()
            left, base = a * x + c * y + e, b * x + d * y + f
            one, other = a * x0 + c * y0 + e, a * x1 + c * y1 + e
            right = one + other - left if slanted else one if one > other else other
            letter = chr(code if code < 0x110000 else 0xFFFD)
            if last and last.left == left and last.run is run and _joins(last, letter, base):
                # One glyph stands for several characters, as a ligature does.
                last.text += f" {letter}" if spaced else letter
                last.right = max(last.right, right)
            elif math.isfinite(left + right + base):
                found.append(last := Glyph(letter, left, right, base, run, at, spaced, apart))
            spaced = apart = False
        return found

    def _runs(
        self, handles: Sequence[int], texts: dict[int, Painted], view: View
    ) -> dict[int, Run]:
        """By text object. `handles` has the object of each character."""
        objects = [handle for handle in dict.fromkeys(handles) if handle in texts]
        batch = Batch(objects)
        looks = zip(
            map(texts.__getitem__, objects),
            batch.each("FPDFTextObj_GetFont"),
            *batch.outputs("FPDFTextObj_GetFontSize", "f", 1),
            *batch.outputs("FPDFPageObj_GetMatrix", "f", 6)[:4],
            strict=True,
        )
        styles: dict[tuple[object, ...], Style] = {}
        runs, latest = {}, None
        for handle, look in zip(objects, looks, strict=True):
            if look != latest:
                latest, (text, font, size, *matrix) = look, look
                if (key := (id(text.frame), *look[1:])) not in styles:
                    em = pdfium.PdfMatrix(*(value * (size or 1) for value in matrix))
                    styles[key] = _style(font, em.multiply(text.frame), view)
                run = _run(styles[key], text)
            runs[handle] = run
        return runs

    def stems(self, glyph: Glyph, view: View) -> list[float]:
        """The widths in ems of the strokes that rows of pixels cross in its text object."""
        handle, page = raw.FPDFText_GetTextObject(self.raw, glyph.number), view.page
        zoom = _EM / glyph.run.size
        drawn = raw.FPDFTextObj_GetRenderedBitmap(page.pdf, page, handle, zoom * view.scale)
        if not drawn:
            return []
        length = raw.FPDFBitmap_GetStride(drawn) * raw.FPDFBitmap_GetHeight(drawn)
        opacities = string_at(raw.FPDFBitmap_GetBuffer(drawn), length)[3::4]
        raw.FPDFBitmap_Destroy(drawn)
        return [sum(stroke) / 255 / _EM for stroke in opacities.split(b"\0") if stroke]

    def ink(self, glyph: Glyph) -> Rect:
        """The bounds of its shape, along and across its baseline."""
        left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
        function("FPDFText_GetCharBox", converting=False)(
            self.raw, glyph.number, byref(left), byref(right), byref(bottom), byref(top)
        )
        return moved((left.value, bottom.value, right.value, top.value), glyph.run.axes)

    def unmapped(self, glyph: Glyph) -> bool:
        """Whether its text is merely its number in the font."""
        return bool(raw.FPDFText_HasUnicodeMapError(self.raw, glyph.number) == 1)

    def _em(self, at: int, view: View) -> pdfium.PdfMatrix:
        """From ems to pixels, apart from the shift."""
        raw.FPDFText_GetMatrix(self.raw, at, matrix := raw.FS_MATRIX())
        size = raw.FPDFText_GetFontSize(self.raw, at) or 1
        em = pdfium.PdfMatrix(matrix.a * size, matrix.b * size, matrix.c * size, matrix.d * size)
        return em.multiply(view.matrix)


def measure_nameless_fonts(glyphs: Sequence[Glyph], layer: Layer, view: View) -> None:
    """A Type 3 font does not say whether it is bold, and its letters may have any height."""
    fonts = defaultdict[int, list[Glyph]](list)
    for glyph in glyphs:
        if not glyph.run.font and not glyph.run.angle:
            fonts[glyph.run.font_key].append(glyph)
    for own in fonts.values():
        samples = list({glyph.text: glyph for glyph in own[:200]}.values())
        tallest = max((one.base - layer.ink(one)[1]) / one.run.size for one in samples)
        runs = {glyph.run for glyph in own}
        for run in runs if tallest > 1.5 else ():
            run.size *= tallest / 0.75
        stems: list[float] = []
        for sample in samples:
            if len(stems) < 3 * _EM and sample.text.isalnum():
                stems += layer.stems(sample, view)
        for run in runs if stems and median(stems) > _BOLD_STEM else ():
            run.bold = True


def _run(style: Style, text: Painted) -> Run:
    bold = style.bold or text.heavy
    return Run(style.font, style.font_key, style.size, style.angle, style.axes, bold, text)


def _joins(glyph: Glyph, letter: str, base: float) -> bool:
    """An accent may start where its letter does, and is a glyph of its own."""
    accents = category(glyph.text[0]) in _ACCENTS or category(letter) in ("Sk", "Lm")
    return glyph.base == base and not accents


def _angle(matrix: pdfium.PdfMatrix) -> int:
    degrees = math.degrees(math.atan2(matrix.b, matrix.a))
    return round(degrees) % 360 if math.isfinite(degrees) else 0


def _style(font: int, em: pdfium.PdfMatrix, view: View) -> Style:
    """`em` is from ems to pixels."""
    function("FPDFFont_GetBaseFontName")(font, buffer := create_string_buffer(256), 256)
    name = buffer.value.decode("latin-1").rpartition("+")[2]
    forced = max(function("FPDFFont_GetFlags")(font), 0) >> 18 & 1
    size = abs(em.a * em.d - em.b * em.c) / (math.hypot(em.a, em.b) or 1)
    angle = _angle(em)
    axes = view.matrix.rotate(angle) if angle else view.matrix
    size = size if 1e-3 < size < math.inf else 1e-3
    return Style(name, font, size, angle, axes, bool(forced or _BOLD.search(name)))
