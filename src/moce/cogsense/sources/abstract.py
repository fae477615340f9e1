"""Abstract reasoning sets: the matrices of MaRs, PGM and (I-)RAVEN, and CVR's odd one out."""

import re
import zlib
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from random import Random
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from PIL import Image, ImageDraw, ImageFont

from moce.cogsense.puzzle import FLUID, ROUTINES, Puzzle, pixels
from moce.cogsense.sources.base import PICTURE, LazyPuzzles, Loader, Source, find, multiple_choice
from moce.schema.errors import InputError

_QUESTION = "Image 1 is a 3 by 3 matrix whose last panel is missing. Which option completes it?"
_GAP = 8
_PANELS = (16, 160, 160)
_PGM_PANELS = (160, 160, 16)
_MARS_FIRST = rf"(?P<stem>tf\d+_(?P<item>\d+))_T1_(?P<shapes>ss\d+)_(?P<kind>md|pd){PICTURE}"
_CVR_QUESTION = (
    "Image 1 shows the four options in reading order. Three follow one rule. Which does not?"
)
_CVR_BORDER = 4


def _archives(prefix: str, root: Path, load: Loader) -> LazyPuzzles:
    for path, match in find(root, rf"(?P<name>[^/]*/{prefix}_[^/]+)\.npz"):
        yield match["name"], partial(_archive, path, f"{prefix.lower()}:{match['name']}")


def _archive(path: Path, group: str, random: Random) -> list[Puzzle]:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            values, target = archive["image"], int(archive["target"].item())
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not an archive of an image and a target: {error}") from error
    if values.shape not in (_PANELS, _PGM_PANELS) or values.dtype != np.uint8:
        raise InputError(f"{path}: holds {values.dtype} {values.shape}, not 16 panels of bytes")
    # PGM declares its axes in the wrong order, but its bytes are laid out as RAVEN's are.
    panels = [Image.fromarray(panel).convert("RGB") for panel in values.reshape(_PANELS)]
    return [
        multiple_choice(
            random, _QUESTION, [_montage(panels[:8], 3)], panels[8:], target, groups=[group]
        )
    ]


def _mars(root: Path, load: Loader) -> LazyPuzzles:
    for path, match in find(root, _MARS_FIRST):
        # MaRs-VQA repeats the options' names in these two folders.
        if path.parent.parent.name not in ("choiceX", "answer"):
            name = "_".join(match.group("stem", "shapes", "kind"))
            yield name, partial(_mars_item, path, match, load)


def _mars_item(first: Path, match: re.Match[str], load: Loader, random: Random) -> list[Puzzle]:
    nested = first.parent.parent.name == "choice"
    folder = first.parents[2] / "question" / "image" if nested else first.parent
    matrix = load(folder / f"{match['stem']}_M_{match['shapes']}{first.suffix}")
    options = [load(first.with_name(first.name.replace("_T1_", f"_T{n}_"))) for n in range(1, 5)]
    # All forms and shape sets of an item are the same problem, drawn differently.
    return [
        multiple_choice(random, _QUESTION, [matrix], options, 0, groups=[f"mars:{match['item']}"])
    ]


def _montage(panels: Sequence[Image.Image], across: int) -> Image.Image:
    """Lay equal panels out in rows. A cell that is left over shows a question mark."""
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


def _cvr(root: Path, load: Loader) -> LazyPuzzles:
    for path, match in find(root, r"(?P<name>[^/]+/(?:train|val|test|test_gen)/\d+)\.png"):
        yield match["name"], partial(_cvr_item, path, match["name"], load)


def _cvr_item(path: Path, name: str, load: Loader, random: Random) -> list[Puzzle]:
    strip = load(path)
    if strip.width != 4 * (side := strip.height) or side <= 2 * _CVR_BORDER:
        raise InputError(f"{path}: is {strip.width} x {side}, not four square panels in a row")
    panels = [
        strip.crop((left + _CVR_BORDER, _CVR_BORDER, left + side - _CVR_BORDER, side - _CVR_BORDER))
        for left in range(0, strip.width, side)
    ]
    puzzle = multiple_choice(random, _CVR_QUESTION, [strip], panels, 3, groups=[f"cvr:{name}"])
    # The strip itself would give the answer away.
    return [puzzle.replace(image=(_montage(list(map(pixels, puzzle.option_images)), 2),))]


MARS = Source(FLUID, _mars, "tf1_1_M_ss1.jpeg, with tf1_1_T1_ss1_md.jpeg to T4")
PGM = Source(FLUID, partial(_archives, "PGM"), "PGM_*.npz")
RAVEN = Source(FLUID, partial(_archives, "RAVEN"), "CONFIGURATION/RAVEN_*.npz")
CVR = Source(ROUTINES, _cvr, "TASK/train/00000.png")
