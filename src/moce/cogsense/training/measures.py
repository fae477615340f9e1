"""What an ablation measures of a model on its test puzzles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from moce.cogsense.checker import CHECKED_TASK, valid_rationales
from moce.cogsense.model.inference import Rationales, choose, sample
from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.tokens import Example, TokenTree
from moce.cogsense.puzzle import Panel, Puzzle
from moce.cogsense.training.loop import model_input
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.supervised import lvip_tokens
from moce.pipelines.backends import Equations

_SHOWN, _NEAREST, _GALLERY = 8, 3, 500


class _Batch(NamedTuple):
    puzzles: Sequence[Puzzle]
    examples: list[Example]
    greedy: Rationales
    sampled: Rationales


class Imagined(NamedTuple):
    puzzle: Puzzle
    nearest: list[Panel]


def _batches(
    model: CogSenseModel, recipe: Recipe, puzzles: Sequence[Puzzle], samples: int
) -> Iterator[_Batch]:
    size, rng = recipe.sft.micro_batch, np.random.default_rng(recipe.seed)
    temperatures = [0.0] + [recipe.ablation.temperature] * samples
    for first in range(0, len(puzzles), size):
        batch = puzzles[first : first + size]
        examples = model.examples(list(map(model_input, batch)))
        drawn: Rationales = [[[]]] * len(batch)
        if recipe.ablation.rationales:
            uniforms = rng.random((len(batch), len(temperatures), recipe.rl.max_tokens))
            drawn = sample(model, examples, np.tile(temperatures, (len(batch), 1)), uniforms)
        yield _Batch(batch, examples, [z[:1] for z in drawn], [z[1:] for z in drawn])


def _right(
    model: CogSenseModel, batch: _Batch, rationales: Rationales, equations: Equations
) -> list[bool]:
    letters = [puzzle.letters for puzzle in batch.puzzles]
    choices = choose(model, batch.examples, letters, rationales, equations)
    return [c.letter == puzzle.answer for c, puzzle in zip(choices, batch.puzzles, strict=True)]


def _right_greedily(model: CogSenseModel, batch: _Batch) -> list[bool]:
    # With a single rationale, `paper` takes the policy's own letter.
    return _right(model, batch, batch.greedy, "paper")


def greedy_accuracy(model: CogSenseModel, recipe: Recipe, puzzles: Sequence[Puzzle]) -> float:
    batches = _batches(model, recipe, puzzles, 0)
    return round(100 * fmean(x for batch in batches for x in _right_greedily(model, batch)), 1)


def evaluate(
    model: CogSenseModel, recipe: Recipe, puzzles: Sequence[Puzzle], *, by_samples: bool
) -> dict[str, Any]:
    """Metrics in percent, but for the count `distinct_valid`. One that does not apply is `None`."""
    values: dict[str, list[float]] = defaultdict(list)
    samples = recipe.ablation.samples if recipe.ablation.rationales else 0
    for batch in _batches(model, recipe, puzzles, samples):
        values["greedy"] += _right_greedily(model, batch)
        if model.has_head:
            values["lvip_nearest"] += _nearest_is_right(model, batch)
        if not samples:
            continue
        values["sampled"] += _right(model, batch, batch.sampled, recipe.equations)
        for puzzle, drawn in zip(batch.puzzles, batch.sampled, strict=True):
            texts = list(map(model.vlm.chat.decode, drawn))
            values["diversity"].append(len(set(texts)) / samples)
            if puzzle.task == CHECKED_TASK:
                valid = valid_rationales(puzzle, texts)
                values["valid"].append(fmean(valid))
                values["distinct"].append(len({*compress(texts, valid)}))
    values["accuracy"] = values["sampled" if by_samples and samples else "greedy"]
    by_category: dict[str, list[float]] = defaultdict(list)
    for puzzle, right in zip(puzzles, values["accuracy"], strict=True):
        by_category[puzzle.category].append(right)
    shares = ("accuracy", "lvip_nearest", "greedy", "sampled", "diversity", "valid")
    return _percent({name: values[name] for name in shares}) | {
        "distinct_valid": round(fmean(values["distinct"]), 2) if values["distinct"] else None,
        "categories": _percent(by_category),
    }


def imagine(model: CogSenseModel, recipe: Recipe, puzzles: Sequence[Puzzle]) -> list[Imagined]:
    """For the first puzzles, the options of other puzzles that are nearest to the prediction."""
    shown, others = puzzles[:_SHOWN], puzzles[_SHOWN : _SHOWN + _GALLERY] or puzzles
    gallery = [panel for puzzle in others for panel in puzzle.option_images]
    targets = torch.stack([one.pooled(model.grid) for one in model.vision.encode(gallery)])
    predicted = torch.cat([_predict(model, b) for b in _batches(model, recipe, shown, 0)])
    ranks = torch.cdist(predicted, targets).argsort()[:, :_NEAREST].tolist()
    return [Imagined(p, [gallery[at] for at in own]) for p, own in zip(shown, ranks, strict=True)]


@torch.no_grad()
def _predict(model: CogSenseModel, batch: _Batch) -> Tensor:
    trees, paper = list(map(TokenTree, batch.examples)), model.info.equations == "paper"
    branches = [tree.root.extend(z) for tree, (z,) in zip(trees, batch.greedy, strict=True)]
    pooled = [lvip_tokens(model, branch, None, paper=paper) for branch in branches]
    with model.as_scorer():
        return model.run(trees).imagery(pooled).cpu()


def _nearest_is_right(model: CogSenseModel, batch: _Batch) -> Iterator[bool]:
    predicted = _predict(model, batch)
    for puzzle, example, prediction in zip(batch.puzzles, batch.examples, predicted, strict=True):
        first = len(puzzle.image)
        options = torch.stack([one.pooled(model.grid) for one in example.features[first:]])
        yield first + int((options - prediction).norm(dim=1).argmin()) == puzzle.target


def _percent(values: dict[str, list[float]]) -> dict[str, Any]:
    return {name: round(100 * fmean(each), 1) if each else None for name, each in values.items()}
