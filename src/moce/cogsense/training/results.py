"""An ablation's `results.jsonl`, and the comparison of its variants over several seeds."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from moce.cogsense.training.recipe import Recipe
from moce.io.atomic import replace_file
from moce.io.rows import read_json, read_rows
from moce.pipelines.config import unknown_name, validate
from moce.schema.errors import InputError, refuse_newer

VERSION = 2
COMPARED = ("greedy", "sampled", "valid", "distinct_valid", "lvip_nearest", "cpu_seconds")

Result = dict[str, Any]
"""A row of `results.jsonl`. Version 1 lacks `valid`, `distinct_valid`, `curve`, `cpu_seconds`."""

_RESULTS = "results.jsonl"


def read_results(folder: Path) -> dict[str, Result]:
    """By variant. Empty if none has finished."""
    rows: dict[str, Result] = {}
    for row in read_rows(path) if (path := folder / _RESULTS).exists() else ():
        refuse_newer(row.place, row, VERSION)
        rows[row.need("variant")] = row
    return rows


def write_results(folder: Path, rows: Iterable[Result]) -> None:
    replace_file(folder / _RESULTS, (json.dumps(row).encode() + b"\n" for row in rows))


def read_seeds(folders: Sequence[Path]) -> dict[str, list[Result]]:
    """Each variant's rows, from ablations that differ in nothing but their seeds."""
    runs = list(map(read_results, folders))
    recipes: dict[int, Recipe] = {}
    for folder, rows in zip(folders, runs, strict=True):
        if not rows:
            raise InputError(f"{folder}: has no {_RESULTS}; name an output of moce cogsense ablate")
        recipe = validate(Recipe, read_json(folder / "training.json").get("recipe"))
        if recipe.seed in recipes:
            raise InputError(f"{folder}: repeats the seed {recipe.seed}")
        recipes[recipe.seed] = recipe.model_copy(update={"seed": 0})
        if recipes[recipe.seed] != next(iter(recipes.values())):
            raise InputError(f"{folder}: has another recipe than {folders[0]}")
        if rows.keys() != runs[0].keys():
            raise InputError(f"{folder}: has other variants than {folders[0]}; finish both runs")
    return {name: [rows[name] for rows in runs] for name in runs[0]}


class Estimate(BaseModel):
    variant: str
    measure: str
    seeds: int
    mean: float
    gain: float | None = None
    """The mean difference from the baseline on the same seed."""
    interval: tuple[float, float] | None = None
    """The gain's 95% interval, by Student's t over the seeds."""


def compare(variants: dict[str, list[Result]], baseline: str | None = None) -> list[Estimate]:
    """Every measure of every variant. The baseline is by default the first that was trained."""
    from scipy import stats

    baseline = baseline or next((name for name in variants if name != "base"), "base")
    if baseline not in variants:
        raise InputError(unknown_name("variant", baseline, variants))
    estimates = []
    categories = list(variants[baseline][0]["categories"])
    for measure in (*COMPARED, *categories) if len(categories) > 1 else COMPARED:
        columns = {
            name: [(row | row["categories"]).get(measure) for row in rows]
            for name, rows in variants.items()
        }
        whole: dict[str, Any] = {name: own for name, own in columns.items() if None not in own}
        for name, own in whole.items():
            estimate = Estimate(variant=name, measure=measure, seeds=len(own), mean=fmean(own))
            if name != baseline and baseline in whole:
                gains = [a - b for a, b in zip(own, whole[baseline], strict=True)]
                estimate.gain = gain = fmean(gains)
                if len(gains) > 1:
                    reach = float(stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains))
                    estimate.interval = gain - reach, gain + reach
            estimates.append(estimate)
    return estimates
