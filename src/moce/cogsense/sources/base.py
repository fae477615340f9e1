"""What the readers of the source data sets share."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from string import ascii_uppercase
from typing import Any, NamedTuple

from PIL import Image

from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import sorted_on_disk, validated_puzzle
from moce.schema.errors import InputError

Loader = Callable[[Path | bytes], Image.Image]
"""Decodes an image to upright RGB on white, or raises `InputError`."""

LazyPuzzles = Iterator[tuple[str, Callable[[Random], list[Puzzle]]]]
"""Each source problem's name, and a function that loads its images and makes its puzzles."""

PICTURE = r"\.(?:png|jpe?g|webp)"


class Source(NamedTuple):
    category: str
    read: Callable[[Path, Loader], LazyPuzzles]
    layout: str
    """The files that it expects, for the error on a wrong folder."""


def find(root: Path, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """The sorted files at any depth whose path ends in `pattern`. `root` may be one file."""
    ending = re.compile(rf"(?:^|/)(?:{pattern})$", re.IGNORECASE)
    top = str(root.resolve() if root.is_dir() else root.absolute())
    files = _walk(top) if root.is_dir() else [top]
    for name in sorted_on_disk(name for name in files if ending.search(name.replace("\\", "/"))):
        if match := ending.search(name.replace("\\", "/")):
            yield Path(name), match


def _walk(folder: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith("."):
                yield from _walk(entry.path) if entry.is_dir() else [entry.path]


def pictures_in(folder: Path) -> list[Path]:
    return [path for path, _ in find(folder, rf"\d+{PICTURE}")] if folder.is_dir() else []


def multiple_choice(
    random: Random,
    question: str,
    images: Sequence[Image.Image],
    options: Sequence[Image.Image] | Sequence[str],
    right: int,
    **more: Any,
) -> Puzzle:
    """A puzzle with its options shuffled. The builder gives it an id and a category."""
    if not 0 <= right < len(options) <= len(ascii_uppercase):
        raise InputError(f"has {len(options)} options, and number {right + 1} as the right one")
    order = random.sample(range(len(options)), len(options))
    kind = "options" if isinstance(options[0], str) else "option_images"
    return validated_puzzle(
        "the item",
        id="",
        image=images,
        question=question,
        answers=[ascii_uppercase[order.index(right)]],
        **{kind: [options[at] for at in order]},
        **more,
    )
