"""Scaling, tiling and padding a picture into what a model is shown."""

import math
import textwrap

from PIL import Image, ImageDraw, ImageFont, ImageOps

_MAX_ASPECT = 16
_MIN_SIDE = 32
_HEADER_POINTS = 36
_HEADER_MARGIN = 5
_HEADER_COLUMNS = 80
_PAGE_SIDE = 3072
_PAGE_ASPECT = 6


def fill_tiles(image: Image.Image, edge: int, side: int) -> Image.Image:
    """Stretch to whole tiles in one step. Shrinking first would lose detail on the shorter side."""
    across, down = (math.ceil(length * edge / max(image.size) / side) for length in image.size)
    return image.resize((across * side, down * side), Image.Resampling.LANCZOS, reducing_gap=3)


def shrunk(image: Image.Image, edge: int | None) -> Image.Image:
    """The image scaled down so that no side is longer than `edge`, if that is given."""
    if not edge or max(image.size) <= edge:
        return image
    across, down = (max(1, round(side * edge / max(image.size))) for side in image.size)
    return image.resize((across, down))


def within_limits(image: Image.Image) -> Image.Image:
    """Pad a tiny or very narrow image with white, since processors cannot take those."""
    least = max(_MIN_SIDE, max(image.size) // _MAX_ASPECT)
    if min(image.size) >= least:
        return image
    if max(image.size) < _MIN_SIDE:
        return ImageOps.pad(image, (_MIN_SIDE, _MIN_SIDE), color="white")
    scale = min(1.0, 4096 / max(image.size))
    size = [round(max(side, least) * scale) for side in image.size]
    page = Image.new("RGB", (size[0], size[1]), "white")
    page.paste(
        image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    )
    return page


def with_header(image: Image.Image, instruction: str) -> Image.Image:
    """Print the instruction above the image, as in training, in the font that Pillow ships."""
    # The patches hold half a megapixel, so more than this would only cost memory.
    if max(image.size) > _PAGE_SIDE:
        across, down = (max(1, side * _PAGE_SIDE // max(image.size)) for side in image.size)
        image = image.resize((across, down))
    if image.height > _PAGE_ASPECT * image.width:
        image = ImageOps.pad(image, (image.height // _PAGE_ASPECT, image.height), color="white")
    if not instruction:
        return image
    font = ImageFont.load_default(_HEADER_POINTS)
    instruction = textwrap.fill(instruction, _HEADER_COLUMNS)
    _, _, width, height = ImageDraw.Draw(image).textbbox((0, 0), instruction, font)
    size = (int(width) + 2 * _HEADER_MARGIN, int(height) + 2 * _HEADER_MARGIN)
    header = Image.new("RGB", size, "white")
    ImageDraw.Draw(header).text((_HEADER_MARGIN,) * 2, instruction, fill="black", font=font)
    width = max(header.width, image.width)
    top, bottom = (
        part.resize((width, max(1, part.height * width // part.width))) for part in (header, image)
    )
    page = Image.new("RGB", (width, top.height + bottom.height))
    page.paste(top)
    page.paste(bottom, (0, top.height))
    return page
