"""The annotated image: the cited regions, and below them the answer and what it cites."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from moce.evidence.geometry import Box, clip, shared_area
from moce.evidence.store import Evidence
from moce.models.libraries import import_extra
from moce.report.closeups import CloseUp, of_cited
from moce.report.images import (
    UNCITED,
    captions,
    colours,
    figures_of,
    highlight,
    is_print,
    size_within,
    tinted,
)
from moce.schema.answer import Answer, CheckedAnswer, answer_text
from moce.schema.query import Query

_EDGE = 1600
_TILE = 640
_COLUMNS = 3
_MOST_CLOSE_UPS = 8
_MARGIN = 16
_SMALL = 15
_INK = "#1b1f24"


def annotate(query: Query, answer: Answer) -> Image.Image:
    figures = figures_of(query)
    drawn = [figure.draw() for figure in figures]
    pictures = [picture.shown for picture in (*drawn, *query.option_pictures)]
    places = [(f.file, f.name, p.frame.page) for f, p in zip(figures, pictures, strict=False)]
    palette = colours(answer.cited)
    tiles = [
        _marked(
            picture.image.resize(size_within(picture.image.size, _TILE if pictures[1:] else _EDGE)),
            picture.frame.size,
            [
                item
                for item in answer.cited
                if (item.ref.image, item.ref.page)
                in (place[::2] for place in places[index : index + 1])
            ],
            palette,
        )
        for index, picture in enumerate(pictures)
    ]
    widest = max(tile.width for tile in tiles)
    names = [
        "\n".join(_wrapped(name, _SMALL, max(widest - 8, 8 * _SMALL)))
        for name in captions(places, len(query.option_pictures))
    ]
    heading = (max(name.count("\n") for name in names) + 2) * _SMALL * 5 // 4 if names[0] else 0
    pitch = widest, max(tile.height for tile in tiles) + heading
    width = max(min(len(tiles), _COLUMNS) * (pitch[0] + _MARGIN) - _MARGIN, _TILE)
    top = -(-len(tiles) // _COLUMNS) * pitch[1] + _MARGIN
    lines = [
        (line, size, colour)
        for text, size, colour in _legend(query, answer, palette)
        for line in _wrapped(text, size, width - 2 * _MARGIN)
    ]
    close_ups = [
        _captioned(one)
        for figure, picture in zip(figures, drawn, strict=True)
        for one in of_cited(picture, figure.file, answer.decisive_first)
    ][:_MOST_CLOSE_UPS]
    height = (
        top
        + sum(one.height for one in close_ups)
        + sum(size * 3 // 2 for _, size, _ in lines)
        + _MARGIN
    )
    sheet = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (name, tile) in enumerate(zip(names, tiles, strict=True)):
        x, y = index % _COLUMNS * (pitch[0] + _MARGIN), index // _COLUMNS * pitch[1]
        draw.text((x + 4, y + 6), name, _INK, _font(_SMALL))
        sheet.paste(tile, (x, y + heading))
    for one in close_ups:
        sheet.paste(one, (_MARGIN, top))
        top += one.height
    for line, size, colour in lines:
        draw.text((_MARGIN, top), line, colour, _font(size))
        top += size * 3 // 2
    return sheet


def _captioned(close_up: CloseUp) -> Image.Image:
    image = ImageOps.contain(close_up.image, (close_up.width, close_up.image.height))
    sheet = Image.new("RGB", (_TILE - 2 * _MARGIN, image.height + 2 * _SMALL), "white")
    sheet.paste(image)
    x = 0.0
    for mark in close_up.marks:
        ImageDraw.Draw(sheet).text((x, image.height + 2), mark.name, mark.colour, _font(_SMALL))
        x += _font(_SMALL).getlength(f"{mark.name}  ")
    return sheet


def _marked(
    tile: Image.Image, size: tuple[int, int], items: Sequence[Evidence], palette: dict[str, str]
) -> Image.Image:
    for item in items:
        if item.ref.mask:
            layer = tinted(item.ref.mask, palette[item.id], tile.size)
            tile.paste(layer, mask=layer)
    draw, scale = ImageDraw.Draw(tile), tile.width / size[0]
    boxes: dict[str, Box] = {}
    for item in items:
        if item.ref.bbox:
            x0, y0, x1, y1 = (round(at * scale) for at in item.ref.bbox)
            if is_print(item):
                highlight(tile, clip((x0, y0, x1, y1), tile.size), palette[item.id])
                continue
            boxes[item.id] = x0, y0, x1, y1
            draw.rectangle((x0 - 1, y0 - 1, x1 + 1, y1 + 1), outline="white", width=4)
            draw.rectangle(boxes[item.id], outline=palette[item.id], width=2)
    taken = list(boxes.values())
    for name, box in boxes.items():
        taken.append(tag := _place(name, box, taken, tile.size))
        draw.rectangle(tag, palette[name])
        draw.text((tag[0] + 3, tag[1] + 1), name, "white", _font(_SMALL))
    return tile


def _place(name: str, box: Box, taken: Sequence[Box], frame: tuple[int, int]) -> Box:
    """The place for a box's label, at the side where it covers least of `taken`."""
    w, h = round(_font(_SMALL).getlength(name)) + 6, _SMALL + 4
    corners = (box[0], box[1] - h), (box[0] - w, box[1]), (box[2], box[1]), (box[0], box[3])
    inside = ((max(min(x, frame[0] - w), 0), max(min(y, frame[1] - h), 0)) for x, y in corners)
    return min(
        ((x, y, x + w, y + h) for x, y in inside),
        key=lambda tag: sum(shared_area(tag, other) for other in taken),
    )


def _legend(query: Query, answer: Answer, palette: dict[str, str]) -> list[tuple[str, int, str]]:
    notes = [answer.support_text, *(f"Warning: {w}" for w in answer.warnings)]
    if answer.alternatives:
        notes.append(f"Also possible: {'; '.join(answer.alternatives)}")
    if isinstance(answer, CheckedAnswer):
        notes += [f"{c.support}: {c.text} {' '.join(c.cites)}" for c in answer.claims]
    return [
        (query.question, 17, _INK),
        (answer_text(answer.answer, query.options), 24, _INK),
        *((note, _SMALL, UNCITED) for note in notes),
        *((f"{e.id}: {e.text} ({_source(e)})", _SMALL, palette[e.id]) for e in answer.cited),
    ]


def _source(item: Evidence) -> str:
    return ", ".join(filter(None, (item.expert, item.ref.file)))


def _wrapped(text: str, size: int, width: int) -> Iterator[str]:
    line = ""
    for character in " ".join(text.split()):
        if _font(size).getlength(line + character) > width:
            full, _, line = line.rpartition(" ") if " " in line else (line, "", "")
            yield full
        line += character
    yield line


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, since Pillow's own font has little more than ASCII."""
    folder = import_extra("matplotlib", "plots").get_data_path()
    return ImageFont.truetype(Path(folder, "fonts/ttf/DejaVuSans.ttf"), size)
