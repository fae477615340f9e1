"""The annotated image: the cited regions, and below them the answer and what it cites."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from moce.evidence.geometry import Box, shared_area
from moce.evidence.store import Evidence
from moce.report.images import UNCITED, captions, colours, figures_of, size_within, tinted
from moce.schema.answer import Answer, answer_text
from moce.schema.query import Query

_EDGE = 1600
_TILE = 640
_COLUMNS = 3
_MARGIN = 16
_SMALL = 15
_INK = "#1b1f24"


def annotate(query: Query, answer: Answer) -> Image.Image:
    figures = figures_of(query)
    pictures = [figure.draw() for figure in figures] + [p.shown for p in query.option_pictures]
    places = [(f.file, f.name, p.frame.page) for f, p in zip(figures, pictures, strict=False)]
    palette = colours(answer)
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
    names = captions(places, len(query.option_pictures))
    heading = 2 * _SMALL if names[0] else 0
    pitch = max(tile.width for tile in tiles), max(tile.height for tile in tiles) + heading
    width = max(min(len(tiles), _COLUMNS) * (pitch[0] + _MARGIN) - _MARGIN, _TILE)
    top = -(-len(tiles) // _COLUMNS) * pitch[1] + _MARGIN
    lines = [
        (line, size, colour)
        for text, size, colour in _legend(query, answer, palette)
        for line in _wrapped(text, size, width - 2 * _MARGIN)
    ]
    height = top + sum(size * 3 // 2 for _, size, _ in lines) + _MARGIN
    sheet = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (name, tile) in enumerate(zip(names, tiles, strict=True)):
        x, y = index % _COLUMNS * (pitch[0] + _MARGIN), index // _COLUMNS * pitch[1]
        draw.text((x + 4, y + 6), name, _INK, _font(_SMALL))
        sheet.paste(tile, (x, y + heading))
    for line, size, colour in lines:
        draw.text((_MARGIN, top), line, colour, _font(size))
        top += size * 3 // 2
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
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
