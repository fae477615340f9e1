"""PDF files: the text of all pages to search in, and one page at a time as a picture."""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from moce.documents.limits import MAX_SIDE, check_pages
from moce.documents.text_layer import Placement, legible, paths, plain_lines, read_lines
from moce.evidence.frame import Frame
from moce.evidence.geometry import area, shared_area
from moce.evidence.page import Page
from moce.schema.errors import InputError
from moce.schema.query import Picture, TextSource

READER = "pdf"

_SCALE = 2.0
_OCR_SCALE = 3.0
"""Pixels to a point, where there is no text layer and no scan whose resolution to keep."""
_MOST_PIXELS = 16_000_000
_FEW_CHARACTERS = 200
"""A scan may bear this much as a stamp or a footer."""
_SCAN = 0.4
_FIGURE = 0.04
"""An image that covers this share of a page may hold text that matters."""
_KEPT = 8
_FILLED_IN = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT)
_lock = threading.RLock()
"""PDFium is not thread-safe. All is closed under this too, and not left to the collector."""


class Pdf:
    pixels = 0
    """Pages are drawn at a bounded size, whatever they hold."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name, self._data = name, data
        self._texts: list[str | None] | None = None
        self._pictures: OrderedDict[int, Picture] = OrderedDict()
        with self._opened() as document:
            if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
                raise InputError(f"{name}: is an XFA form; print it to a plain PDF")
            self.count = len(document)
        check_pages(self.count, name)

    def texts(self) -> Sequence[str | None]:
        if self._texts is None:
            texts = []
            with self._opened() as document:
                for index in range(self.count):
                    with closing(_page(document, index)) as page:
                        texts.append(_text(page, page.get_textpage()))
            self._texts = texts
        return self._texts

    def page(self, index: int) -> Page | None:
        with self._opened() as document:
            page = _page(document, index)
            if _text(page, page.get_textpage()) is None:
                return None
            width, height = page.get_size()
            scale = min(
                _SCALE, math.sqrt(_MOST_PIXELS / (width * height)), MAX_SIDE / max(width, height)
            )
            size = math.ceil(width * scale), math.ceil(height * scale)
            placement = Placement(page, size)
            return Page(
                index + 1, size, plain_lines(page, placement, size), *paths(page, placement)
            )

    def picture(self, index: int) -> Picture:
        with _lock:
            if index not in self._pictures:
                with self._opened() as document:
                    self._pictures[index] = _picture(_page(document, index), index + 1)
                if len(self._pictures) > _KEPT:
                    self._pictures.popitem(last=False)
            return self._pictures[index]

    @contextmanager
    def _opened(self) -> Iterator[pdfium.PdfDocument]:
        try:
            with _lock, pdfium.PdfDocument(self._data) as document:
                if document.get_formtype() != raw.FORMTYPE_XFA_FULL:
                    document.init_forms()
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError(
                    f"{self.name}: the PDF is encrypted; open it with its password, "
                    "and save or print a copy without one"
                ) from error
            raise InputError(f"{self.name}: the PDF is truncated or damaged") from error


def _page(document: pdfium.PdfDocument, index: int) -> pdfium.PdfPage:
    """What was typed into a form is no part of the text layer until the page is flattened."""
    page = document[index]
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(note)
        raw.FPDFPage_CloseAnnot(note)
        if kind in _FILLED_IN:
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
            page.close()
            return document[index]
    return page


def _text(page: pdfium.PdfPage, layer: pdfium.PdfTextPage) -> str | None:
    """`None` if OCR has to read the page: a scan, outlined letters, or fonts with no meaning."""
    text: str = layer.get_text_range()
    if not text.strip():
        return None if raw.FPDFPage_CountObjects(page) else ""
    if len(text) < _FEW_CHARACTERS:
        covered = sum(_extent(image) for image in _images(page))
        if covered > _SCAN * math.prod(page.get_size()):
            return None
    return text if legible(text) else None


def _draw(page: pdfium.PdfPage, scale: float) -> Image.Image:
    with closing(page.render(scale, limit_image_cache=True)) as bitmap:
        image: Image.Image = bitmap.to_pil().convert("RGB")
    return image


def _picture(page: pdfium.PdfPage, number: int) -> Picture:
    width, height = page.get_size()
    layer, images = page.get_textpage(), _images(page)
    printed = _text(page, layer) is not None
    scale = _SCALE if printed else _scan_scale(images, width * height)
    scale = min(scale, math.sqrt(_MOST_PIXELS / (width * height)), MAX_SIDE / max(width, height))
    draw = partial(_draw, page, scale)
    image = draw()
    size = max(round(width), 1), max(round(height), 1)
    picture = Picture.of(image, Frame.scaled(size, image.size, number, len(page.pdf)))
    placement = Placement(page, image.size)
    if not printed or (lines := read_lines(page, placement, image, draw)) is None:
        return picture
    boxes = [placement.box(_bounds(figure)) for figure in images]
    unread = any(
        area(box) > _FIGURE * image.width * image.height
        and sum(shared_area(box, line.box) for line in lines) < 0.02 * area(box)
        for box in boxes
    )
    identity = f"pdfium@{pdfium.PDFIUM_INFO}"
    return replace(picture, text=(TextSource(READER, identity, lines),), unread=unread)


def _images(page: pdfium.PdfPage) -> list[pdfium.PdfImage]:
    return list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))


def _bounds(image: pdfium.PdfImage) -> Sequence[float]:
    bounds, within = image.get_bounds(), image.container
    while within is not None:
        bounds, within = within.get_matrix().on_rect(*bounds), within.container
    return tuple(bounds)


def _extent(image: pdfium.PdfImage) -> float:
    left, bottom, right, top = _bounds(image)
    return (right - left) * (top - bottom)


def _scan_scale(images: Sequence[pdfium.PdfImage], page_area: float) -> float:
    """A scan is drawn at its own resolution, whatever size of paper it claims."""
    scans = [image for image in images if _extent(image) > _SCAN * page_area]
    scales = (math.sqrt(math.prod(scan.get_px_size()) / _extent(scan)) for scan in scans)
    # Rounding up would otherwise add a row of pixels, and blur all the rest.
    return max(scales, default=_OCR_SCALE) * (1 - 1e-6)
