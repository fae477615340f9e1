"""All that a page paints, in the order of painting, with form XObjects unpacked."""

import math
from collections.abc import Iterator, Sequence
from ctypes import byref, c_float, c_int, c_uint, c_ulong, create_string_buffer
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moce.documents import limits
from moce.documents.pdf.batches import Batch, address, function
from moce.documents.pdf.rectangles import Point, Rect, around, common, holds, sides
from moce.documents.pdf.view import View
from moce.schema.errors import InputError

TEXT, PATH, IMAGE = raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE
_FORM = raw.FPDF_PAGEOBJ_FORM
_STROKED_TEXT = (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_STROKE_CLIP)
_UNPAINTED_TEXT = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_HAIRLINE = 3
"""Pixels. The exact shape of a thinner polygon does not matter."""

Shade = tuple[float, float]
"""Lightness and opacity, each from 0 to 1."""


@dataclass(slots=True)
class Outline:
    """One unbroken part of a path."""

    points: list[Point]
    straight: list[tuple[Point, Point]]
    """Those of its edges that are no curves."""
    rect: Rect

    @property
    def fullness(self) -> float:
        """The share of its rectangle that it encloses."""
        edges = pairwise([*self.points, self.points[0]])
        area = abs(sum(a[0] * b[1] - b[0] * a[1] for a, b in edges)) / 2
        return area / max(math.prod(sides(self.rect)), 1e-9)


@dataclass(slots=True, eq=False)
class Painted:
    kind: int
    handles: list[int]
    """One object, or text objects that follow each other closely and look alike."""
    order: int
    rect: Rect
    clip: Rect
    """Nothing of it shows outside this."""
    plain: bool
    """False if a mask, a blend, a layer or a clip of another shape may hide more."""
    frame: pdfium.PdfMatrix
    """From the coordinates of the page or form that holds it to pixels."""
    fill: Shade | None = None
    stroke: Shade | None = None
    thickness: float = 0.0
    outlines: list[Outline] = field(default_factory=list)
    heavy: bool = False
    """Whether it is text that is outlined as well as filled, or printed twice."""


def painted(view: View, layered: bool) -> list[Painted]:
    """`layered` says that the file has XObjects which can be switched off."""
    return _Walk(view, layered).found


def on_white(shade: Shade) -> float:
    """How light a paint looks on paper."""
    return 1 - shade[1] * (1 - shade[0])


class _Walk:
    def __init__(self, view: View, layered: bool) -> None:
        self.found: list[Painted] = []
        self._layered, self._count = layered, 0
        page = address(view.page.raw)
        count = function("FPDFPage_CountObjects")(page)
        self._enter(self._children("FPDFPage_GetObject", page, count), view.matrix, view.rect, True)

    def _children(self, getter: str, parent: int, count: int) -> list[int]:
        self._count += count
        if self._count > limits.MAX_PDF_OBJECTS:
            raise InputError(f"draws more than the limit of {limits.MAX_PDF_OBJECTS:,} objects")
        return Batch([parent], count).each(getter)

    def _enter(
        self, handles: list[int], matrix: pdfium.PdfMatrix, window: Rect, plain: bool
    ) -> None:
        batch = Batch(handles)
        placed = list(zip(handles, *batch.outputs("FPDFPageObj_GetBounds", "f", 4), strict=True))
        looks = zip(
            batch.each("FPDFPageObj_GetType"),
            batch.each("FPDFTextObj_GetTextRenderMode"),
            _clips(batch, matrix, window),
            _masked(handles, batch),
            *batch.outputs("FPDFPageObj_GetFillColor", "I", 4),
            strict=True,
        )
        start = 0
        for (kind, mode, (clip, square), masked, *colour), alike in groupby(looks):
            end, simple = start + len(list(alike)), plain and square and not masked
            own, start = placed[start:end], end
            if kind == TEXT:
                fill = None if mode in _UNPAINTED_TEXT else _shade(colour)
                for joined, rect, doubled in _joined(own):
                    if text := self._add(kind, joined, rect, clip, simple, matrix):
                        text.fill = _stroke(joined[0]) if mode in _STROKED_TEXT else fill
                        text.heavy = doubled or mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE
                continue
            for handle, *corners in own:
                if kind == _FORM:
                    inside = function("FPDFFormObj_CountObjects")(handle)
                    children = self._children("FPDFFormObj_GetObject", handle, inside)
                    inner = _matrix(handle).multiply(matrix)
                    self._enter(children, inner, clip, simple and not self._layered)
                elif (
                    one := self._add(kind, [handle], corners, clip, simple, matrix)
                ) and kind == PATH:
                    _trace(one, colour)

    def _add(
        self,
        kind: int,
        handles: list[int],
        bounds: Sequence[float],
        clip: Rect,
        plain: bool,
        matrix: pdfium.PdfMatrix,
    ) -> Painted | None:
        if not math.isfinite(sum(rect := moved(bounds, matrix))):
            return None
        self.found.append(one := Painted(kind, handles, len(self.found), rect, clip, plain, matrix))
        return one


def _joined(texts: Sequence[tuple[int, *Rect]]) -> Iterator[tuple[list[int], Rect, bool]]:
    """Text objects that follow each other closely, their bounds, and whether one is printed twice.

    Some programs make an object of every letter, and joining them saves most of the later work.
    """
    handles, previous, doubled = [texts[0][0]], texts[0][1:], False
    left, low, right, high = previous
    for handle, x0, y0, x1, y1 in texts[1:]:
        rect = x0, y0, x1, y1
        gap, height = x0 - right, high - low
        if x0 == x1 or y0 == y1:
            handles.append(handle)
            continue
        if -0.15 * height < gap < 0.8 * height and 2 * gap > x0 - x1 and low < y1 and y0 < high:
            handles.append(handle)
            low, right, high = low if low < y0 else y0, x1, high if high > y1 else y1
        else:
            near = 0 < math.dist(previous, rect) < 0.3 * height
            again = near and math.dist(sides(previous), sides(rect)) < 0.001 * height
            yield handles, (left, low, right, high), doubled or again
            handles, (left, low, right, high), doubled = [handle], rect, again
        previous = rect
    yield handles, (left, low, right, high), doubled


def _masked(handles: Sequence[int], batch: Batch) -> list[bool]:
    """Whether each is blended or masked, or in a layer that a viewer can switch off."""
    blended, marks = batch.each("FPDFPageObj_HasTransparency"), batch.each("FPDFPageObj_CountMarks")
    return [
        blend != 0 or (count != 0 and _optional(handle, count))
        for handle, blend, count in zip(handles, blended, marks, strict=True)
    ]


def _optional(handle: int, marks: int) -> bool:
    name, length = create_string_buffer(6), c_ulong()
    for at in range(marks):
        mark = function("FPDFPageObj_GetMark")(handle, at)
        function("FPDFPageObjMark_GetName")(mark, name, 6, byref(length))
        if name.raw == "OC\0".encode("utf-16-le"):
            return True
    return False


def _clips(batch: Batch, matrix: pdfium.PdfMatrix, window: Rect) -> list[tuple[Rect, bool]]:
    """The bounds of all that clips each object, and whether the clip fills them."""
    point_of, size_of = (
        function("FPDFClipPath_GetPathSegment"),
        function("FPDFClipPath_CountPathSegments"),
    )
    known: dict[tuple[int, ...], tuple[Rect, bool]] = {}

    def measure(clip: int, paths: int) -> tuple[Rect, bool]:
        # Objects under one clip share its points.
        if (key := tuple([point_of(clip, path, 0) for path in range(paths)])) not in known:
            rect, square = window, True
            for path in range(paths):
                segments = [point_of(clip, path, at) for at in range(size_of(clip, path))]
                if parts := _outlines(segments, matrix):
                    rect = common(rect, around([point for part in parts for point in part.points]))
                    square = square and len(parts) == 1 and parts[0].fullness > 0.99
            known[key] = rect, square
        return known[key]

    clips, free = batch.each("FPDFPageObj_GetClipPath"), (window, True)
    counts = Batch(clips).each("FPDFClipPath_CountPaths")
    return [
        measure(clip, count) if count > 0 else free
        for clip, count in zip(clips, counts, strict=True)
    ]


def _trace(path: Painted, colour: Sequence[int]) -> None:
    """Gives a path its paints and outlines."""
    filled, stroked, (handle,) = c_int(), c_int(), path.handles
    function("FPDFPath_GetDrawMode")(handle, byref(filled), byref(stroked))
    count = function("FPDFPath_CountSegments")(handle)
    if filled:
        path.fill = _shade(colour)
    if not stroked and count <= 5 and min(sides(path.rect)) < _HAIRLINE:
        x0, y0, x1, y1 = path.rect
        path.outlines = [Outline([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], [], path.rect)]
        return
    matrix = _matrix(handle).multiply(path.frame)
    if stroked:
        path.stroke = _stroke(handle)
        function("FPDFPageObj_GetStrokeWidth")(handle, byref(width := c_float()))
        path.thickness = width.value * math.sqrt(abs(matrix.a * matrix.d - matrix.b * matrix.c))
    path.outlines = _outlines(Batch([handle], count).each("FPDFPath_GetPathSegment"), matrix)


def _outlines(segments: Sequence[int], matrix: pdfium.PdfMatrix) -> list[Outline]:
    parts: list[tuple[list[Point], list[tuple[Point, Point]]]] = []
    xs, ys = (batch := Batch(segments)).outputs("FPDFPathSegment_GetPoint", "f", 2)
    kinds = batch.each("FPDFPathSegment_GetType")
    for point, kind in zip(map(matrix.on_point, xs, ys), kinds, strict=True):
        if kind == raw.FPDF_SEGMENT_MOVETO or not parts:
            parts.append(([], []))
        points, straight = parts[-1]
        if points and kind == raw.FPDF_SEGMENT_LINETO:
            straight.append((points[-1], point))
        points.append(point)
    outlines = (Outline(*part, around(part[0])) for part in parts if len(part[0]) > 1)
    return [outline for outline in outlines if math.isfinite(sum(outline.rect))]


def _stroke(handle: int) -> Shade:
    colour = [c_uint() for _ in "RGBA"]
    function("FPDFPageObj_GetStrokeColor")(handle, *map(byref, colour))
    return _shade([part.value for part in colour])


def _shade(colour: Sequence[int]) -> Shade:
    """A colour that was never set comes as zeros, and is black. Whether it is clear shows later."""
    red, green, blue, alpha = colour
    return (0.3 * red + 0.59 * green + 0.11 * blue) / 255, alpha / 255 if any(colour) else 1


def moved(rect: Sequence[float], matrix: pdfium.PdfMatrix) -> Rect:
    """As `matrix.on_rect`, and several times as fast in the usual case."""
    if matrix.b or matrix.c:
        bounds: Rect = matrix.on_rect(*rect)
        return bounds
    a, d, e, f = matrix.a, matrix.d, matrix.e, matrix.f
    x0, y0, x1, y1 = rect[0] * a + e, rect[1] * d + f, rect[2] * a + e, rect[3] * d + f
    if x0 > x1:
        x0, x1 = x1, x0
    return (x0, y0, x1, y1) if y0 < y1 else (x0, y1, x1, y0)


def covers(thing: Painted, rect: Rect) -> bool:
    """Whether it is sure to paint all of `rect` in its one colour."""
    if not (thing.plain and thing.fill and len(thing.outlines) == 1):
        return False
    (outline,) = thing.outlines
    return holds(common(outline.rect, thing.clip), rect) and outline.fullness > 0.99


def _matrix(handle: int) -> pdfium.PdfMatrix:
    function("FPDFPageObj_GetMatrix")(handle, byref(matrix := raw.FS_MATRIX()))
    return pdfium.PdfMatrix.from_raw(matrix)
