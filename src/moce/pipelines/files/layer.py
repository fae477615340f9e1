"""A PDF page's text layer as lines like OCR's: a line ends at any gap as wide as a column's."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from ctypes import c_int

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from moce.evidence.geometry import Box, clip, height, width
from moce.evidence.layout import reading_order
from moce.evidence.records import TextLine
from moce.schema.expert import check_lines

_MEANINGLESS = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")
_LEADER = re.compile(r"(?: ?[._·…]){4,} ?")
_SOFT_HYPHENS = "\x02\xad\ufffe"
_GAP = 0.8
"""In line heights. Justified text stays below it."""
_CONTRAST = 24
_FINE = 2**20

Corners = Sequence[float]


class Placement:
    """From a page's own coordinates, which may be turned and offset, to its picture's."""

    def __init__(self, page: pdfium.PdfPage, size: tuple[int, int]) -> None:
        def place(x: float, y: float) -> np.ndarray:
            across, down = c_int(), c_int()
            raw.FPDF_PageToDevice(page, 0, 0, _FINE, _FINE, 0, x, y, across, down)
            return np.multiply((across.value, down.value), size) / _FINE

        self._origin, self._size = place(0, 0), size
        self._axes = (np.array([place(100, 0), place(0, 100)]) - self._origin) / 100

    def corners(self, rectangles: Sequence[Corners]) -> list[Corners]:
        points = np.reshape(rectangles, (-1, 2, 2)) @ self._axes + self._origin
        return list(np.hstack([points.min(1), points.max(1)]).tolist())

    def box(self, rectangle: Corners) -> Box:
        return clip(self.corners([rectangle])[0], self._size)


def legible(text: str) -> bool:
    """A font need not say which letters its shapes are."""
    return len(_MEANINGLESS.findall(text)) < 0.1 * len(text)


def read_lines(
    layer: pdfium.PdfTextPage, placement: Placement, image: Image.Image
) -> tuple[TextLine, ...] | None:
    """`None` if the page lies on its side. Text that leaves no mark in `image` is left out."""
    letters = [chr(raw.FPDFText_GetUnicode(layer, at)) for at in range(layer.count_chars())]
    places = placement.corners([layer.get_charbox(at, loose=True) for at in range(len(letters))])
    pieces = list(_pieces(letters, places))
    if sum(len(text) for text, _ in pieces if len(text) > 1) < 0.25 * len(pieces):
        # Letters that follow each other downwards or backwards each become a piece.
        return None
    check_lines(len(pieces))
    grey, lines = image.convert("L"), []
    for text, corners in pieces:
        box = clip(corners, image.size)
        darkest, lightest = np.array(grey.crop(box).getextrema())
        if lightest - darkest > _CONTRAST and min(width(box), height(box)) > 1:
            lines.append(TextLine(text, box, 1.0))
    return reading_order(lines)


def _pieces(letters: Sequence[str], places: Sequence[Corners]) -> Iterator[tuple[str, Corners]]:
    text, space = "", ""
    left = top = right = bottom = last = 0.0
    leaders = {at for m in _LEADER.finditer("".join(letters)) for at in range(*m.span())}
    for at, (letter, (x0, y0, x1, y1)) in enumerate(zip(letters, places, strict=True)):
        if letter.isspace() or at in leaders:
            space = " "
            continue
        tall = min(y1 - y0, bottom - top)
        level = min(y1, bottom) - max(y0, top) > 0.5 * tall
        if text and level and x0 > last - 0.2 * tall and x0 - right < _GAP * tall:
            text += space + letter
            top, right, bottom = min(top, y0), max(right, x1), max(bottom, y1)
        else:
            yield from _piece(text, (left, top, right, bottom))
            text, left, top, right, bottom = letter, x0, y0, x1, y1
        space, last = "", x0
    yield from _piece(text, (left, top, right, bottom))


def _piece(text: str, corners: Corners) -> Iterator[tuple[str, Corners]]:
    # PDFium gives a character beyond the basic plane as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = re.sub("[\ufb00-\ufb06]", lambda joined: unicodedata.normalize("NFKC", joined[0]), text)
    text = _MEANINGLESS.sub("", re.sub(f"[{_SOFT_HYPHENS}]", "-", text)).strip()
    if text:
        yield unicodedata.normalize("NFC", text), corners
