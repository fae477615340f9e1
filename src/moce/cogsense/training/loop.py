"""One optimizer update: the choice of batch, its micro-batches, and the learning rate.

All randomness follows from the seed and the step, so a resumed or distributed run is the same.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from moce.cogsense.model.model import ModelInput
from moce.cogsense.model.tokens import REQUEST
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.recipe import StageOptions
from moce.schema.errors import MoceError

StepCallback = Callable[[int, int, dict[str, float]], None]
"""Called with the number of updates done, their total, and the latest metrics."""


@dataclass(frozen=True)
class MicroBatch:
    chains: Sequence[Puzzle]
    rngs: Sequence[np.random.Generator]
    """One for each chain, seeded by the step and the chain's index in the batch."""
    batch: Sequence[Puzzle]
    """All chains of this update, over all processes."""
    step: int


Objective = Callable[[MicroBatch], tuple[Tensor, dict[str, float]]]
"""Returns the micro-batch's part of the batch's mean loss, and metrics summed over its chains."""


def model_input(puzzle: Puzzle) -> ModelInput:
    text = puzzle.text if puzzle.prompt else f"{puzzle.text}\n{REQUEST}"
    return ModelInput(puzzle.panels, text, len(puzzle.option_images))


def total_steps(stage: StageOptions, chains: int) -> int:
    return stage.steps or math.ceil(stage.epochs * chains / stage.batch)


def rate(stage: StageOptions, step: int, total: int) -> float:
    """The learning rate: a linear warm-up, then cosine decay."""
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
        self, accelerator: Any, model: Any, optimizer: Any, stage: StageOptions, seed: int
    ) -> None:
        self._accelerator, self._model, self._optimizer = accelerator, model, optimizer
        self._stage, self._seed = stage, seed

    def __call__(
        self, objective: Objective, chains: Sequence[Puzzle], step: int, total: int
    ) -> dict[str, float]:
        """Make one update, and return its metrics as means over the batch."""
        accelerator, stage = self._accelerator, self._stage
        batch = batch_at(chains, step, stage.batch, self._seed)
        mine = range(accelerator.process_index, stage.batch, accelerator.num_processes)
        sums: Counter[str] = Counter()
        for start in range(0, len(mine), stage.micro_batch):
            places = mine[start : start + stage.micro_batch]
            rngs = [np.random.default_rng([self._seed, step, at, 0]) for at in places]
            micro_batch = MicroBatch([batch[at] for at in places], rngs, batch, step)
            with nullcontext() if places[-1] == mine[-1] else accelerator.no_sync(self._model):
                with accelerator.autocast():
                    loss, metrics = self._model(partial(objective, micro_batch))
                # Undo the averaging over processes: each loss is already divided by the batch size.
                accelerator.backward(loss * accelerator.num_processes)
            sums.update(metrics | {"loss": loss.item() * stage.batch})
        groups = self._optimizer.param_groups
        size = torch.nn.utils.clip_grad_norm_([p for g in groups for p in g["params"]], stage.clip)
        norm = float(size.full_tensor() if hasattr(size, "full_tensor") else size)
        if not math.isfinite(norm):
            raise MoceError(f"training diverged at step {step + 1}; lower the rate")
        for group in groups:
            group["lr"] = group["share"] * rate(stage, step, total)
        self._optimizer.step()
        self._optimizer.zero_grad()
        means: dict[str, float] = {}
        for part in accelerator.gather_for_metrics([dict(sums)], use_gather_object=True):
            means |= {key: means.get(key, 0) + value / stage.batch for key, value in part.items()}
        return means | {"gradient": norm, "rate": rate(stage, step, total)}
