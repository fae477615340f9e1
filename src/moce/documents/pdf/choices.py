"""Check boxes and radio buttons, whether they are form fields, drawings or glyphs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from PIL import Image, ImageStat

from moce.documents.pdf.glyphs import Glyph, Layer
from moce.documents.pdf.objects import IMAGE, Painted
from moce.documents.pdf.rectangles import Index, Rect, around, common, grown, holds, middle, sides
from moce.documents.pdf.view import View
from moce.evidence.geometry import clip, enclose, height
from moce.evidence.page import EMPTY, MARKED
from moce.evidence.records import TextLine

_SQUARES, _CROSSED, _CIRCLES, _DOTTED = "☐□▢◻❏❐❑❒⬜", "☒☑⊠⌧▣🗹🗷", "○◯❍⚪", "◉⦿⊙◎⊗🔘"
_SOLID_SQUARES, _SOLID_CIRCLES = "■◼⬛", "●⬤⚫"
_SHAPES = set(_SQUARES + _CROSSED + _CIRCLES + _DOTTED + _SOLID_SQUARES + _SOLID_CIRCLES)
_TICKS = set("xX\N{MULTIPLICATION SIGN}✓✔✕✖✗✘√•●■★◆\ufffd")
_SIDE = 40
"""Pixels, when a box is drawn to be looked at."""
_MOST = 1000
"""A page with more small squares and circles than this is a plot or a map."""


class Choice(NamedTuple):
    rect: Rect
    ticked: bool


class _Shape(NamedTuple):
    rect: Rect
    round: bool
    inside: str
    """One of "empty", "marked" and "solid"."""


def find_choices(
    fields: Sequence[Choice],
    glyphs: list[Glyph],
    things: Sequence[Painted],
    rules: Sequence[Rect],
    layer: Layer,
    view: View,
) -> tuple[list[Choice], list[Glyph]]:
    """Also the glyphs that are neither boxes nor ticks in boxes."""
    em = median([glyph.run.size for glyph in glyphs[::5]]) if glyphs else 10 * view.scale
    symbols = [glyph for glyph in glyphs if glyph.text in _SHAPES and not glyph.run.angle]
    drawn = list(dict.fromkeys(_squares(things, rules, em)))
    if not (fields or symbols or drawn):
        return [], glyphs
    letters = Index((middle(glyph.core) * 2, glyph) for glyph in glyphs)
    coded = _in_codes(glyphs) if symbols else set()
    shapes = [_of_glyph(glyph, layer.ink(glyph), view) for glyph in symbols if glyph not in coded]
    if 0 < len(drawn) <= _MOST:
        drawn = _off_curves(drawn, things)
        others = Index((rect, rect) for rect in drawn)
        shapes += [
            shape
            for rect in drawn
            if _stands_alone(rect, others, letters, view) and (shape := _of_drawing(rect, view))
        ]
    choices = _outermost([*fields, *_meant_as_choices(shapes, view)], len(fields))
    inside = {
        glyph
        for choice in choices
        for glyph in letters.meeting(choice.rect)
        if glyph.text in _TICKS or glyph.text in _SHAPES
    }
    return choices, [glyph for glyph in glyphs if glyph not in inside]


def with_choices(
    lines: Sequence[TextLine], choices: Sequence[Choice], size: tuple[int, int]
) -> list[TextLine]:
    """Each choice starts the line to its right, or is a line of its own."""
    if not choices:
        return list(lines)
    result = list(lines)
    starts = Index(
        ((line.box[0], line.box[1], line.box[0], line.box[3]), n) for n, line in enumerate(lines)
    )
    boxes = Index((choice.rect, choice) for choice in choices)
    labels = {choice: _label(choice.rect, lines, starts, boxes) for choice in choices}
    for choice in _after_labels(labels, lines):
        labels[choice] = None
    for choice, number in labels.items():
        sign, box = MARKED if choice.ticked else EMPTY, clip(choice.rect, size)
        if number is None:
            result.append(TextLine(sign, box, 1.0, words=((box[0], box[2]),)))
        else:
            line = result[number]
            result[number] = replace(
                line,
                text=f"{sign} {line.text}",
                box=enclose([line.box, (box[0], line.box[1], box[2], line.box[3])]),
                words=line.words and ((box[0], box[2]), *line.words),
            )
    return result


def _label(
    rect: Rect, lines: Sequence[TextLine], starts: Index[int], boxes: Index[Choice]
) -> int | None:
    (x, y), side = middle(rect), sides(rect)[1]
    right = starts.meeting((x, y - 0.1 * side, rect[2] + 3 * side, y + 0.1 * side))
    if not right:
        return None
    number = min(right, key=lambda n: (lines[n].box[0] // side, lines[n].box[1]))
    start = lines[number].box[0]
    between = any(other.rect[0] > x for other in boxes.meeting((x, y, start - 1, y)))
    return (
        None if between or start - rect[2] > 1.8 * max(side, height(lines[number].box)) else number
    )


def _after_labels(labels: dict[Choice, int | None], lines: Sequence[TextLine]) -> Iterator[Choice]:
    """The choices of rows such as "Yes ☐ No ☒", where the last has a label on its left only."""
    ends = Index(
        ((line.box[2], line.box[1], line.box[2], line.box[3]), n) for n, line in enumerate(lines)
    )
    owners = {number: choice for choice, number in labels.items() if number is not None}
    for choice in [choice for choice, number in labels.items() if number is None]:
        while True:
            (x, y), side = middle(choice.rect), sides(choice.rect)[1]
            left = ends.meeting((choice.rect[0] - 2 * side, y, x, y))
            if not left or left[0] not in owners:
                break
            yield (choice := owners.pop(left[0]))


def _squares(things: Sequence[Painted], rules: Sequence[Rect], em: float) -> Iterator[Rect]:
    """The box-sized bounds of closed paths and images, and of corners that two rules make."""
    for thing in things:
        if thing.kind == IMAGE and _is_box_sized(thing.rect, em):
            yield thing.rect
        for outline in thing.outlines:
            rect = grown(outline.rect, thing.thickness / 2)
            sized = len(outline.points) > 3 and _is_box_sized(rect, em)
            if sized and holds(thing.clip, outline.rect) and outline.fullness > 0.7:
                yield rect
    short = [rule for rule in rules if max(sides(rule)) < 60]
    uprights = Index((rule, rule) for rule in short if sides(rule)[1] > sides(rule)[0])
    for top in (rule for rule in short if sides(rule)[0] > sides(rule)[1]):
        for left in uprights.meeting(grown((top[0], top[1], top[0], top[3]), 1)):
            rect = left[0], top[1], top[2] + top[0] - left[0], left[3] + left[1] - top[1]
            if abs(left[1] - top[1]) < 3 and _is_box_sized(rect, em):
                yield rect


def _is_box_sized(rect: Rect, em: float) -> bool:
    least, most = sorted(sides(rect))
    return least > 0.5 * em and most < min(2.4 * em, 1.25 * least)


def _off_curves(rects: Sequence[Rect], things: Sequence[Painted]) -> list[Rect]:
    """Without those that mark a point on a chart's line, or the middle of it in the legend."""
    centres = Index((grown(middle(rect) * 2, 0.1 * sides(rect)[0]), rect) for rect in rects)
    markers = {
        rect
        for thing in things
        if thing.stroke
        for outline in thing.outlines
        for edge in outline.straight
        for point in (*edge, middle(around(edge)))
        for rect in centres.meeting(point * 2)
        if max(sides(outline.rect)) > 2 * sides(rect)[0]
    }
    return [rect for rect in rects if rect not in markers]


def _stands_alone(rect: Rect, others: Index[Rect], letters: Index[Glyph], view: View) -> bool:
    """Whether it has text on its row, holds none, and is not one cell of a grid or a comb."""
    side, y = sides(rect)[0], middle(rect)[1]
    if any(glyph.text not in _TICKS | _SHAPES for glyph in letters.meeting(rect)):
        return False
    for other in others.meeting(grown(rect, 0.5)):
        if abs(sides(other)[0] - side) < 0.1 * side and min(sides(common(other, rect))) < side / 2:
            return False
    return bool(letters.meeting((0, y - side, view.size[0], y + side)))


def _in_codes(glyphs: Sequence[Glyph]) -> set[Glyph]:
    """The shapes that touch a sign or a like shape, as in "□-12" and "○○", and so are text."""
    return {
        shape
        for pair in pairwise(glyphs)
        for shape, other in (pair, pair[::-1])
        if shape.text in _SHAPES
        and shape.text not in MARKED + EMPTY + "☑"
        and not other.text.isalnum()
        and abs(pair[1].left - pair[0].right) < 0.1 * shape.run.size
        and pair[0].base == pair[1].base
    }


def _of_glyph(glyph: Glyph, ink: Rect, view: View) -> _Shape:
    inside = "marked"
    if glyph.text in _SOLID_SQUARES + _SOLID_CIRCLES:
        inside = "solid"
    elif glyph.text in _SQUARES + _CIRCLES:
        darkest, lightest = _extremes(view.draw(grown(ink, -0.3 * min(sides(ink))), 3))
        inside = "marked" if lightest - darkest > 80 or lightest < 100 else "empty"
    rect = min(ink[0], glyph.core[0]), ink[1], ink[2], ink[3]
    return _Shape(rect, glyph.text in _CIRCLES + _DOTTED + _SOLID_CIRCLES, inside)


def _of_drawing(rect: Rect, view: View) -> _Shape | None:
    """`None` unless the picture shows a closed border there."""
    side = max(sides(rect))
    margin = _SIDE // 10
    image = view.draw(grown(rect, side / 10), _SIDE / side).resize((_SIDE + 2 * margin,) * 2)

    def part(x0: float, y0: float, x1: float, y1: float) -> Image.Image:
        a, b, c, d = (round(margin + _SIDE * share) for share in (x0, y0, x1, y1))
        return image.crop((a, b, c, d))

    paper = ImageStat.Stat(image.crop((0, 0, image.width, 2))).median[0]

    def inked(*shares: float) -> bool:
        return _extremes(part(*shares))[0] < paper - 40

    def bordered(at: float, depth: float) -> list[bool]:
        low, high, near, far = at - 0.03, at + 0.03, -0.03, depth
        return [
            inked(low, near, high, far),
            inked(low, 1 - far, high, 1 - near),
            inked(near, low, far, high),
            inked(1 - far, low, 1 - near, high),
        ]

    if not all(bordered(0.5, 0.12) + bordered(0.3, 0.2) + bordered(0.7, 0.2)):
        return None
    circle = sum(bordered(0.12, 0.07) + bordered(0.88, 0.07)) < 5
    centre = part(0.25, 0.25, 0.75, 0.75)
    darkest, lightest = _extremes(centre)
    beside = _extremes(part(0.14, 0.3, 0.86, 0.7))[1]
    white_mark = lightest - ImageStat.Stat(centre).median[0] > 30
    if white_mark or max(lightest, beside) - darkest > 70:
        return _Shape(rect, circle, "marked")
    if lightest < 70:
        return _Shape(rect, circle, "solid")
    # A legend's swatch is coloured right up to its edge.
    edge = _extremes(part(-0.03, 0.4, 0.15, 0.6))[0]
    return _Shape(rect, circle, "empty") if darkest > 200 and edge < darkest - 30 else None


def _extremes(image: Image.Image) -> tuple[int, int]:
    darkest, lightest = ImageStat.Stat(image).extrema[0]
    return darkest, lightest


def _meant_as_choices(shapes: Sequence[_Shape], view: View) -> Iterator[Choice]:
    """Circles and solid squares are also bullets, so they count only in line with opposites."""
    index = Index((middle(shape.rect) * 2, shape) for shape in shapes)
    for rect, circle, inside in shapes:
        (x, y), side = middle(rect), sides(rect)[1]
        row = 0, y - side / 4, view.size[0], y + side / 4
        column = x - side / 4, y - 12 * side, x + side / 4, y + 12 * side
        if not (circle or inside == "solid") or any(
            other.round == circle
            and abs(sides(other.rect)[1] - side) < 0.2 * side
            and (other.inside == "empty") != (inside == "empty")
            for other in index.meeting(row) + index.meeting(column)
        ):
            yield Choice(rect, inside != "empty")


def _outermost(choices: Sequence[Choice], fields: int) -> list[Choice]:
    """One for each place: the form field there, of which the first are, or else the largest."""
    ranked = [*choices[:fields], *sorted(choices[fields:], key=lambda one: -sides(one.rect)[0])]
    index = Index((choice.rect, number) for number, choice in enumerate(ranked))
    return [
        choice
        for number, choice in enumerate(ranked)
        if number <= min(index.meeting(middle(choice.rect) * 2), default=number)
    ]
