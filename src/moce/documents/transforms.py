"""New pictures from old, each of which still knows its place in the user's file."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from PIL import Image

from moce.documents.layout import reading_order, within
from moce.evidence.frame import Affine
from moce.evidence.geometry import Box, area, clip, shared_area
from moce.evidence.records import TextLine
from moce.schema.query import Picture, TextSource


def with_text(picture: Picture, read: TextSource) -> Picture:
    """Where a text layer has the same text, it is exact and so it stays."""
    if not picture.text:
        return replace(picture, text=(read,))
    (layer,) = picture.text
    new = [
        line
        for line in read.lines
        if sum(shared_area(line.box, known.box) for known in layer.lines) < 0.3 * area(line.box)
    ]
    boxes = {line.box for line in new}
    lines = reading_order([*layer.lines, *new])
    parts = (
        part._replace(lines=tuple(line for line in lines if (line.box in boxes) == (part is read)))
        for part in (layer, read)
    )
    return replace(picture, text=tuple(parts), unread=False)


@lru_cache(maxsize=1)
def turned(picture: Picture, degrees: float) -> Picture:
    """Anticlockwise. Quarter turns change no pixel."""
    image = picture.image.rotate(degrees, Image.Resampling.BILINEAR, True, fillcolor="white")
    step = turning_back(picture.image.size, image.size, degrees)
    return Picture.of(image, picture.frame.after(step), picture)


def turning_back(before: tuple[int, int], after: tuple[int, int], degrees: float) -> Affine:
    """From the pixels of a turned picture to those that it had. Each size is given."""
    cos, sin = (round(f(math.radians(degrees)), 12) for f in (math.cos, math.sin))
    x, y = (side / 2 for side in after)
    across, down = (side / 2 for side in before)
    return cos, -sin, across - cos * x + sin * y, sin, cos, down - sin * x - cos * y


def cropped(picture: Picture, box: Box) -> Picture:
    x, y = box[:2]
    crop = Picture.of(picture.image.crop(box), picture.frame.after((1, 0, x, 0, 1, y)), picture)

    def moved(line: TextLine) -> TextLine:
        x0, y0, x1, y1 = line.box
        new = clip((x0 - x, y0 - y, x1 - x, y1 - y), crop.image.size)
        edges = np.clip(np.subtract(line.words, x), new[0], new[2]).tolist()
        return replace(line, box=new, words=tuple(map(tuple, edges)))

    parts = (p._replace(lines=tuple(map(moved, within(p.lines, box)))) for p in picture.text)
    return replace(crop, text=tuple(parts))
