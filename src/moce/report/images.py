"""The colours, masks, captions and encodings that the HTML view and the PNG share."""

import base64
import io
from collections.abc import Sequence
from itertools import cycle
from string import ascii_uppercase

from PIL import Image, ImageChops, ImageColor, ImageFilter

from moce.evidence.frame import to_pixels
from moce.evidence.geometry import Box
from moce.evidence.records import RunLengths
from moce.evidence.store import Evidence
from moce.schema.query import Figure, Query

# Each is dark enough to carry white text.
_COLOURS = ("#c2255c", "#1864ab", "#087f5b", "#c2410c", "#6741d9", "#0b7285")
UNCITED = "#5c6773"
_MOST_FIGURES = 12
_MARKER = 0.22
_TINT = 40
"""A mask's opacity. It is low, since a mask is mostly cited for the colour under it."""


def colours(cited: Sequence[Evidence]) -> dict[str, str]:
    """A colour for each piece of cited evidence, by its id, in whatever order it is given."""
    ids = sorted((item.id for item in cited), key=lambda id_: (len(id_), id_))
    return dict(zip(ids, cycle(_COLOURS)))


def is_print(item: Evidence) -> bool:
    """Whether its box holds text, which a tag or an outline would cover."""
    return item.type in ("TEXT", "TABLE") and item.ref.bbox is not None


def highlight(image: Image.Image, box: Box, colour: str) -> None:
    """As with a marker pen: the paper takes the colour, and the ink stays dark."""
    part = image.crop(box)
    marked = ImageChops.multiply(part, Image.new("RGB", part.size, colour))
    image.paste(Image.blend(part, marked, _MARKER), box)


def tinted(mask: RunLengths, colour: str, size: tuple[int, int]) -> Image.Image:
    """The mask as an RGBA layer of `size`: translucent inside, with a solid outline."""
    layer = Image.new("RGBA", size, colour)
    inside = to_pixels(mask).resize(size, Image.Resampling.BOX)
    layer.putalpha(inside)
    layer.paste((*ImageColor.getrgb(colour), _TINT), mask=inside.filter(ImageFilter.MinFilter(5)))
    return layer


def size_within(size: tuple[int, int], edge: int) -> tuple[int, int]:
    """The size, made smaller if it has a side above `edge`."""
    scale = min(edge / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def encoded(image: Image.Image, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def data_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def figures_of(query: Query) -> Sequence[Figure]:
    """Those that are drawn. A sum over a folder may cite more pages than anyone would view."""
    figures = query.figures or [Figure(n, "", picture) for n, picture in enumerate(query.pictures)]
    return figures[: max(_MOST_FIGURES, len(query.pictures))]


def captions(places: Sequence[tuple[int, str, int | None]], options: int) -> list[str]:
    """For each file's index, name and page, then each option. A lone file gets only its page."""
    several = len({file for file, _, _ in places}) + options > 1
    names = [
        ", ".join(
            filter(None, (name or f"Image {file + 1}" * several, f"page {page}" * bool(page)))
        )
        if name or several
        else f"Page {page}" * bool(page)
        for file, name, page in places
    ]
    return names + [f"Option {letter}" for letter in ascii_uppercase[:options]]
