"""A page at one scale and turn: where its coordinates fall, and how a part of it looks."""

import math
from contextlib import closing
from ctypes import c_int

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from moce.documents.pdf.rectangles import Rect

_FINE = 2**22


class View:
    def __init__(self, page: pdfium.PdfPage, scale: float, turn: int = 0) -> None:
        """`turn` is in degrees anticlockwise from how a viewer shows the page."""
        self.page, self.scale, self.turn = page, scale, turn
        self._quarters = -turn // 90 % 4
        width, height = (math.ceil(side * scale) for side in page.get_size())
        self.size = (height, width) if turn % 180 else (width, height)
        self.rect: Rect = (0, 0, *self.size)
        left, bottom, right, top = page.get_bbox()
        x, y = self._pixel(left, bottom)
        across, up = self._pixel(right, bottom), self._pixel(left, top)
        a, b = (across[0] - x) / (right - left), (across[1] - y) / (right - left)
        c, d = (up[0] - x) / (top - bottom), (up[1] - y) / (top - bottom)
        self.matrix = pdfium.PdfMatrix(
            a, b, c, d, x - a * left - c * bottom, y - b * left - d * bottom
        )
        """From the page's own coordinates to pixels."""

    def draw(self, rect: Rect | None = None, zoom: float = 1) -> Image.Image:
        """The page or a part of it, in shades of grey."""
        x0, y0, x1, y1 = (round(edge * zoom) for edge in rect or self.rect)
        width, height = max(x1 - x0, 1), max(y1 - y0, 1)
        whole = (round(side * zoom) for side in self.size)
        with closing(pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGRx)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
            raw.FPDF_RenderPageBitmap(
                bitmap, self.page, -x0, -y0, *whole, self._quarters, raw.FPDF_ANNOT
            )
            grey: Image.Image = bitmap.to_pil().convert("L")
        return grey

    def _pixel(self, x: float, y: float) -> tuple[float, float]:
        across, down = c_int(), c_int()
        raw.FPDF_PageToDevice(self.page, 0, 0, _FINE, _FINE, self._quarters, x, y, across, down)
        return across.value * self.size[0] / _FINE, down.value * self.size[1] / _FINE
