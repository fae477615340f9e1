"""Which glyphs a person can see. The page is drawn only if its objects leave that in doubt."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from PIL import ImageChops

from moce.documents.pdf.batches import function
from moce.documents.pdf.glyphs import Glyph
from moce.documents.pdf.objects import PATH, TEXT, Painted, covers
from moce.documents.pdf.rectangles import Index, Rect, common, grown, holds, middle, sides
from moce.documents.pdf.view import View
from moce.evidence.geometry import clip

_CONTRAST = 0.06
"""In lightness. Fainter print is not seen."""
_SMALLEST = 2.0
"""A font size in pixels."""
_THIN = 4.0
"""Pixels. A thinner stroke hides no letter."""

_Doubt = Literal["covered", "faint"]


def visible(
    glyphs: Sequence[Glyph], things: Sequence[Painted], notes: Sequence[Rect], view: View
) -> tuple[list[Glyph], int]:
    """Also how many of the others lie on a drawing or an image, as a scanner's text does.

    `notes` are the places of annotations, which are painted last.
    """
    areas = Index((rect, thing) for thing in things for rect in _areas(thing))
    annotated = Index((rect, rect) for rect in notes)
    texts = defaultdict[Painted, list[Glyph]](list)
    for glyph in glyphs:
        texts[glyph.run.text].append(glyph)
    hidden, backed = set[Glyph](), set[Glyph]()
    doubted = defaultdict[_Doubt, list[Painted]](list)
    for text in (thing for thing in things if thing.kind == TEXT):
        own = texts[text]
        near = areas.meeting(grown(text.rect, -min(1, min(sides(text.rect)) / 2)))
        if any(not covers(thing, text.rect) for thing in near):
            backed.update(own)
        if not text.fill or not text.fill[1] or (own and own[0].run.size < _SMALLEST):
            hidden.update(own)
            continue
        if not holds(text.clip, text.rect):
            hidden.update(g for g in own if not holds(text.clip, middle(g.core) * 2))
        if doubt := "covered" if annotated.meeting(text.rect) else _doubt(text, near):
            doubted[doubt].append(text)
    if doubted:
        hidden.update(_unseen(list(doubted.values()), texts, view))
    if hidden:
        _mark_cuts(glyphs, hidden)
    return [glyph for glyph in glyphs if glyph not in hidden], len(hidden & backed)


def _areas(thing: Painted) -> list[Rect]:
    """Where it may paint enough to hide text, or to change its background."""
    if thing.kind == TEXT:
        return []
    rects = [thing.rect]
    if thing.kind == PATH and thing.thickness <= _THIN:
        rects = [outline.rect for outline in thing.outlines] if thing.fill else []
    shown = (common(rect, thing.clip) for rect in rects)
    return [rect for rect in shown if min(sides(rect)) > _THIN]


def _doubt(text: Painted, near: Sequence[Painted]) -> _Doubt | None:
    assert text.fill
    if near and near[-1].order > text.order:
        return "covered"
    if not text.plain:
        return "faint"
    # The backgrounds that some part of it may have.
    shades = [1.0]
    for thing in near:
        if not (thing.kind == PATH and thing.fill and thing.plain):
            return "faint"
        shades = [thing.fill[0]] if covers(thing, text.rect) else [*shades, thing.fill[0]]
    return "faint" if min(abs(text.fill[0] - shade) for shade in shades) < 3 * _CONTRAST else None


def _unseen(
    groups: Sequence[Sequence[Painted]], texts: dict[Painted, list[Glyph]], view: View
) -> list[Glyph]:
    """The glyphs at whose place nothing changes when their group is left out."""
    unseen = []
    for group in groups:
        glyphs = [glyph for text in group for glyph in texts[text]]
        if not glyphs:
            continue
        places = [clip(glyph.core, view.size) for glyph in glyphs]
        x0, y0, x1, y1 = zip(*places, strict=True)
        left, top, _, _ = part = min(x0), min(y0), max(x1), max(y1) + 8
        whole = view.draw(part)
        handles = [handle for text in group for handle in text.handles]
        for handle in handles:
            function("FPDFPageObj_SetIsActive")(handle, False)
        change = ImageChops.difference(whole, view.draw(part))
        for handle in handles:
            function("FPDFPageObj_SetIsActive")(handle, True)
        marks = change.point(lambda shade: 255 * (shade > 255 * _CONTRAST))
        for glyph, (a, b, c, d) in zip(glyphs, places, strict=True):
            # Punctuation may lie wholly above or below the body of the letters.
            reach = 0 if glyph.text.isalnum() else (d - b) // 3
            if not marks.crop((a - left, b - top - reach, c - left, d - top + reach)).getbbox():
                unseen.append(glyph)
    return unseen


def _mark_cuts(glyphs: Sequence[Glyph], hidden: set[Glyph]) -> None:
    for before, after in pairwise(glyphs):
        if (before in hidden) != (after in hidden):
            gap = (after.left - before.right) / before.run.size
            level = abs(after.base - before.base) < 0.2 * before.run.size
            lost, kept = (before, after) if before in hidden else (after, before)
            widest = 0.65 if lost.run is kept.run else 0.15 if lost.text.isalnum() else -1
            if level and -0.2 < gap < widest:
                kept.cut = True
