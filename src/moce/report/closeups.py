"""Close-ups of cited print, cut from a picture's own pixels and narrow enough for a phone."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL import Image

from moce.evidence.geometry import Box, clip, enclose, height, width
from moce.evidence.store import Evidence
from moce.report.images import colours, data_url, encoded, highlight, is_print
from moce.schema.query import Picture

_LINE = 22
"""The height, in CSS pixels, at which a line is meant to be shown."""
_DENSITY = 2
_MOST = 8
# These are in heights of a line.
_WIDEST, _TALLEST, _LONGEST, _AROUND = 18, 7, 200, 0.8


class Mark(NamedTuple):
    box: Box
    """As evidence gives it: in the pixels or points of the user's file."""
    colour: str = "#c2255c"
    name: str = ""


class CloseUp(NamedTuple):
    image: Image.Image
    width: int
    """In CSS pixels. The print is still legible where a phone's screen has to narrow it."""
    marks: Sequence[Mark]

    @property
    def jpeg(self) -> bytes:
        return encoded(self.image, "JPEG", quality=85, subsampling=0)

    @property
    def url(self) -> str:
        return data_url(self.jpeg, "jpeg")


def close_ups(picture: Picture, marks: Sequence[Mark]) -> Iterator[CloseUp]:
    """One for each group of neighbouring marks, in their order. Each is cut when it is wanted.

    Print is set upright if `picture` was turned for reading.
    """
    a, _, _, d, _, _ = picture.frame.matrix
    quarters = round(math.atan2(d, a) / (math.pi / 2)) % 4
    shown = picture.shown
    placed = {
        mark: _upright(_in_pixels(mark.box, shown), shown.image.size, quarters) for mark in marks
    }
    groups: list[dict[Mark, Box]] = []
    for mark, box in placed.items():
        if group := next((g for g in groups if _fit_together(list(g.values()), box)), None):
            group[mark] = box
        else:
            groups.append({mark: box})
    return (_close_up(shown.image, group, quarters) for group in groups)


def of_cited(picture: Picture, file: int, cited: Sequence[Evidence]) -> list[CloseUp]:
    """The first few close-ups of the print that is cited on one page of the file at `file`."""
    palette, here = colours(cited), (file, picture.frame.page)
    marks = [
        Mark(item.ref.bbox, palette[item.id], item.id)
        for item in cited
        if item.ref.bbox and is_print(item) and (item.ref.image, item.ref.page) == here
    ]
    # What fills so much of the picture is a whole block, or is legible as it is.
    marks = [m for m in marks if min(width(m.box), height(m.box)) < max(picture.frame.size) / 8]
    return list(islice(close_ups(picture, marks), _MOST))


def _in_pixels(box: Box, picture: Picture) -> Box:
    scales = np.divide(picture.image.size, picture.frame.size)
    return clip((np.tile(scales, 2) * box).tolist(), picture.image.size)


def _upright(box: Box, size: tuple[int, int], quarters: int) -> Box:
    """Where a box lies once a picture of `size` is given so many quarter turns anticlockwise."""
    for _ in range(quarters):
        box, size = (box[1], size[0] - box[2], box[3], size[0] - box[0]), size[::-1]
    return box


def _line(boxes: Sequence[Box]) -> int:
    """The height of the smallest line. A box as thin as a rule is not magnified without bound."""
    return min(max(height(box), width(box) // _LONGEST) for box in boxes)


def _fit_together(group: Sequence[Box], box: Box) -> bool:
    whole, line = enclose([*group, box]), _line([*group, box])
    return width(whole) <= _WIDEST * line and height(whole) <= _TALLEST * line


def _close_up(image: Image.Image, group: dict[Mark, Box], quarters: int) -> CloseUp:
    whole, line = enclose(group.values()), _line(list(group.values()))
    size = image.size[::-1] if quarters % 2 else image.size
    folded = width(whole) > _WIDEST * line
    # A short value is shown with what stands beside it, and a folded line without its neighbours.
    across = max(_AROUND * line, (0.7 * _WIDEST * line - width(whole)) / 2)
    down = (0.2 if folded else _AROUND) * line
    cut = clip((whole[0] - across, whole[1] - down, whole[2] + across, whole[3] + down), size)
    part = image.crop(_upright(cut, size, -quarters % 4)).rotate(90 * quarters, expand=True)
    scale = _DENSITY * _LINE / line
    part = part.resize((math.ceil(part.width * scale), math.ceil(part.height * scale)))
    for mark, box in group.items():
        corners = scale * np.subtract(box, cut[:2] * 2)
        highlight(part, clip(corners.tolist(), part.size), mark.colour)
    if folded:
        part = _folded(part, _WIDEST * _DENSITY * _LINE)
    return CloseUp(part, math.ceil(part.width / _DENSITY), list(group))


def _folded(strip: Image.Image, most: int) -> Image.Image:
    """A long line as several, each broken where there is least ink, which is between words."""
    gap = _DENSITY * _LINE // 5
    ink = np.convolve(np.asarray(strip.convert("L")).std(axis=0), np.ones(gap), "same")
    cuts = [0]
    # The margins are not worth a line of their own.
    room = most + math.ceil(2 * _AROUND * _DENSITY * _LINE)
    while strip.width - cuts[-1] > room:
        start = cuts[-1] + most * 2 // 3
        cuts.append(start + int(ink[start : cuts[-1] + most].argmin()))
    sheet = Image.new("RGB", (room, len(cuts) * strip.height), "white")
    for row, (left, right) in enumerate(zip(cuts, [*cuts[1:], strip.width], strict=True)):
        sheet.paste(strip.crop((left, 0, right, strip.height)), (0, row * strip.height))
    return sheet
