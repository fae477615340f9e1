"""New pictures from old, each of which still knows its place in the user's file."""

import math
from dataclasses import replace
from functools import lru_cache

from PIL import Image

from moce.documents.layout import reading_order, within
from moce.evidence.geometry import Box, area, clip, shared_area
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
    cos, sin = (round(f(math.radians(degrees)), 12) for f in (math.cos, math.sin))
    x, y = (side / 2 for side in image.size)
    across, down = (side / 2 for side in picture.image.size)
    step = (cos, -sin, across - cos * x + sin * y, sin, cos, down - sin * x - cos * y)
    return Picture.of(image, picture.frame.after(step), picture)


def cropped(picture: Picture, box: Box) -> Picture:
    x, y = box[:2]
    crop = Picture.of(picture.image.crop(box), picture.frame.after((1, 0, x, 0, 1, y)), picture)

    def moved(part: TextSource) -> TextSource:
        lines = (
            replace(
                line,
                box=clip(
                    [a - b for a, b in zip(line.box, (x, y) * 2, strict=True)], crop.image.size
                ),
            )
            for line in within(part.lines, box)
        )
        return part._replace(lines=tuple(lines))

    return replace(crop, text=tuple(map(moved, picture.text)))
