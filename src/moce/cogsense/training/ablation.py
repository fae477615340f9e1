"""The paper's Table 3 on generated puzzles: six variants, each trained and then evaluated."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch

from moce.cogsense.generators import generate
from moce.cogsense.model.inference import choose, sample
from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.tokens import Example, TokenTree
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.checkpoints import is_finished, write_record
from moce.cogsense.training.loop import StepCallback, model_input
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.stages import StageName, load_model, make_accelerator, train
from moce.cogsense.training.supervised import lvip_tokens
from moce.cogsense.training.tiny import TINY, write_tiny
from moce.io.atomic import new_folder, replace_file
from moce.io.rows import read_rows
from moce.models.libraries import quiet
from moce.schema.errors import InputError, refuse_newer

log = logging.getLogger(__name__)

VERSION = 1


class Variant(NamedTuple):
    parent: str
    stage: StageName
    changes: dict[str, Any]


VARIANTS: dict[str, Variant | None] = {
    "base": None,
    "sft": Variant("base", "sft", {"beta": 0}),
    "sft+lvip": Variant("base", "sft", {}),
    "sft+grpo": Variant("sft", "rl", {"method": "grpo"}),
    "sft+lvip+grpo": Variant("sft+lvip", "rl", {"method": "grpo"}),
    "cogsense": Variant("sft+lvip", "rl", {"method": "gflownet"}),
}


_MOST_DRAWN = 20
"""Give up after this many times the puzzles wanted: an easy task's may all be in the test set."""


def puzzles(recipe: Recipe) -> tuple[list[Puzzle], list[Puzzle]]:
    """The training and the test puzzles. No puzzle is in both, even when drawn differently."""
    settings = recipe.ablation
    stream = generate(settings.tasks, settings.levels, seed=recipe.seed, size=recipe.edge)
    test = list(islice(stream, settings.test))
    held = {group for puzzle in test for group in puzzle.groups}
    others = (p for p in islice(stream, _MOST_DRAWN * settings.train) if held.isdisjoint(p.groups))
    chains = list(islice(others, settings.train))
    if len(chains) < settings.train:
        raise InputError("the test takes nearly all puzzles of these tasks; lower ablation.test")
    return chains, test


def ablate(
    recipe: Recipe,
    folder: Path,
    variants: Sequence[str] = tuple(VARIANTS),
    progress: Callable[[str], StepCallback] = lambda name: lambda done, total, metrics: None,
) -> list[dict[str, Any]]:
    """Write `results.jsonl` and its plot. Whatever an earlier call finished is kept."""
    if unknown := [name for name in variants if name not in VARIANTS]:
        raise InputError(f"unknown variant {unknown[0]!r}; valid: {', '.join(VARIANTS)}")
    record = {"recipe": recipe.model_dump(mode="json")}
    is_finished(folder, record)
    results = folder / "results.jsonl"
    rows: dict[str, dict[str, Any]] = {}
    for row in read_rows(results) if results.exists() else ():
        refuse_newer(row.place, row, VERSION)
        rows[row.need("variant")] = row
    log.info("Drawing puzzles")
    chains, test = puzzles(recipe)
    write_record(folder, record)

    @cache
    def trained(name: str) -> Recipe:
        """The recipe with this variant as its model."""
        if variant := VARIANTS[name]:
            start = trained(variant.parent)
            stage = getattr(start, variant.stage).model_copy(update=variant.changes)
            changed = start.model_copy(update={variant.stage: stage})
            train(variant.stage, changed, chains, folder / name, progress(name))
        elif recipe.model != TINY:
            return recipe
        elif not (folder / name / "config.json").exists():
            with new_folder(folder / name, last="config.json") as staging:
                write_tiny(staging, chains, recipe.edge, recipe.seed)
        return recipe.model_copy(update={"model": str(folder / name)})

    for name in (name for name in VARIANTS if name in variants and name not in rows):
        metrics = evaluate(trained(name), test, by="sampled" if name == "cogsense" else "greedy")
        shared = {"questions": len(test), "seed": recipe.seed, "equations": recipe.equations}
        rows[name] = {"version": VERSION, "variant": name} | metrics | shared
        log.info("%s: %.1f", name, metrics["accuracy"])
        lines = (json.dumps(rows[v]).encode() + b"\n" for v in VARIANTS if v in rows)
        replace_file(results, lines)
    ordered = [rows[name] for name in VARIANTS if name in rows]
    chance = 100 * sum(1 / len(puzzle.letters) for puzzle in test) / len(test)
    _plot(ordered, chance, folder / "results.png")
    return ordered


def _plot(rows: Sequence[dict[str, Any]], chance: float, path: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((8, 4), layout="constrained")).subplots()
    ways = {"greedy": "one greedy rationale", "sampled": "chosen from sampled rationales"}
    for shift, (way, label) in zip((-0.2, 0.2), ways.items(), strict=True):
        places = [at + shift for at in range(len(rows))]
        axes.bar_label(axes.bar(places, [row[way] for row in rows], 0.4, label=label), fmt="%.1f")
    axes.axhline(chance, color="grey", linestyle="--", label="chance")
    axes.set_xticks(range(len(rows)), [row["variant"] for row in rows])
    axes.set(ylim=(0, 105), ylabel=f"Accuracy on {rows[0]['questions']} unseen puzzles, %")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=120)


@torch.no_grad()
def evaluate(recipe: Recipe, puzzles: Sequence[Puzzle], *, by: str) -> dict[str, Any]:
    """Metrics in percent. `by` says whether `accuracy` is the `greedy` or the `sampled` one."""
    accelerator, runtime = make_accelerator(recipe)
    values: dict[str, list[float]] = defaultdict(list)
    settings, size = recipe.ablation, recipe.sft.micro_batch
    temperatures = [0.0] + [settings.temperature] * settings.samples
    rng = np.random.default_rng(recipe.seed)
    with quiet(), accelerator.autocast():
        model = load_model(recipe, runtime, scorer=True)
        for first in range(0, len(puzzles), size):
            batch = puzzles[first : first + size]
            examples = model.examples(list(map(model_input, batch)))
            letters = [puzzle.letters for puzzle in batch]
            uniforms = rng.random((len(batch), len(temperatures), recipe.rl.max_tokens))
            drawn = sample(model, examples, np.tile(temperatures, (len(batch), 1)), uniforms)
            for way, part in (("greedy", slice(1)), ("sampled", slice(1, None))):
                rationales = [each[part] for each in drawn]
                # With a single rationale, `paper` takes the policy's own letter.
                equations = recipe.equations if way == "sampled" else "paper"
                choices = choose(model, examples, letters, rationales, equations)
                values[way] += [c.letter == p.answer for c, p in zip(choices, batch, strict=True)]
            values["diversity"] += [len(set(map(tuple, z[1:]))) / settings.samples for z in drawn]
            if model.has_head:
                pairs = zip(_nearest(model, examples, [z[0] for z in drawn]), batch, strict=True)
                values["lvip_nearest"] += [index == puzzle.target for index, puzzle in pairs]
    by_category: dict[str, list[float]] = defaultdict(list)
    for puzzle, right in zip(puzzles, values[by], strict=True):
        by_category[puzzle.category].append(right)
    scores = {"accuracy": values[by], "lvip_nearest": [], **values}
    return _percent(scores) | {"categories": _percent(by_category)}


def _nearest(model: CogSenseModel, examples: list[Example], drawn: list[list[int]]) -> list[int]:
    """For each example, the index of the option image nearest to the LVIP head's prediction."""
    trees, paper = list(map(TokenTree, examples)), model.info.equations == "paper"
    pairs = zip(trees, drawn, strict=True)
    pooled = [lvip_tokens(tree.root.extend(tokens), None, paper=paper) for tree, tokens in pairs]
    with model.as_scorer():
        predicted = model.run(trees).imagery(pooled).cpu()
    nearest = []
    for example, prediction in zip(examples, predicted, strict=True):
        first = len(example.features) - example.options
        options = torch.stack([features.mean for features in example.features[first:]])
        nearest.append(first + int((options - prediction).norm(dim=1).argmin()))
    return nearest


def _percent(values: dict[str, list[float]]) -> dict[str, Any]:
    return {name: round(100 * fmean(each), 1) if each else None for name, each in values.items()}
