"""The colour and the mask with which a piece of evidence is drawn."""

from itertools import cycle

from PIL import Image, ImageColor, ImageFilter

from moce.evidence.masks import to_pixels
from moce.evidence.records import RunLengths
from moce.schema.answer import Answer

# Each is dark enough to carry white text.
_COLOURS = ("#c2255c", "#1864ab", "#087f5b", "#c2410c", "#6741d9", "#0b7285")
UNCITED = "#5c6773"
_TINT = 40
"""Faint, since a mask is mostly cited for the colour under it."""


def colours(answer: Answer) -> dict[str, str]:
    """By id, for the cited evidence."""
    return dict(zip((item.id for item in answer.cited), cycle(_COLOURS)))


def tinted(mask: RunLengths, colour: str, size: tuple[int, int]) -> Image.Image:
    """A layer for the whole picture, at `size`: see-through, with a solid rim."""
    layer = Image.new("RGBA", size, colour)
    inside = to_pixels(mask).resize(size, Image.Resampling.BOX)
    layer.putalpha(inside)
    layer.paste((*ImageColor.getrgb(colour), _TINT), mask=inside.filter(ImageFilter.MinFilter(5)))
    return layer
