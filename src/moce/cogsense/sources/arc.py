"""ARC-AGI 1 and 2 as multiple choice (B.2): the wrong options are edits of the answer."""

from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image

from moce.cogsense.puzzle import SIMULATION, Facts, Puzzle
from moce.cogsense.sources.arc_options import COLOURS, PALETTE, ArcGrid, distractors
from moce.cogsense.sources.base import LazyPuzzles, Loader, Source, find, multiple_choice
from moce.io.rows import read_json
from moce.schema.errors import InputError

_PALETTE = PALETTE + bytes.fromhex("555555 FFFFFF")
_LINE, _WHITE = 10, 11
_CELL = 16
_LONGEST = 30


def _read(root: Path, load: Loader) -> LazyPuzzles:
    for path, _ in find(root, r"[^/]+\.json"):
        yield path.stem, partial(_task, path)


def _task(path: Path, random: Random) -> list[Puzzle]:
    """One puzzle for each test pair of the task."""
    task = read_json(path)
    try:
        # ARC-AGI-2 repeats tasks with their examples in another order.
        examples = sorted(task["train"], key=lambda pair: (pair["input"], pair["output"]))
        train, test = (
            [_grid(pair[end]) for pair in pairs for end in ("input", "output")]
            for pairs in (examples, task["test"])
        )
    except KeyError as error:
        raise InputError(f"{path}: not an ARC task with its answers: it lacks {error}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: not an ARC task: {error}") from error
    if not train or not test:
        raise InputError(f"{path}: has no train pairs or no test pairs")
    question = (
        f"Images 1 to {len(train)} are pairs of a grid and what one rule turns it into. "
        f"Which option does that rule turn image {len(train) + 1} into?"
    )
    solved = list(zip(train[::2], train[1::2], strict=True))
    shown = list(map(_render, train))
    puzzles = []
    for given, answer in zip(test[::2], test[1::2], strict=True):
        options = [answer, *distractors(answer, given, solved, random)]
        puzzles.append(
            multiple_choice(
                random,
                question,
                [*shown, _render(given)],
                list(map(_render, options)),
                0,
                groups=[f"arc:{path.stem}"],
                facts=[Facts(grid=(len(g), g.shape[1])) for g in (*train, given, *options)],
            )
        )
    return puzzles


def _grid(rows: Any) -> ArcGrid:
    grid = np.array(rows)
    sized = grid.ndim == 2 and grid.size and max(grid.shape) <= _LONGEST
    if not sized or grid.dtype.kind not in "if" or not np.isin(grid, range(COLOURS)).all():
        raise ValueError(f"a grid must be up to {_LONGEST} by {_LONGEST} numbers from 0 to 9")
    return grid.astype(np.uint8)


def _render(grid: ArcGrid) -> Image.Image:
    """Pad to a square, so that cells stay square when a model stretches the image to a tile."""
    values = np.pad(grid.repeat(_CELL, 0).repeat(_CELL, 1), (0, 1))
    values[::_CELL] = values[:, ::_CELL] = _LINE
    spare = [max(values.shape) - length for length in values.shape]
    margins = [(room // 2, room - room // 2) for room in spare]
    image = Image.fromarray(np.pad(values, margins, constant_values=_WHITE))
    image.putpalette(_PALETTE)
    return image.convert("RGB")


SOURCE = Source(SIMULATION, _read, "TASK.json")
