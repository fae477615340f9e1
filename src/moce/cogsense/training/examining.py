"""A trained model's accuracy on puzzles, how varied its rationales are, and what LVIP predicts."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch

from moce.cogsense.model.adapters import as_scorer
from moce.cogsense.model.sampling import sample
from moce.cogsense.model.selection import choose
from moce.cogsense.model.student import Student
from moce.cogsense.model.tree import Example, Tree
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.lesson import shown
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.stages import load_student, start
from moce.cogsense.training.supervised import lvip_tokens
from moce.models.loading import quiet


@torch.no_grad()
def examine(recipe: Recipe, puzzles: Sequence[Puzzle], *, by: str) -> dict[str, Any]:
    """All in percent. `accuracy` is that of `by`: one `greedy` rationale, or several `sampled`."""
    accelerator, runtime = start(recipe)
    marks: dict[str, list[float]] = defaultdict(list)
    settings, size = recipe.ablation, recipe.sft.micro_batch
    chance = np.random.default_rng(recipe.seed)
    with quiet(), accelerator.autocast():
        student, notes, head = load_student(recipe, runtime, scorer=True)
        for first in range(0, len(puzzles), size):
            some = puzzles[first : first + size]
            examples, letters = student.examples(list(map(shown, some))), [p.letters for p in some]
            heat = np.tile([0.0] + [settings.temperature] * settings.samples, (len(some), 1))
            drawn = sample(
                student, examples, heat, chance.random((*heat.shape, recipe.rl.max_tokens))
            )
            for way, part in (("greedy", slice(1)), ("sampled", slice(1, None))):
                rationales = [own[part] for own in drawn]
                # One rationale has nothing to be chosen from, so the policy's own letter counts.
                equations = recipe.equations if way == "sampled" else "paper"
                choices = choose(student, examples, letters, rationales, equations)
                marks[way] += [c.letter == p.answer for c, p in zip(choices, some, strict=True)]
            marks["diversity"] += [
                len(set(map(tuple, own[1:]))) / settings.samples for own in drawn
            ]
            if head:
                paper = notes.equations == "paper"
                nearest = _nearest_images(student, examples, [own[0] for own in drawn], paper=paper)
                marks["lvip_nearest"] += [n == p.target for n, p in zip(nearest, some, strict=True)]
    by_category: dict[str, list[float]] = defaultdict(list)
    for puzzle, mark in zip(puzzles, marks[by], strict=True):
        by_category[puzzle.category].append(mark)
    scores = {"accuracy": marks[by], "lvip_nearest": [], **marks}
    return _percent(scores) | {"categories": _percent(by_category)}


def _nearest_images(
    student: Student, examples: Sequence[Example], rationales: Sequence[list[int]], *, paper: bool
) -> list[int]:
    """The option image whose features are nearest to the head's prediction."""
    trees = list(map(Tree, examples))
    pairs = zip(trees, rationales, strict=True)
    pooled = [lvip_tokens(tree.root.grow(tokens), None, paper=paper) for tree, tokens in pairs]
    with as_scorer(student):
        predicted = student.read(trees).imagery(pooled).cpu()
    nearest = []
    for example, guess in zip(examples, predicted, strict=True):
        first = len(example.seen) - example.options
        options = torch.stack([seen.mean for seen in example.seen[first:]])
        nearest.append(first + int((options - guess).norm(dim=1).argmin()))
    return nearest


def _percent(marks: dict[str, list[float]]) -> dict[str, Any]:
    return {name: round(100 * fmean(own), 1) if own else None for name, own in marks.items()}
