"""A PDF page's text layer as lines like OCR's: a line ends at any gap as wide as a column's."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_float, c_int, create_string_buffer
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image, ImageChops

from moce.documents.layout import printed_over, reading_order
from moce.evidence.geometry import Box, clip, height, width
from moce.evidence.records import TextLine
from moce.schema.expert import check_lines

_MEANINGLESS = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")
_LEADER = re.compile(r"(?: ?[._·…]){4,} ?")
_SOFT_HYPHENS = "\x02\xad\ufffe"
_GAP = 0.8
"""In line heights. Justified text stays below it."""
_CONTRAST = 24
_FINE = 2**20
_LOOSE_ACCENT = re.compile(r"[^\W\d][\xa8\xaf\xb4\xb8\u02c6-\u02dd]|[\xa8\xb4\u02c6-\u02dd][^\W\d]")
_OVERPRINTS = 12
"""So many lines that share a place are each tested by drawing the page without them."""

Corners = Sequence[float]
_Piece = tuple[str, Corners, list[int]]
"""A text, its place, and the numbers of its characters in the layer."""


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
    page: pdfium.PdfPage, placement: Placement, image: Image.Image, draw: Callable[[], Image.Image]
) -> tuple[TextLine, ...] | None:
    """The text that leaves a mark in `image`, which `draw` draws again.

    `None` if the page lies on its side, or if its text is a scanner's, hidden behind the print.
    """
    layer = page.get_textpage()
    letters = [chr(raw.FPDFText_GetUnicode(layer, at)) for at in range(layer.count_chars())]
    places = placement.corners([layer.get_charbox(at, loose=True) for at in range(len(letters))])
    pieces = list(_pieces(letters, places))
    if sum(len(text) for text, *_ in pieces if len(text) > 1) < 0.25 * len(pieces):
        # Letters that follow each other downwards or backwards each become a piece.
        return None
    check_lines(len(pieces))

    def marks(objects: Sequence[Any]) -> np.ndarray:
        """The pixels that change when these objects are left out."""
        for one in objects:
            raw.FPDFPageObj_SetIsActive(one, False)
        change = ImageChops.difference(image, draw())
        for one in objects:
            raw.FPDFPageObj_SetIsActive(one, True)
        return np.asarray(change.convert("L")) > _CONTRAST / 3

    def marked(pixels: np.ndarray, corners: Corners) -> bool:
        x0, y0, x1, y1 = clip(corners, image.size)
        return bool(pixels[y0:y1, x0:x1].any())

    grey, drawn = image.convert("L"), marks(list(page.get_objects([raw.FPDF_PAGEOBJ_TEXT])))
    lines, unseen = dict[TextLine, list[int]](), 0
    for text, corners, numbers in pieces:
        box = clip(corners, image.size)
        darkest, lightest = np.array(grey.crop(box).getextrema())
        if lightest - darkest <= _CONTRAST or min(width(box), height(box)) <= 1:
            continue
        if not marked(drawn, box):
            unseen += 1
            continue
        flaw = _flaw([letters[at] for at in numbers], [places[at] for at in numbers])
        if not all(marked(drawn, places[at]) for at in numbers if letters[at].isalnum()):
            flaw = "is partly covered or cut off"
        lines[TextLine(text, box, 1.0, flaw=flaw)] = numbers
    if unseen > len(lines):
        return None
    ordered = sorted(lines, key=lambda line: line.box[1])
    shared = (
        line
        for at, line in enumerate(ordered)
        if printed_over(ordered[max(at - 20, 0) : at + 20], line)
    )
    for line in islice(shared, _OVERPRINTS):
        objects = [raw.FPDFText_GetTextObject(layer, at) for at in lines[line]]
        if not marked(marks(objects), line.box):
            del lines[line]
    return reading_order(list(lines))


def _flaw(letters: Sequence[str], places: Sequence[Corners]) -> str:
    if _MEANINGLESS.search(text := "".join(letters)):
        return "has a character that the file does not name"
    if _LOOSE_ACCENT.search(text):
        return "has an accent apart from its letter"
    for at, pair in enumerate(pairwise(places)):
        small, large = sorted(pair, key=lambda place: place[3] - place[1])
        size, both = large[3] - large[1], text[at : at + 2]
        raised = large[3] - small[3] > 0.25 * size and small[3] - small[1] < 0.9 * size
        # Two raised letters are an ordinal's ending.
        mark = re.match(r"\d(?:\d|[a-z](?![a-z]))", text[at : at + 3])
        if (raised and mark) or (both.isalnum() and size > 2 * (small[3] - small[1])):
            return "runs into a raised mark or into letters of another size"
    return ""


def _pieces(letters: Sequence[str], places: Sequence[Corners]) -> Iterator[_Piece]:
    text, space, numbers = "", "", list[int]()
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
            yield from _piece(text, (left, top, right, bottom), numbers)
            text, left, top, right, bottom, numbers = letter, x0, y0, x1, y1, []
        numbers.append(at)
        space, last = "", x0
    yield from _piece(text, (left, top, right, bottom), numbers)


def _piece(text: str, corners: Corners, numbers: list[int]) -> Iterator[_Piece]:
    # PDFium gives a character beyond the basic plane as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = re.sub("[\ufb00-\ufb06]", lambda joined: unicodedata.normalize("NFKC", joined[0]), text)
    text = _MEANINGLESS.sub("", re.sub(f"[{_SOFT_HYPHENS}]", "-", text)).strip()
    if text:
        yield unicodedata.normalize("NFC", text), corners, numbers


def plain_lines(
    page: pdfium.PdfPage, placement: Placement, size: tuple[int, int]
) -> tuple[TextLine, ...]:
    layer = page.get_textpage()
    letters = [chr(raw.FPDFText_GetUnicode(layer, at)) for at in range(layer.count_chars())]
    places = placement.corners([layer.get_charbox(at, loose=True) for at in range(len(letters))])
    lines, name = [], create_string_buffer(128)
    for text, corners, numbers in _pieces(letters, places):
        words = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
        edges = tuple((round(places[word[0]][0]), round(places[word[-1]][2])) for word in words)
        raw.FPDFText_GetFontInfo(layer, numbers[0], name, 128, None)
        edges = edges if len(edges) == len(text.split()) else ()
        lines.append(
            TextLine(
                text, clip(corners, size), 1.0, words=edges, bold=b"bold" in name.value.lower()
            )
        )
    return reading_order(lines)


def paths(page: pdfium.PdfPage, placement: Placement) -> tuple[tuple[Box, ...], tuple[Box, ...]]:
    rules, fills = [], []
    fill, stroke, x, y = c_int(), c_int(), c_float(), c_float()
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]):
        matrix, within = path.get_matrix(), path.container
        while within is not None:
            matrix, within = matrix.multiply(within.get_matrix()), within.container
        raw.FPDFPath_GetDrawMode(path, fill, stroke)
        parts: list[list[tuple[float, float]]] = []
        for at in range(raw.FPDFPath_CountSegments(path)):
            segment = raw.FPDFPath_GetPathSegment(path, at)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO or not parts:
                parts.append([])
            parts[-1].append(matrix.on_point(x.value, y.value))
        for part in parts:
            if stroke:
                rules += [
                    placement.box((*a, *b))
                    for a, b in pairwise(part)
                    if min(abs(a[0] - b[0]), abs(a[1] - b[1])) < 0.5
                ]
            if fill and len(part) > 3:
                box = placement.box((*np.min(part, 0), *np.max(part, 0)))
                (rules if min(width(box), height(box)) <= 6 else fills).append(box)
    return tuple(rules), tuple(fills)
