"""Updates in a fixed order, shared among processes, so that any run of a recipe is the same."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.lesson import Lesson, Objective
from moce.cogsense.training.recipe import Stage
from moce.schema.errors import MoceError

Progress = Callable[[int, int, dict[str, float]], None]
"""Gets the updates done, their number in all, and the latest figures."""


def total_steps(stage: Stage, chains: int) -> int:
    return stage.steps or math.ceil(stage.epochs * chains / stage.batch)


def rate(stage: Stage, step: int, total: int) -> float:
    """A straight rise, then half a cosine."""
    rising = math.ceil(stage.warmup * total)
    if step < rising:
        return stage.rate * (step + 1) / rising
    return stage.rate * (1 + math.cos(math.pi * (step - rising) / (total - rising))) / 2


@lru_cache(2)
def _order(seed: int, epoch: int, chains: int) -> list[int]:
    return list(np.random.default_rng([seed, epoch]).permutation(chains))


def batch_at(chains: Sequence[Puzzle], step: int, size: int, seed: int) -> list[Puzzle]:
    places = (divmod(at, len(chains)) for at in range(step * size, (step + 1) * size))
    return [chains[_order(seed, epoch, len(chains))[at]] for epoch, at in places]


class Updater:
    def __init__(
        self, accelerator: Any, model: Any, optimizer: Any, stage: Stage, seed: int
    ) -> None:
        self._accelerator, self._model, self._optimizer = accelerator, model, optimizer
        self._stage, self._seed = stage, seed

    def __call__(
        self, objective: Objective, chains: Sequence[Puzzle], step: int, total: int
    ) -> dict[str, float]:
        """Make one update, and return its figures as means over the batch."""
        accelerator, stage = self._accelerator, self._stage
        batch = batch_at(chains, step, stage.batch, self._seed)
        mine = range(accelerator.process_index, stage.batch, accelerator.num_processes)
        sums: Counter[str] = Counter()
        for start in range(0, len(mine), stage.micro_batch):
            places = mine[start : start + stage.micro_batch]
            chances = [np.random.default_rng([self._seed, step, at, 0]) for at in places]
            lesson = Lesson([batch[at] for at in places], chances, batch, step)
            with nullcontext() if places[-1] == mine[-1] else accelerator.no_sync(self._model):
                with accelerator.autocast():
                    loss, figures = self._model(partial(objective, lesson))
                # The processes' gradients are averaged, and each loss is already a share.
                accelerator.backward(loss * accelerator.num_processes)
            sums.update(figures | {"loss": loss.item() * stage.batch})
        (group,) = self._optimizer.param_groups
        size = torch.nn.utils.clip_grad_norm_(group["params"], stage.clip)
        norm = float(size.full_tensor() if hasattr(size, "full_tensor") else size)
        if not math.isfinite(norm):
            raise MoceError(f"training diverged at step {step + 1}; lower the rate")
        group["lr"] = rate(stage, step, total)
        self._optimizer.step()
        self._optimizer.zero_grad()
        means: dict[str, float] = {}
        for part in accelerator.gather_for_metrics([dict(sums)], use_gather_object=True):
            means |= {key: means.get(key, 0) + value / stage.batch for key, value in part.items()}
        return means | {"gradient": norm, "rate": group["lr"]}
