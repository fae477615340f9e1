"""`moce cogsense`: making puzzle sets and chains, and training on them."""

import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from moce.cli.options import AsJson, PipelineFlags, Sets, with_pipeline_flags
from moce.schema.errors import InputError

if TYPE_CHECKING:
    from moce.cogsense.training.recipe import Recipe

app = Typer(help="Make visual puzzles, and chains to train on.", no_args_is_help=True)

NewFolder = Annotated[Path, Option("--output", "-o", metavar="OUT", help="A new or empty folder.")]
SetSeed = Annotated[int, Option(metavar="N", help="The same seed gives the same set.")]
PuzzleSet = Annotated[Path, Argument(metavar="SET", help="A set's folder.")]
ChainSets = Annotated[
    list[Path], Argument(metavar="CHAINS...", help="Sets whose items have rationales.")
]
TrainingFolder = Annotated[
    Path, Option("--output", "-o", metavar="OUT", help="A new folder, or a run to resume.")
]
RecipeName = Annotated[
    str | None,
    Option("--recipe", metavar="NAME|FILE.toml", help="Settings: 8b, tiny, imagery or rationales."),
]
StartingModel = Annotated[str | None, Option(metavar="NAME", help="The checkpoint to start from.")]
TrainingSeed = Annotated[int | None, Option(metavar="N")]

_PROGRESS_SECONDS = 10


@app.command()
def generate(
    output: NewFolder,
    count: Annotated[int, Option("--count", "-n", min=1, metavar="N", help="Puzzles.")] = 1500,
    task: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="matrix, concept, rotation, motion and search, the default; or clues.",
        ),
    ] = None,
    level: Annotated[list[int] | None, Option(metavar="1|2|3", help="By default all.")] = None,
    size: Annotated[int, Option(metavar="PIXELS", help="The side of each image.")] = 224,
    seed: SetSeed = 0,
    as_json: AsJson = False,
) -> None:
    """Draw new puzzles with true rationales, and a contact sheet."""
    from moce.cli.cogsense_output import count_progress, print_outcome
    from moce.cogsense import generators

    puzzles = generators.generate(
        task or tuple(generators.TASKS), level or generators.LEVELS, seed=seed, size=size
    )
    with count_progress() as progress:
        outcome = generators.write(puzzles, count, output, progress)
    print_outcome(outcome, output, as_json)


@app.command()
def build(
    source: Annotated[
        str,
        Argument(
            help="mars, pgm, raven, bongard-rwr, bongard-hoi, bongard-logo, kiva, stare, arc, "
            "cvr or rows."
        ),
    ],
    folder: Annotated[Path, Argument(metavar="DIR", help="The source's own files.")],
    output: NewFolder,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Only N source problems, picked at random.")
    ] = None,
    seed: SetSeed = 0,
    as_json: AsJson = False,
) -> None:
    """Turn a public data set into multiple-choice puzzles."""
    from moce.cli.cogsense_output import count_progress, print_outcome
    from moce.cogsense import sources
    from moce.documents.open import open_picture

    with count_progress() as progress:
        outcome = sources.build(
            source,
            folder,
            output,
            lambda image: open_picture(image).image,
            seed=seed,
            limit=limit,
            progress=progress,
        )
    print_outcome(outcome, output, as_json)


@app.command()
def split(
    sets: Annotated[list[Path], Argument(metavar="SET...", help="The sets to merge.")],
    output: NewFolder,
    test: Annotated[
        float, Option(metavar="N", help="How many items to hold out, or a share below 1.")
    ] = 0.1,
    seed: SetSeed = 0,
    as_json: AsJson = False,
) -> None:
    """Write OUT/train and OUT/test, stratified, with no problem or image on both sides."""
    from moce.cli.cogsense_output import print_split
    from moce.cogsense import splits

    print_split(splits.split(sets, output, test, seed), output, as_json)


@app.command()
def inspect(
    source: PuzzleSet,
    sheet: Annotated[
        Path | None, Option(metavar="FILE.png", help="Also draw a contact sheet, in a new file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Count a set's items, and how many are solved by looking at the options alone."""
    from moce.cli.cogsense_output import print_audit
    from moce.cogsense.inspection import audit, save_contact_sheet
    from moce.cogsense.sets import read_set

    if sheet is not None:
        save_contact_sheet(read_set(source), _new_png(sheet, "sheet"))
    print_audit(audit(read_set(source)), as_json)


@app.command()
@with_pipeline_flags(without=["no_cache", "mode"])
def chains(
    flags: PipelineFlags,
    source: PuzzleSet,
    output: NewFolder,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N items.")] = None,
    recheck: Annotated[
        bool, Option(help="Have the teacher confirm each chain against the images.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Have the configured model write a chain for each puzzle. Run it again to resume."""
    from moce.cli.cogsense_output import print_outcome
    from moce.cli.terminal import batch_progress, show_logs
    from moce.cogsense.chains import make_chains

    show_logs()
    pipeline = flags.build()
    with batch_progress() as progress:
        outcome = make_chains(
            pipeline, source, output, limit=limit, recheck=recheck, progress=progress
        )
    print_outcome(outcome, output, as_json)


@app.command()
def traces(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders of moce eval.")],
    output: NewFolder,
    data: Annotated[
        str | None, Option("--data", metavar="DATA", help="The runs' questions, if they moved.")
    ] = None,
    answers: Annotated[
        bool, Option(help="Mix in answers, so that the trained model can still be the answerer.")
    ] = True,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The checkpoint that sft will start from.")
    ] = None,
    recipe: RecipeName = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Turn the Bloom traces of runs into chains, mixed with the model's own plain answers."""
    from moce.cli.cogsense_output import count_progress, print_outcome
    from moce.cogsense.traces import Student, collect_traces

    student = Student.of(_recipe(recipe, sets, model=model)) if answers else None
    with count_progress() as progress:
        outcome = collect_traces(runs, output, data, progress, student)
    print_outcome(outcome, output, as_json)


@app.command()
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


@app.command()
def rl(
    chains: Annotated[
        list[Path],
        Argument(metavar="SET...", help="Multiple-choice sets. They need no rationales."),
    ],
    output: TrainingFolder,
    model: Annotated[str, Option(metavar="NAME", help="The output of sft.")],
    recipe: RecipeName = None,
    seed: TrainingSeed = None,
    sets: Sets = None,
) -> None:
    """Train a model to draw rationales by their reward, as a GFlowNet or with a baseline."""
    _train("rl", chains, output, _recipe(recipe, sets, model=model, seed=seed))


@app.command()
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
    """Train and test a recipe's variants on generated puzzles."""
    from moce.cli.cogsense_output import print_results

    settings = _recipe(recipe, sets, seed=seed)
    from moce.cogsense.training import ablation

    print_results(ablation.ablate(settings, output, variant or (), _progress), as_json)


@app.command()
def compare(
    runs: Annotated[
        list[Path], Argument(metavar="OUT...", help="Outputs of ablate, one for each seed.")
    ],
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="By default the first variant that was trained.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Also draw learning curves, in a new file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Average ablations over their seeds, with each variant's paired gain and its 95% interval."""
    from moce.cli.cogsense_output import print_estimates
    from moce.cogsense.training import plots, results

    variants = results.read_seeds(runs)
    estimates = results.compare(variants, baseline)
    if plot is not None:
        plots.plot_curves(variants, _new_png(plot, "plot"))
    print_estimates(estimates, as_json)


def _new_png(path: Path, name: str) -> Path:
    if path.suffix.lower() != ".png" or path.exists() or not path.parent.is_dir():
        raise InputError(f"{path}: the {name} needs a new .png file in a folder that exists")
    return path


def _recipe(name: str | None, sets: list[str] | None, **named: object) -> "Recipe":
    from moce.cli.terminal import show_logs
    from moce.cogsense.training.recipe import load_recipe
    from moce.pipelines.config import parse_assignments

    show_logs()
    given = {key: value for key, value in named.items() if value is not None}
    return load_recipe(name, parse_assignments(sets or ()) | given)


def _train(stage: Literal["sft", "rl"], sets: list[Path], output: Path, recipe: "Recipe") -> None:
    from moce.cogsense.sets import read_chains, read_set

    read = read_chains if stage == "sft" else read_set
    chains = [chain for source in sets for chain in read(source)]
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
