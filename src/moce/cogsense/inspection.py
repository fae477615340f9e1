"""Inspecting a set: how often the options alone give the answer away, and a contact sheet."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps
from pydantic import BaseModel

from moce.cogsense.puzzle import Puzzle, pixels
from moce.cogsense.splits import Stratum

SHORTCUTS = ("chance", "first option", "nearest the mean", "farthest from it", "most ink")

_SIDE = 64
_GAP = 8
_THUMB = 88
_LINE = 15
_WIDTH = 1500
_WRAP = 62
_TEXT_WIDTH = 400
_MOST_LINES = 12
_STRIPS = 15


class Audit(BaseModel):
    task: str
    level: int | None
    items: int
    with_option_images: int
    solved: dict[str, float]
    """For each of `SHORTCUTS`, the percentage of the items with option images that it solves."""


def audit(puzzles: Iterable[Puzzle]) -> list[Audit]:
    tallies: dict[Stratum, Counter[str]] = {}
    for puzzle in puzzles:
        tally = tallies.setdefault(Stratum.of(puzzle), Counter())
        tally["items"] += 1
        if puzzle.target is not None:
            tally["pictured"] += 1
            scores = _scores(list(map(pixels, puzzle.option_images)))
            # Options that tie share the credit equally.
            best = np.isclose(scores, scores.max(1, keepdims=True), rtol=1e-9)
            credit = best[:, puzzle.target - len(puzzle.image)] / best.sum(1)
            tally.update(dict(zip(SHORTCUTS, credit.tolist(), strict=True)))
    return [
        Audit(
            task=stratum.task,
            level=stratum.level,
            items=tally["items"],
            with_option_images=tally["pictured"],
            solved={
                name: round(100 * tally[name] / tally["pictured"], 2)
                for name in (SHORTCUTS if tally["pictured"] else ())
            },
        )
        for stratum, tally in tallies.items()
    ]


def _scores(options: Sequence[Image.Image]) -> NDArray[np.float64]:
    """Scores as (shortcuts, options). Each shortcut picks the option that it scores highest."""
    small = [option.resize((_SIDE, _SIDE), Image.Resampling.BOX) for option in options]
    values = np.array(small, float).reshape(len(options), -1)
    distances = np.square(values - values.mean(0)).sum(1)
    places = np.arange(len(options))
    return np.array([0 * places, -places, -distances, distances, -values.sum(1)])


def save_contact_sheet(puzzles: Iterable[Puzzle], path: Path) -> None:
    """Draw the first few items of each task and level, with the right option framed."""
    firsts: dict[tuple[str, int], list[Puzzle]] = {}
    for puzzle in puzzles:
        if len(kind := firsts.setdefault((puzzle.task, puzzle.level or 0), [])) < _STRIPS:
            kind.append(puzzle)
    each = max(_STRIPS // len(firsts), 1)
    strips = [_draw_item(puzzle) for kind in sorted(firsts) for puzzle in firsts[kind][:each]]
    size = max(strip.width for strip in strips), sum(strip.height for strip in strips)
    page, top = Image.new("RGB", size, "white"), 0
    for strip in strips:
        page.paste(strip, (0, top))
        ImageDraw.Draw(page).line([(0, top), (page.width, top)], "lightgrey")
        top += strip.height
    page.save(path, "PNG")


def _draw_item(puzzle: Puzzle) -> Image.Image:
    texts = [puzzle.question, *map("{}. {}".format, puzzle.letters, puzzle.options)]
    lines = [
        (line, colour)
        for text, colour in (
            (f"{puzzle.id}: {puzzle.answer}", "black"),
            (" ".join(texts), "dimgrey"),
            (puzzle.rationale, "darkgreen"),
        )
        for line in textwrap.wrap(text, _WRAP, max_lines=_MOST_LINES)
    ]
    step = _THUMB + _GAP
    across = min((_WIDTH - _TEXT_WIDTH) // step, len(puzzle.panels))
    down = -(-len(puzzle.panels) // across)
    size = _TEXT_WIDTH + across * step, max(down * (step + _LINE), len(lines) * _LINE) + _GAP
    strip = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(strip), ImageFont.load_default(12)
    for at, (line, colour) in enumerate(lines):
        pen.text((_GAP, _GAP / 2 + at * _LINE), line, colour, font)
    labels = [*(f"image {n + 1}" for n in range(len(puzzle.image))), *puzzle.letters]
    for at, picture in enumerate(puzzle.pictures()):
        left, top = _TEXT_WIDTH + at % across * step, _GAP // 2 + at // across * (step + _LINE)
        pen.text((left, top), labels[at], "black", font)
        strip.paste(ImageOps.pad(picture, (_THUMB, _THUMB), color="white"), (left, top + _LINE))
        if at == puzzle.target:
            box = (left - 3, top + _LINE - 1, left + _THUMB + 2, top + _LINE + _THUMB + 2)
            pen.rectangle(box, outline="darkgreen", width=3)
    return strip
