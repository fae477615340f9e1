"""One page of a PDF as a `Page`, as text to search in, or as pixels."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moce.documents.layout import reading_order, transcript
from moce.documents.limits import MAX_SIDE
from moce.documents.pdf.batches import Batch
from moce.documents.pdf.bidi import RIGHT_TO_LEFT
from moce.documents.pdf.choices import Choice, find_choices, with_choices
from moce.documents.pdf.glyphs import Glyph, Layer, measure_nameless_fonts
from moce.documents.pdf.lines import read_lines
from moce.documents.pdf.naming import UNNAMED, name_glyphs
from moce.documents.pdf.objects import IMAGE, painted
from moce.documents.pdf.records import Drawing, Reading
from moce.documents.pdf.rectangles import Index, Rect, common, grown, holds, sides
from moce.documents.pdf.rules import curves, rules_and_fills
from moce.documents.pdf.view import View
from moce.documents.pdf.visibility import visible
from moce.evidence.geometry import area, clip, shared_area
from moce.evidence.page import Page

_SCALE = 2.0
_OCR_SCALE = 3.0
"""Pixels to a point, where there is no text layer and no scan whose resolution to keep."""
_MOST_PIXELS = 16_000_000
_FEW_CHARACTERS = 200
"""A scan may bear this much as a stamp or a footer."""
_SCAN = 0.4
_FIGURE = 0.04
"""An image that covers this share of a page may hold text that matters."""
_MARGIN = 0.12
_MEANINGLESS = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")
_GARBLED = re.compile(
    rf"\w{_MEANINGLESS.pattern}\w|\w[\xa8\xb4\xb8\u02c6-\u02dd]"
    rf"|(?<!\S)(?:[^\W\d] ){{4}}|{RIGHT_TO_LEFT.pattern}"
)
"""Signs that PDFium's own text of a page has words that a search would miss."""
_UNPAINTED_NOTES = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)


class Source(NamedTuple):
    page: pdfium.PdfPage
    number: int
    fields: Sequence[Choice]
    """Its check boxes and radio buttons, in its own coordinates."""
    layered: bool
    """Whether the file has XObjects that can be switched off."""


def read(source: Source) -> Reading | None:
    """`None` if OCR has to read the page: a scan, outlined letters, or fonts with no meaning."""
    page = source.page
    text = page.get_textpage()
    plain = text.get_text_range()
    if _plainly_unreadable(page, plain):
        return None
    layer, view = Layer(text), View(page, _bounded(page, _SCALE))
    if turn := layer.turn(view):
        view = View(page, view.scale, turn)
    things = painted(view, source.layered)
    glyphs = layer.glyphs(things, view)
    measure_nameless_fonts(glyphs, layer, view)
    glyphs = name_glyphs(glyphs, layer, view)
    if _runs_downwards(glyphs) or [g.text for g in glyphs].count(UNNAMED) > 5 + 0.1 * len(glyphs):
        return None
    seen, behind = visible(glyphs, things, _notes(view), view)
    images = [common(thing.rect, view.rect) for thing in things if thing.kind == IMAGE]
    if behind > len(seen) or (len(seen) < _FEW_CHARACTERS and _is_scan(images, view)):
        return None
    rules, fills = rules_and_fills(things)
    fields = [Choice(view.matrix.on_rect(*rect), ticked) for rect, ticked in source.fields]
    choices, seen = find_choices(fields, seen, things, rules, layer, view)
    boxes = Index((rect := grown(choice.rect, 2), rect) for choice in choices)
    if boxes:
        rules, fills = (
            [rect for rect in rects if not any(holds(box, rect) for box in boxes.meeting(rect))]
            for rects in (rules, fills)
        )
    body, watermarks, lost = read_lines(seen, rules, view.size)
    lines = reading_order(with_choices(body, choices, view.size))
    figures = (clip(image, view.size) for image in images)
    unread = any(
        area(box) > _FIGURE * math.prod(view.size)
        and sum(shared_area(box, line.box) for line in lines) < 0.02 * area(box)
        for box in figures
    )
    found = Page(
        source.number,
        view.size,
        lines,
        tuple(clip(rule, view.size) for rule in rules),
        tuple(clip(fill, view.size) for fill in fills),
        tuple(watermarks),
        tuple(clip(rect, view.size) for rect in (*images, *curves(things))),
    )
    return Reading(found, turn, not lost, unread or bool(lost), _points(page))


def search_text(source: Source) -> str | None:
    """Quicker than `read`, and with any hidden text, such as a scanner's."""
    page = source.page
    text: str = page.get_textpage().get_text_range()
    if _plainly_unreadable(page, text):
        return None
    if len(text) < _FEW_CHARACTERS:
        view = View(page, 1)
        images = [thing.rect for thing in painted(view, False) if thing.kind == IMAGE]
        if _is_scan(images, view):
            return None
    if not _GARBLED.search(text) and len(_MEANINGLESS.findall(text)) <= 0.1 * len(text):
        return text
    if not (reading := read(source)):
        return None
    mended = "\n".join(transcript(reading.page.lines))
    return mended if reading.whole else f"{mended}\n{text}"


def margins(source: Source) -> list[str]:
    """The rows of text at the head and the foot of the page."""
    page = source.page
    text, (left, bottom, right, top) = page.get_textpage(), page.get_bbox()
    x, y = _MARGIN * (right - left), _MARGIN * (top - bottom)
    strips = [(left, bottom, right, bottom + y), (left, top - y, right, top)]
    if page.get_rotation() % 180:
        strips += [(left, bottom, left + x, top), (right - x, bottom, right, top)]
    return [row for strip in strips for row in text.get_text_bounded(*strip).splitlines()]


def draw(source: Source, printed: bool) -> Drawing:
    """As a viewer shows it. A page that is not `printed` in a text layer is drawn for OCR."""
    page = source.page
    scale = _bounded(page, _SCALE if printed else _scan_scale(page))
    image = (bitmap := page.render(scale, limit_image_cache=True)).to_pil().convert("RGB")
    bitmap.close()
    return Drawing(image.tobytes(), image.size, _points(page))


def _points(page: pdfium.PdfPage) -> tuple[int, int]:
    width, height = page.get_size()
    return max(round(width), 1), max(round(height), 1)


def _plainly_unreadable(page: pdfium.PdfPage, text: str) -> bool:
    if not text.strip():
        return bool(raw.FPDFPage_CountObjects(page))
    return len(_MEANINGLESS.findall(text)) > 0.3 * len(text)


def _bounded(page: pdfium.PdfPage, scale: float) -> float:
    size: tuple[float, float] = page.get_size()
    return min(scale, math.sqrt(_MOST_PIXELS / math.prod(size)), MAX_SIDE / max(size))


def _runs_downwards(glyphs: Sequence[Glyph]) -> bool:
    """Whether the page is set in columns of upright characters, as Japanese can be."""
    steps = [(a, b) for a, b in pairwise(glyphs) if b.base > a.base and a.run is b.run]
    return 2 * sum(b.base - a.base > a.run.size / 2 for a, b in steps) > len(glyphs)


def _notes(view: View) -> list[Rect]:
    found = []
    for number in range(raw.FPDFPage_GetAnnotCount(view.page)):
        note = raw.FPDFPage_GetAnnot(view.page, number)
        if raw.FPDFAnnot_GetSubtype(note) not in _UNPAINTED_NOTES:
            raw.FPDFAnnot_GetRect(note, rect := raw.FS_RECTF())
            found.append(view.matrix.on_rect(rect.left, rect.bottom, rect.right, rect.top))
        raw.FPDFPage_CloseAnnot(note)
    return found


def _is_scan(images: Sequence[Rect], view: View) -> bool:
    covered = sum(math.prod(sides(image)) for image in images if min(sides(image)) > 0)
    return covered > _SCAN * math.prod(view.size)


def _scan_scale(page: pdfium.PdfPage) -> float:
    """A scan is drawn at its own resolution, whatever size of paper it claims."""
    view, scales = View(page, 1), []
    # The view's whole pixels make it slightly larger than the page.
    stretch = math.prod(view.size) / math.prod(page.get_size())
    for image in (thing for thing in painted(view, False) if thing.kind == IMAGE):
        if _is_scan([image.rect], view):
            (width,), (height,) = Batch(image.handles).outputs(
                "FPDFImageObj_GetImagePixelSize", "I", 2
            )
            extent = math.prod(sides(image.rect)) / stretch
            scales.append(math.sqrt(width * height / extent))
    # Rounding up would otherwise add a row of pixels, and blur all the rest.
    return max(scales, default=_OCR_SCALE) * (1 - 1e-6)
