"""Images laid out together: a matrix as one picture, and a contact sheet of a set."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from moce.cogsense.puzzle import Puzzle

_GAP = 8
_THUMB = 88
_LINE = 15
_WIDTH = 1500
_WRAP = 62
_WORDS = 400
"""Pixels for the text."""
_MOST_LINES = 12
_STRIPS = 15


def montage(panels: Sequence[Image.Image], across: int) -> Image.Image:
    """Equal panels in rows. A cell that is left over shows a question mark."""
    width, height = (side + _GAP for side in panels[0].size)
    down = -(-len(panels) // across)
    page = Image.new("RGB", (across * width + _GAP, down * height + _GAP), "grey")
    for at in range(across * down):
        corner = (_GAP + at % across * width, _GAP + at // across * height)
        page.paste(panels[at] if at < len(panels) else _blank(panels[0].size), corner)
    return page


@cache
def _blank(size: tuple[int, int]) -> Image.Image:
    image, middle = Image.new("RGB", size, "white"), (size[0] / 2, size[1] / 2)
    ImageDraw.Draw(image).text(middle, "?", "black", ImageFont.load_default(middle[1]), "mm")
    return image


def save_contact_sheet(puzzles: Iterable[Puzzle], path: Path) -> None:
    """The first few items of each task and level, with the right option framed."""
    firsts: dict[tuple[str, int], list[Puzzle]] = {}
    for puzzle in puzzles:
        if len(kind := firsts.setdefault((puzzle.task, puzzle.level or 0), [])) < _STRIPS:
            kind.append(puzzle)
    each = max(_STRIPS // len(firsts), 1)
    strips = [_strip(puzzle) for kind in sorted(firsts) for puzzle in firsts[kind][:each]]
    size = max(strip.width for strip in strips), sum(strip.height for strip in strips)
    page, top = Image.new("RGB", size, "white"), 0
    for strip in strips:
        page.paste(strip, (0, top))
        ImageDraw.Draw(page).line([(0, top), (page.width, top)], "lightgrey")
        top += strip.height
    page.save(path, "PNG")


def _strip(puzzle: Puzzle) -> Image.Image:
    said = [puzzle.question, *map("{}. {}".format, puzzle.letters, puzzle.options)]
    lines = [
        (line, colour)
        for text, colour in (
            (f"{puzzle.id}: {puzzle.answer}", "black"),
            (" ".join(said), "dimgrey"),
            (puzzle.rationale, "darkgreen"),
        )
        for line in textwrap.wrap(text, _WRAP, max_lines=_MOST_LINES)
    ]
    step = _THUMB + _GAP
    across = min((_WIDTH - _WORDS) // step, len(puzzle.panels))
    down = -(-len(puzzle.panels) // across)
    size = _WORDS + across * step, max(down * (step + _LINE), len(lines) * _LINE) + _GAP
    strip = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(strip), ImageFont.load_default(12)
    for at, (line, colour) in enumerate(lines):
        pen.text((_GAP, _GAP / 2 + at * _LINE), line, colour, font)
    labels = [*(f"image {n + 1}" for n in range(len(puzzle.image))), *puzzle.letters]
    for at, picture in enumerate(puzzle.pictures()):
        left, top = _WORDS + at % across * step, _GAP // 2 + at // across * (step + _LINE)
        pen.text((left, top), labels[at], "black", font)
        strip.paste(ImageOps.pad(picture, (_THUMB, _THUMB), color="white"), (left, top + _LINE))
        if at == puzzle.target:
            box = (left - 3, top + _LINE - 1, left + _THUMB + 2, top + _LINE + _THUMB + 2)
            pen.rectangle(box, outline="darkgreen", width=3)
    return strip
