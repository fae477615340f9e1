"""`moce cogsense sft`, `rl` and `ablate`."""

import json
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from moce.cli.options import AsJson, Sets

if TYPE_CHECKING:
    from moce.cogsense.training.recipe import Recipe

ChainSets = Annotated[
    list[Path], Argument(metavar="CHAINS...", help="Sets whose items have rationales.")
]
TrainingFolder = Annotated[
    Path, Option("--output", "-o", metavar="OUT", help="A new folder, or a run to resume.")
]
RecipeName = Annotated[
    str | None, Option("--recipe", metavar="tiny|8b|FILE.toml", help="Settings.")
]
StartingModel = Annotated[str | None, Option(metavar="NAME", help="The checkpoint to start from.")]
TrainingSeed = Annotated[int | None, Option(metavar="N")]

_PROGRESS_SECONDS = 10


def sft(
    chains: ChainSets,
    output: TrainingFolder,
    model: StartingModel = None,
    recipe: RecipeName = None,
    seed: TrainingSeed = None,
    sets: Sets = None,
) -> None:
    """Train a model to write the chains, and its LVIP head to imagine the right option."""
    _train("sft", chains, output, _recipe(recipe, sets, model=model, seed=seed))


def rl(
    chains: ChainSets,
    output: TrainingFolder,
    model: Annotated[str, Option(metavar="NAME", help="The output of sft.")],
    recipe: RecipeName = None,
    seed: TrainingSeed = None,
    sets: Sets = None,
) -> None:
    """Train a model to draw rationales by their reward, as a GFlowNet or with GRPO."""
    _train("rl", chains, output, _recipe(recipe, sets, model=model, seed=seed))


def ablate(
    output: TrainingFolder,
    recipe: RecipeName = "tiny",
    variant: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this one. May be repeated.")
    ] = None,
    seed: TrainingSeed = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Train and test six variants on generated puzzles, from the base model to CogSense."""
    from moce.cli.terminal import print_table

    settings = _recipe(recipe, sets, seed=seed)
    from moce.cogsense.training import ablation

    rows = ablation.ablate(settings, output, variant or tuple(ablation.VARIANTS), _progress)
    if as_json:
        print(json.dumps(rows))
        return
    columns = ("variant", "accuracy", "greedy", "sampled", "diversity", "lvip_nearest")
    cells = [["-" if row[key] is None else str(row[key]) for key in columns] for row in rows]
    print_table(columns, cells)


def _recipe(name: str | None, sets: list[str] | None, **named: object) -> "Recipe":
    from moce.cli.terminal import show_logs
    from moce.cogsense.training.recipe import load_recipe
    from moce.pipelines.config import parse_assignments

    show_logs()
    given = {key: value for key, value in named.items() if value is not None}
    return load_recipe(name, parse_assignments(sets or ()) | given)


def _train(stage: Literal["sft", "rl"], sets: list[Path], output: Path, recipe: "Recipe") -> None:
    from moce.cogsense.sets import read_chains

    chains = [chain for source in sets for chain in read_chains(source)]
    from moce.cogsense.training.stages import train

    train(stage, recipe, chains, output, _progress(stage))


def _progress(name: str) -> Callable[[int, int, dict[str, float]], None]:
    from moce.cli.terminal import err

    times: dict[str, tuple[int, float]] = {}

    def show(done: int, total: int, metrics: dict[str, float]) -> None:
        now = time.monotonic()
        first, started = times.setdefault("first", (done, now))
        if done in (first, total) or now - times["shown"][1] > _PROGRESS_SECONDS:
            times["shown"] = done, now
            seconds = round((now - started) / max(done - first, 1) * (total - done))
            left = f", {timedelta(seconds=seconds)} left" if seconds else ""
            values = ", ".join(f"{key} {value:.3g}" for key, value in metrics.items())
            err.print(f"{name} {done}/{total}{left}: {values}")

    return show
