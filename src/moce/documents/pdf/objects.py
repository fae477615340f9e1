"""All that a page paints, in the order of painting, with form XObjects unpacked."""

import math
from collections.abc import Callable, Iterator
from ctypes import c_float, c_int, c_uint, c_ulong, c_ushort
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moce.documents import limits
from moce.documents.pdf.rectangles import Point, Rect, around, common, holds, sides
from moce.documents.pdf.view import View
from moce.schema.errors import InputError

TEXT, PATH, IMAGE = raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE
_FORM = raw.FPDF_PAGEOBJ_FORM
_STROKED_TEXT = (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_STROKE_CLIP)
_UNPAINTED_TEXT = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)

Shade = tuple[float, float]
"""Lightness and opacity, each from 0 to 1."""


@dataclass(slots=True)
class Outline:
    """One unbroken part of a path."""

    points: list[Point]
    straight: list[tuple[Point, Point]]
    """Those of its edges that are no curves."""

    @property
    def rect(self) -> Rect:
        return around(self.points)

    @property
    def fullness(self) -> float:
        """The share of its rectangle that it encloses."""
        edges = pairwise([*self.points, self.points[0]])
        area = abs(sum(a[0] * b[1] - b[0] * a[1] for a, b in edges)) / 2
        return area / max(math.prod(sides(self.rect)), 1e-9)


@dataclass(slots=True, eq=False)
class Painted:
    kind: int
    handle: Any
    order: int
    rect: Rect
    clip: Rect
    """Nothing of it shows outside this."""
    plain: bool
    """False if a mask, a blend, a layer or a clip of another shape may hide more."""
    fill: Shade | None = None
    stroke: Shade | None = None
    thickness: float = 0.0
    outlines: list[Outline] = field(default_factory=list)


def painted(view: View, layered: bool) -> list[Painted]:
    """`layered` says that the file has XObjects which can be switched off."""
    return _Walk(view, layered).found


def on_white(shade: Shade) -> float:
    """How light a paint looks on paper."""
    return 1 - shade[1] * (1 - shade[0])


class _Walk:
    def __init__(self, view: View, layered: bool) -> None:
        self.found: list[Painted] = []
        self._layered = layered
        self._floats = c_float(), c_float(), c_float(), c_float()
        self._colour = c_uint(), c_uint(), c_uint(), c_uint()
        page = view.page.raw
        child = partial(raw.FPDFPage_GetObject, page)
        self._enter(raw.FPDFPage_CountObjects(page), child, view.matrix, view.rect, True)

    def _enter(
        self,
        count: int,
        child: Callable[[int], Any],
        matrix: pdfium.PdfMatrix,
        window: Rect,
        plain: bool,
    ) -> None:
        if len(self.found) + count > limits.MAX_PDF_OBJECTS:
            raise InputError(f"draws more than the limit of {limits.MAX_PDF_OBJECTS:,} objects")
        clips: dict[bytes, tuple[Rect, bool]] = {}
        for handle in map(child, range(count)):
            kind = raw.FPDFPageObj_GetType(handle)
            clip, simple = window, plain and not _optional(handle)
            for part, square in self._clips(handle, matrix, clips):
                clip, simple = common(clip, part), simple and square
            simple = simple and not raw.FPDFPageObj_HasTransparency(handle)
            if kind == _FORM:
                inner = _matrix(handle).multiply(matrix)
                children = partial(raw.FPDFFormObj_GetObject, handle)
                simple = simple and not self._layered
                self._enter(raw.FPDFFormObj_CountObjects(handle), children, inner, clip, simple)
                continue
            raw.FPDFPageObj_GetBounds(handle, *self._floats)
            rect = matrix.on_rect(*[edge.value for edge in self._floats])
            if not math.isfinite(sum(rect)):
                continue
            self.found.append(one := Painted(kind, handle, len(self.found), rect, clip, simple))
            if kind == TEXT:
                self._text(one)
            elif kind == PATH:
                self._path(one, _matrix(handle).multiply(matrix))

    def _clips(
        self, handle: Any, matrix: pdfium.PdfMatrix, known: dict[bytes, tuple[Rect, bool]]
    ) -> Iterator[tuple[Rect, bool]]:
        """The bounds of each path that clips an object, and whether it fills them."""
        clip = raw.FPDFPageObj_GetClipPath(handle)
        for path in range(raw.FPDFClipPath_CountPaths(clip)):
            segment = partial(raw.FPDFClipPath_GetPathSegment, clip, path)
            # Objects under one clip share its points.
            if (key := bytes(segment(0))) not in known:
                count = raw.FPDFClipPath_CountPathSegments(clip, path)
                if not (parts := self._outlines(count, segment, matrix)):
                    continue
                rect = around([point for part in parts for point in part.points])
                known[key] = rect, len(parts) == 1 and parts[0].fullness > 0.99
            yield known[key]

    def _text(self, text: Painted) -> None:
        mode = raw.FPDFTextObj_GetTextRenderMode(text.handle)
        if mode in _STROKED_TEXT:
            text.fill = self._shade(raw.FPDFPageObj_GetStrokeColor, text.handle)
        elif mode not in _UNPAINTED_TEXT:
            text.fill = self._shade(raw.FPDFPageObj_GetFillColor, text.handle)

    def _path(self, path: Painted, matrix: pdfium.PdfMatrix) -> None:
        filled, stroked, handle = c_int(), c_int(), path.handle
        raw.FPDFPath_GetDrawMode(handle, filled, stroked)
        if filled:
            path.fill = self._shade(raw.FPDFPageObj_GetFillColor, handle)
        if stroked:
            path.stroke = self._shade(raw.FPDFPageObj_GetStrokeColor, handle)
            raw.FPDFPageObj_GetStrokeWidth(handle, width := c_float())
            path.thickness = width.value * math.sqrt(abs(matrix.a * matrix.d - matrix.b * matrix.c))
        segment = partial(raw.FPDFPath_GetPathSegment, handle)
        path.outlines = self._outlines(raw.FPDFPath_CountSegments(handle), segment, matrix)

    def _shade(self, colour_of: Callable[..., int], handle: Any) -> Shade:
        if not colour_of(handle, *self._colour):
            return 0.0, 1.0
        red, green, blue, alpha = self._colour
        return (0.3 * red.value + 0.59 * green.value + 0.11 * blue.value) / 255, alpha.value / 255

    def _outlines(
        self, count: int, segment: Callable[[int], Any], matrix: pdfium.PdfMatrix
    ) -> list[Outline]:
        parts: list[Outline] = []
        x, y = self._floats[:2]
        for one in map(segment, range(count)):
            raw.FPDFPathSegment_GetPoint(one, x, y)
            point, kind = matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(one)
            if kind == raw.FPDF_SEGMENT_MOVETO or not parts:
                parts.append(Outline([], []))
            elif kind == raw.FPDF_SEGMENT_LINETO:
                parts[-1].straight.append((parts[-1].points[-1], point))
            parts[-1].points.append(point)
        return [part for part in parts if len(part.points) > 1 and math.isfinite(sum(part.rect))]


def covers(thing: Painted, rect: Rect) -> bool:
    """Whether it is sure to paint all of `rect` in its one colour."""
    if not (thing.plain and thing.fill and len(thing.outlines) == 1):
        return False
    (outline,) = thing.outlines
    return holds(common(outline.rect, thing.clip), rect) and outline.fullness > 0.99


def _matrix(handle: Any) -> pdfium.PdfMatrix:
    raw.FPDFPageObj_GetMatrix(handle, matrix := raw.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix)


def _optional(handle: Any) -> bool:
    """Whether it is in a layer that a viewer can switch off."""
    for number in range(raw.FPDFPageObj_CountMarks(handle)):
        name = (c_ushort * 3)()
        mark = raw.FPDFPageObj_GetMark(handle, number)
        raw.FPDFPageObjMark_GetName(mark, name, 6, c_ulong())
        if bytes(name).decode("utf-16-le", "replace") == "OC\0":
            return True
    return False
