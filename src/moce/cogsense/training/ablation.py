"""The paper's Table 3 on generated puzzles: six variants, trained and then examined."""

import json
import logging
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from moce.cogsense.generators import generate
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import new_folder
from moce.cogsense.training.examining import examine
from moce.cogsense.training.loop import Progress
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.saving import claim, is_finished
from moce.cogsense.training.stages import Name, train
from moce.cogsense.training.tiny import TINY, write_tiny
from moce.schema.errors import InputError
from moce.schema.formats import refuse_newer
from moce.schema.tables import read_rows

log = logging.getLogger(__name__)

VERSION = 1


class Variant(NamedTuple):
    parent: str
    stage: Name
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
"""Times the number wanted. An easy task has few puzzles, and they may all be in the test."""


def puzzles(recipe: Recipe) -> tuple[list[Puzzle], list[Puzzle]]:
    """To train and to test on. No test puzzle is among the first, however it is drawn."""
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
    progress: Callable[[str], Progress] = lambda name: lambda done, total, figures: None,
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
    claim(folder, record)

    @cache
    def trained(name: str) -> Recipe:
        """The recipe with this variant as its model."""
        if variant := VARIANTS[name]:
            start = trained(variant.parent)
            stage = getattr(start, variant.stage).model_copy(update=variant.changes)
            own = start.model_copy(update={variant.stage: stage})
            train(variant.stage, own, chains, folder / name, progress(name))
        elif recipe.model != TINY:
            return recipe
        elif not (folder / name / "config.json").exists():
            with new_folder(folder / name) as draft:
                write_tiny(draft, chains, recipe.edge, recipe.seed)
        return recipe.model_copy(update={"model": str(folder / name)})

    for name in (name for name in VARIANTS if name in variants and name not in rows):
        figures = examine(trained(name), test, by="sampled" if name == "cogsense" else "greedy")
        shared = {"questions": len(test), "seed": recipe.seed, "equations": recipe.equations}
        rows[name] = {"version": VERSION, "variant": name} | figures | shared
        log.info("%s: %.1f", name, figures["accuracy"])
        partial = results.with_suffix(".partial")
        partial.write_text("".join(json.dumps(rows[v]) + "\n" for v in VARIANTS if v in rows))
        partial.replace(results)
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
