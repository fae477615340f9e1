"""Time an RL step against one that runs a forward pass for each anchor, and compare rewards.

python benchmarks/rl_step.py CHAINS MODEL [--recipe NAME] [--steps N] [KEY=VALUE]...
"""

import argparse
import time
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from moce.cogsense.sets import read_chains
from moce.cogsense.training.gflownet import Reward, Scorer, gflownet_loss
from moce.cogsense.training.loop import MicroBatch
from moce.cogsense.training.recipe import load_recipe
from moce.cogsense.training.stages import load_model, make_accelerator
from moce.pipelines.config import parse_assignments


class Recording(Scorer):
    last: torch.Tensor

    def at(self, *arguments: Any) -> list[list[Reward]]:
        rewards = self.score(*arguments)
        self.last = torch.cat([self.evidence(r) + r.prior for own in rewards for r in own])
        return rewards

    def score(self, *arguments: Any) -> list[list[Reward]]:
        return Scorer.at(self, *arguments)


class OneByOne(Recording):
    """Image features are still computed once, so this measures only the sharing of prefixes."""

    def score(self, *arguments: Any) -> list[list[Reward]]:
        return [
            [self._alone(chain, example, *pair) for pair in zip(drawn, places, strict=True)]
            for chain, example, drawn, places in zip(*arguments, strict=True)
        ]

    def _alone(self, chain: Any, example: Any, tokens: Sequence[int], cuts: list[int]) -> Reward:
        each = [Scorer.at(self, [chain], [example], [[tokens[:t]]], [[[t]]])[0][0] for t in cuts]
        parts = ("answer", "imagery", "prior")
        return Reward(cuts, *(torch.cat([getattr(one, part) for one in each]) for part in parts))


def main(chains: str, folder: str, name: str | None, steps: int, sets: list[str]) -> None:
    recipe = load_recipe(name, parse_assignments(sets) | {"model": folder})
    accelerator, runtime = make_accelerator(recipe)
    model = load_model(recipe, runtime, scorer=False)
    model.add_adapter(recipe.rl.lora)
    scorers = [kind(model, recipe, model.info.spread) for kind in (Recording, OneByOne)]
    stream, seconds, gap = read_chains(chains), np.zeros(2), 0.0
    for step in range(steps):
        batch = list(islice(stream, recipe.rl.micro_batch))
        model.vision.encode([panel for chain in batch for panel in chain.panels])
        for which, scorer in enumerate(scorers):
            rngs = [np.random.default_rng([step, at]) for at in range(len(batch))]
            started = time.perf_counter()
            with accelerator.autocast():
                loss, _ = gflownet_loss(scorer, MicroBatch(batch, rngs, batch, step))
            loss.backward()
            seconds[which] += time.perf_counter() - started
        gap = max(gap, float((scorers[0].last - scorers[1].last).abs().max()))
    shared, apart = seconds / steps
    print(f"shared {shared:.2f} s, one by one {apart:.2f} s: {apart / shared:.1f}x")
    print(f"rewards differ by at most {gap:.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains")
    parser.add_argument("model")
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--recipe")
    parser.add_argument("--steps", type=int, default=5)
    given = parser.parse_args()
    main(given.chains, given.model, given.recipe, given.steps, given.sets)
