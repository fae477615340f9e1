"""The rules and shaded rectangles among a page's paths."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from moce.documents.pdf.objects import IMAGE, TEXT, Outline, Painted, on_white
from moce.documents.pdf.rectangles import Index, Rect, around, common, grown, holds, sides

_THICKEST = 6.0
"""In pixels. A thicker stroke is a fill."""
_WHITE = 0.99


def rules_and_fills(things: Sequence[Painted]) -> tuple[list[Rect], list[Rect]]:
    shapes = [
        (rect, white)
        for thing in things
        if thing.kind != TEXT
        for whole, white in _rectangles(thing)
        if min(sides(rect := common(whole, thing.clip))) >= 0 and max(sides(rect)) > 1
    ]
    fills = [rect for rect, white in shapes if not white and min(sides(rect)) > _THICKEST]
    shaded = Index((rect, rect) for rect in fills)
    rules = [
        rect
        for rect, white in shapes
        if min(sides(rect)) <= _THICKEST and (not white or shaded.meeting(rect))
    ]
    return list(dict.fromkeys(rules)), list(dict.fromkeys(fills))


def curves(things: Sequence[Painted]) -> list[Rect]:
    """The bounds of the paths that are no rules or boxes, such as a pie's slices and a graph."""
    return [
        rect
        for thing in things
        if any(min(sides(o.rect)) > _THICKEST and o.fullness < 0.9 for o in thing.outlines)
        and min(sides(rect := common(thing.rect, thing.clip))) > 0
    ]


def _rectangles(thing: Painted) -> Iterator[tuple[Rect, bool]]:
    """Each with whether it is white."""
    if thing.kind == IMAGE and _is_thin(thing.rect):
        yield thing.rect, False
    if thing.stroke:
        white = on_white(thing.stroke) > _WHITE
        for outline in thing.outlines:
            for edge in outline.straight:
                across, down = sides(rect := around(edge))
                if min(across, down) <= min(1, 0.05 * max(across, down)):
                    x, y = (0, thing.thickness / 2) if across > down else (thing.thickness / 2, 0)
                    yield (rect[0] - x, rect[1] - y, rect[2] + x, rect[3] + y), white
    if thing.fill:
        white = on_white(thing.fill) > _WHITE
        yield from ((rect, white) for rect in _filled(thing.outlines))


def _is_thin(rect: Rect) -> bool:
    least, most = sorted(sides(rect))
    return least <= _THICKEST < most / 2


def _filled(outlines: Sequence[Outline]) -> Iterator[Rect]:
    rects = [
        outline.rect for outline in outlines if _is_thin(outline.rect) or outline.fullness > 0.9
    ]
    frames = set[Rect]()
    for pair in pairwise(rects):
        inner, outer = sorted(pair, key=sides)
        # A border is often filled as one rectangle with another cut out of it.
        if inner != outer and holds(outer, inner) and holds(grown(inner, _THICKEST), outer):
            frames.update(pair)
            x0, y0, x1, y1 = outer
            edges = (
                (x0, y0, x1, inner[1]),
                (x0, inner[3], x1, y1),
                (x0, y0, inner[0], y1),
                (inner[2], y0, x1, y1),
            )
            yield from (edge for edge in edges if min(sides(edge)) > 0)
    yield from (rect for rect in rects if rect not in frames)
