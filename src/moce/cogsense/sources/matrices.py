"""Fluid intelligence: MaRs, PGM, RAVEN and I-RAVEN."""

import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from PIL import Image

from moce.cogsense.puzzle import FLUID, Puzzle
from moce.cogsense.sheet import montage
from moce.cogsense.sources.base import PICTURE, Load, Problem, Source, choice, find
from moce.schema.errors import InputError

_QUESTION = "Image 1 is a 3 by 3 matrix whose last panel is missing. Which option completes it?"
_PANELS = (16, 160, 160)
_PGM_PANELS = (160, 160, 16)
_MARS_FIRST = rf"(?P<stem>tf\d+_(?P<item>\d+))_T1_(?P<shapes>ss\d+)_(?P<kind>md|pd){PICTURE}"


def _archives(prefix: str, root: Path, load: Load) -> Iterator[Problem]:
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
    # PGM states its axes in the wrong order, but its bytes lie as RAVEN's do.
    panels = [Image.fromarray(panel).convert("RGB") for panel in values.reshape(_PANELS)]
    return [choice(random, _QUESTION, [montage(panels[:8], 3)], panels[8:], target, groups=[group])]


def _mars(root: Path, load: Load) -> Iterator[Problem]:
    for path, match in find(root, _MARS_FIRST):
        # MaRs-VQA repeats the options' names in these two folders.
        if path.parent.parent.name not in ("choiceX", "answer"):
            name = "_".join(match.group("stem", "shapes", "kind"))
            yield name, partial(_mars_item, path, match, load)


def _mars_item(first: Path, match: re.Match[str], load: Load, random: Random) -> list[Puzzle]:
    nested = first.parent.parent.name == "choice"
    folder = first.parents[2] / "question" / "image" if nested else first.parent
    matrix = load(folder / f"{match['stem']}_M_{match['shapes']}{first.suffix}")
    options = [load(first.with_name(first.name.replace("_T1_", f"_T{n}_"))) for n in range(1, 5)]
    # An item's forms and shape sets are one problem, drawn in other ways.
    return [choice(random, _QUESTION, [matrix], options, 0, groups=[f"mars:{match['item']}"])]


MARS = Source(FLUID, _mars, "tf1_1_M_ss1.jpeg, with tf1_1_T1_ss1_md.jpeg to T4")
PGM = Source(FLUID, partial(_archives, "PGM"), "PGM_*.npz")
RAVEN = Source(FLUID, partial(_archives, "RAVEN"), "CONFIGURATION/RAVEN_*.npz")
