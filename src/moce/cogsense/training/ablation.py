"""An ablation on generated puzzles: variants that share a start, each trained and then tested."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from moce.cogsense.generators import generate
from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.vision import feature_cache
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training import measures, plots
from moce.cogsense.training.checkpoints import is_finished, read_record, write_record
from moce.cogsense.training.loop import StepCallback
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.results import VERSION, Result, read_results, write_results
from moce.cogsense.training.stages import StageName, load_model, make_accelerator, train
from moce.cogsense.training.tiny import UNTRAINED, write_tiny
from moce.io.atomic import new_folder, replace_file
from moce.io.rows import read_json
from moce.models.libraries import quiet
from moce.pipelines.config import unknown_name, validate
from moce.schema.errors import InputError

log = logging.getLogger(__name__)


class Variant(NamedTuple):
    parent: str
    stage: StageName
    changes: dict[str, Any]


VARIANTS: dict[str, Variant | None] = {
    "base": None,
    "sft": Variant("base", "sft", {"beta": 0}),
    "sft+lvip": Variant("base", "sft", {}),
    "sft+mean": Variant("base", "sft", {"target": "mean"}),
    "sft+shuffled": Variant("base", "sft", {"target": "shuffled"}),
    "sft+options": Variant("base", "sft", {"reads": "options"}),
    "sft+grpo": Variant("sft", "rl", {"method": "grpo"}),
    "sft+lvip+continued": Variant("sft+lvip", "sft", {}),
    "sft+lvip+rejection": Variant("sft+lvip", "rl", {"method": "rejection"}),
    "sft+lvip+grpo": Variant("sft+lvip", "rl", {"method": "grpo"}),
    "cogsense": Variant("sft+lvip", "rl", {"method": "gflownet"}),
}

_MOST_DRAWN = 20
"""Give up after this many times the puzzles wanted: an easy task's may all be in the test set."""
_CURVE = "curve.json"


class Puzzles(NamedTuple):
    sft: list[Puzzle]
    rl: list[Puzzle]
    test: list[Puzzle]


def puzzles(recipe: Recipe) -> Puzzles:
    """No test puzzle is trained on, even when drawn differently, and RL's fresh ones are new."""
    settings = recipe.ablation
    stream = generate(settings.tasks, settings.levels, seed=recipe.seed, size=recipe.edge)
    test = list(islice(stream, settings.test))
    chains = _others(stream, settings.train, test)
    fresh = _others(stream, settings.fresh, test + chains)
    if not settings.rationales:
        chains = [chain.replace(rationale="") for chain in chains]
    return Puzzles(chains, [puzzle.replace(rationale="") for puzzle in fresh] or chains, test)


def _others(stream: Iterator[Puzzle], count: int, taken: Sequence[Puzzle]) -> list[Puzzle]:
    held = {group for puzzle in taken for group in puzzle.groups}
    drawn = islice(stream, _MOST_DRAWN * count)
    if len(found := list(islice((p for p in drawn if held.isdisjoint(p.groups)), count))) < count:
        raise InputError("these tasks have too few puzzles; lower ablation.test or ablation.train")
    return found


def ablate(
    recipe: Recipe,
    folder: Path,
    variants: Sequence[str] = (),
    progress: Callable[[str], StepCallback] = lambda name: lambda done, total, metrics: None,
) -> list[Result]:
    """Write `results.jsonl` and its plots. Whatever an earlier call finished is kept."""
    variants = variants or recipe.ablation.variants
    for name in (*variants, *recipe.ablation.changes):
        if name not in VARIANTS:
            raise InputError(unknown_name("variant", name, VARIANTS))
    settings = {name: _settings(recipe, name, v) for name, v in VARIANTS.items() if v}
    record = {"recipe": recipe.model_dump(mode="json")}
    if (earlier := read_record(folder).get("recipe")) and validate(Recipe, earlier) == recipe:
        # An earlier release wrote fewer settings.
        record = {"recipe": earlier}
    is_finished(folder, record)
    rows = read_results(folder)
    log.info("Drawing puzzles")
    drawn = puzzles(recipe)
    write_record(folder, record)
    accelerator, runtime = make_accelerator(recipe)
    features = feature_cache(recipe.cache_megabytes)

    @cache
    def trained(name: str) -> str:
        """This variant's model."""
        if variant := VARIANTS[name]:
            own = settings[name].model_copy(update={"model": trained(variant.parent)})
            curve = _Curve(recipe, drawn.test, folder / name / _CURVE)
            items, report = getattr(drawn, variant.stage), progress(name)
            train(variant.stage, own, items, folder / name, report, features=features, watch=curve)
        elif recipe.model not in UNTRAINED:
            return recipe.model
        elif not (folder / name / "config.json").exists():
            with new_folder(folder / name, last="config.json") as staging:
                write_tiny(staging, drawn.sft, recipe.edge, recipe.seed, recipe.model)
        return str(folder / name)

    for name in (name for name in VARIANTS if name in variants and name not in rows):
        own = recipe.model_copy(update={"model": trained(name)})
        with quiet(), accelerator.autocast():
            # The baselines of RL also train the letter, so the frozen scorer would undo their gain.
            scored = name == "cogsense"
            model = load_model(own, runtime, scorer=scored, features=features)
            metrics = measures.evaluate(model, recipe, drawn.test, by_samples=scored)
            if model.has_head:
                imagined = measures.imagine(model, recipe, drawn.test)
                plots.draw_imagined(imagined, folder / f"imagined-{name}.png")
        course = read_json(path) if (path := folder / name / _CURVE).exists() else {}
        shared = {"questions": len(drawn.test), "seed": recipe.seed, "equations": recipe.equations}
        rows[name] = {"version": VERSION, "variant": name} | metrics | course | shared
        log.info("%s: %.1f", name, metrics["accuracy"])
        write_results(folder, [rows[variant] for variant in VARIANTS if variant in rows])
    ordered = [rows[name] for name in VARIANTS if name in rows]
    chance = 100 * sum(1 / len(puzzle.letters) for puzzle in drawn.test) / len(drawn.test)
    plots.plot_results(ordered, chance, folder / "results.png")
    return ordered


def _settings(recipe: Recipe, name: str, variant: Variant) -> Recipe:
    stage = getattr(recipe, variant.stage)
    values = dict(stage) | recipe.ablation.changes.get(name, {}) | variant.changes
    changed = validate(type(stage), values, "ablation", "changes", name)
    return recipe.model_copy(update={variant.stage: changed})


class _Curve:
    """Tests a model as it trains, and times its updates. The file outlasts an interruption."""

    def __init__(self, recipe: Recipe, test: Sequence[Puzzle], path: Path) -> None:
        self._recipe, self._test, self._path = recipe, test, path
        self._points = dict(read_json(path)["curve"]) if path.exists() else {}
        self._seconds: list[float] = []
        self._clock = time.process_time()

    def __call__(self, model: CogSenseModel, done: int, total: int) -> None:
        self._seconds.append(time.process_time() - self._clock)
        parts = self._recipe.ablation.curve + 1
        if done * parts // total > (done - 1) * parts // total:
            if parts > 1:
                self._points[done] = measures.greedy_accuracy(model, self._recipe, self._test)
            seconds = round(median(self._seconds) * total, 1)
            course = {"version": VERSION, "curve": [*self._points.items()], "cpu_seconds": seconds}
            replace_file(self._path, [json.dumps(course).encode()])
        self._clock = time.process_time()
