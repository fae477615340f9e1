"""Bongard problems as multiple choice (B.2): one positive is hidden among the negatives."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image

from moce.cogsense.puzzle import CRYSTALLIZED, VISUOSPATIAL, Puzzle
from moce.cogsense.sources.base import (
    PICTURE,
    LazyPuzzles,
    Loader,
    Source,
    find,
    multiple_choice,
    pictures_in,
)
from moce.io.rows import Row, json_values, read_rows
from moce.schema.errors import InputError

_VARIANTS = 1000
"""RWR+ numbers the variants of a classic problem in steps of this."""
_OPEN_IMAGES_SCALE = 1.6


def _as_multiple_choice(
    random: Random,
    positives: Sequence[Image.Image],
    negatives: Sequence[Image.Image],
    groups: Sequence[str],
) -> list[Puzzle]:
    if len(positives) < 3 or not negatives:
        raise InputError(f"has {len(positives)} positive and {len(negatives)} negative images")
    examples = list(positives)
    right = examples.pop(random.randrange(len(examples)))
    question = f"Images 1 to {len(examples)} share a concept. Which option shows it too?"
    return [multiple_choice(random, question, examples, [right, *negatives], 0, groups=groups)]


def _folders(root: Path, load: Loader, sides: tuple[str, str], family: str) -> LazyPuzzles:
    last = None
    for path, _ in find(root, rf"(?:{'|'.join(sides)})/\d+{PICTURE}"):
        if (folder := path.parents[1]) != last:
            group = f"{family}:{folder.name}"
            yield folder.name, partial(_folder, [folder / side for side in sides], group, load)
        last = folder


def _folder(sides: Sequence[Path], group: str, load: Loader, random: Random) -> list[Puzzle]:
    positives, negatives = (list(map(load, pictures_in(side))) for side in sides)
    if len(positives) != len(negatives):
        raise InputError(
            f"{sides[0].parent}: its sides have {len(positives)} and {len(negatives)} images"
        )
    return _as_multiple_choice(random, positives, negatives, [group])


def _rwr(root: Path, load: Loader) -> LazyPuzzles:
    """RWR+ lists its problems in a file, and RWR has only folders."""
    indexes = [path for path, _ in find(root, r"dataset\.json")]
    for path in indexes:
        for row in read_rows(path, within="problems"):
            yield f"plus-{row.key('id')}", partial(_rwr_problem, row, path.parent, load)
    if not indexes:
        yield from _folders(root, load, ("left", "right"), "bongard")


def _rwr_problem(row: Row, folder: Path, load: Loader, random: Random) -> list[Puzzle]:
    def side(key: str) -> list[Image.Image]:
        if not isinstance(row.need(key), list):
            raise InputError(f"{row.place}: {key} is not a list")
        entries = [
            e if isinstance(e, str) else Row(e, row.place).need("path") for e in row.need(key)
        ]
        return [load(folder / str(entry).replace("\\", "/")) for entry in entries]

    if not (number := row.key("id")).isdecimal():
        raise InputError(f"{row.place}: the id is {number!r}, not a whole number")
    group = f"bongard:{int(number) % _VARIANTS}"
    return _as_multiple_choice(random, side("left_images"), side("right_images"), [group])


def _hoi(root: Path, load: Loader) -> LazyPuzzles:
    for path, match in find(root, r"bongard_hoi_(?P<split>[^/]+)\.json"):
        for at, (problem, place) in enumerate(json_values(path)):
            yield f"{match['split']}-{at}", partial(_hoi_problem, problem, place, path, load)


def _hoi_problem(
    problem: Any, place: str, file: Path, load: Loader, random: Random
) -> list[Puzzle]:
    try:
        positives, negatives = (
            [_crop_of(record["im_path"], record["crop_bbox"]) for record in problem[side]]
            for side in (0, 1)
        )
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{place}: is not two lists of im_path and crop_bbox") from error

    if not isinstance(problem[-1], str):
        raise InputError(f"{place}: does not end with its concept, such as read++book")

    def cut(name: str, box: tuple[int, ...]) -> Image.Image:
        inner = file.parent / "images" / name
        photo = load(inner if inner.is_file() else file.parent / name)
        limits = photo.size * 2
        x0, y0, x1, y1 = (min(max(at, 0), end) for at, end in zip(box, limits, strict=True))
        if x0 >= x1 or y0 >= y1:
            raise InputError(f"{place}: crop_bbox lies outside {name}")
        return photo.crop((x0, y0, x1, y1))

    # Two crops of one photo have different pixels, so the photos are named too.
    photos = sorted({f"hoi:{name}" for name, _ in positives + negatives})
    groups = [f"hoi:{problem[-1]}", *photos]
    return _as_multiple_choice(
        random, [cut(*c) for c in positives], [cut(*c) for c in negatives], groups
    )


def _crop_of(path: str, box: Sequence[float]) -> tuple[str, tuple[int, ...]]:
    name = re.sub(r"^\./", "", path)
    scale = _OPEN_IMAGES_SCALE if "openimages" in name else 1
    x0, y0, x1, y1 = (int(value * scale) for value in box)
    return name, (x0, y0, x1, y1)


RWR = Source(CRYSTALLIZED, _rwr, "dataset.json, or N/left/0.jpg and N/right/0.jpg")
HOI = Source(CRYSTALLIZED, _hoi, "bongard_hoi_*.json, with the photos beside it or in images/")
LOGO = Source(
    VISUOSPATIAL,
    partial(_folders, sides=("1", "0"), family="logo"),
    "PROBLEM/1/0.png and PROBLEM/0/0.png",
)
