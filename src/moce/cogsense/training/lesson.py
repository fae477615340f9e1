"""One pass's share of an update: its chains, and the chance that belongs to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor

from moce.cogsense.model.student import Shown
from moce.cogsense.model.wording import REQUEST
from moce.cogsense.puzzle import Puzzle


@dataclass(frozen=True)
class Lesson:
    chains: Sequence[Puzzle]
    chances: Sequence[np.random.Generator]
    """Fixed by the seed, the step and the place in the batch, whichever process gets it."""
    batch: Sequence[Puzzle]
    """The whole update, of which each loss is a mean."""
    step: int


class Objective(Protocol):
    def __call__(self, lesson: Lesson) -> tuple[Tensor, dict[str, float]]:
        """This lesson's part of the update's loss, and figures summed over its chains."""


def shown(puzzle: Puzzle) -> Shown:
    text = puzzle.text if puzzle.prompt else f"{puzzle.text}\n{REQUEST}"
    return Shown(puzzle.panels, text, len(puzzle.option_images))
