"""CVR: a strip of four panels, of which the last breaks the rule of the others."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from moce.cogsense.puzzle import ROUTINES, Puzzle, pixels
from moce.cogsense.sheet import montage
from moce.cogsense.sources.base import Load, Problem, Source, choice, find
from moce.schema.errors import InputError

_QUESTION = (
    "Image 1 shows the four options in reading order. Three follow one rule. Which does not?"
)
_BORDER = 4


def _read(root: Path, load: Load) -> Iterator[Problem]:
    for path, match in find(root, r"(?P<name>[^/]+/(?:train|val|test|test_gen)/\d+)\.png"):
        yield match["name"], partial(_strip, path, match["name"], load)


def _strip(path: Path, name: str, load: Load, random: Random) -> list[Puzzle]:
    strip = load(path)
    if strip.width != 4 * (side := strip.height) or side <= 2 * _BORDER:
        raise InputError(f"{path}: is {strip.width} x {side}, not four square panels in a row")
    panels = [
        strip.crop((left + _BORDER, _BORDER, left + side - _BORDER, side - _BORDER))
        for left in range(0, strip.width, side)
    ]
    puzzle = choice(random, _QUESTION, [strip], panels, 3, groups=[f"cvr:{name}"])
    # The strip itself would give the answer away.
    return [puzzle.but(image=(montage(list(map(pixels, puzzle.option_images)), 2),))]


SOURCE = Source(ROUTINES, _read, "TASK/train/00000.png")
