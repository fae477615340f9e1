"""How often a set's answers can be had without reading its questions."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel

from moce.cogsense.puzzle import Puzzle, pixels
from moce.cogsense.splits import Stratum

SHORTCUTS = ("chance", "first option", "nearest the mean", "farthest from it", "most ink")

_SIDE = 64


class Audit(BaseModel):
    task: str
    level: int | None
    items: int
    with_option_images: int
    solved: dict[str, float]
    """Percent of the items with option images, by each of `SHORTCUTS`."""


def audit(puzzles: Iterable[Puzzle]) -> list[Audit]:
    tallies: dict[Stratum, Counter[str]] = {}
    for puzzle in puzzles:
        tally = tallies.setdefault(Stratum.of(puzzle), Counter())
        tally["items"] += 1
        if puzzle.target is not None:
            tally["pictured"] += 1
            scores = _scores(list(map(pixels, puzzle.option_images)))
            # A tie is worth what a guess among the tied options is.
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
    """A row for each shortcut, which picks the option with the highest score."""
    small = [option.resize((_SIDE, _SIDE), Image.Resampling.BOX) for option in options]
    values = np.array(small, float).reshape(len(options), -1)
    distances = np.square(values - values.mean(0)).sum(1)
    places = np.arange(len(options))
    return np.array([0 * places, -places, -distances, distances, -values.sum(1)])
