"""`moce cogsense`: making puzzle sets and chains."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from moce.cli.options import AsJson, ConfigFile, Preset, Sets, build_pipeline
from moce.schema.errors import InputError

app = Typer(help="Make visual puzzles, and chains to train on.", no_args_is_help=True)

NewFolder = Annotated[Path, Option("--output", "-o", metavar="OUT", help="A new or empty folder.")]
SetSeed = Annotated[int, Option(metavar="N", help="The same seed gives the same set.")]
PuzzleSet = Annotated[Path, Argument(metavar="SET", help="A set's folder.")]


@app.command()
def generate(
    output: NewFolder,
    count: Annotated[int, Option("--count", "-n", min=1, metavar="N", help="Puzzles.")] = 1500,
    task: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="matrix, concept, rotation, motion or search. By default all."),
    ] = None,
    level: Annotated[list[int] | None, Option(metavar="1|2|3", help="By default all.")] = None,
    size: Annotated[int, Option(metavar="PIXELS", help="The side of each image.")] = 224,
    seed: SetSeed = 0,
    as_json: AsJson = False,
) -> None:
    """Draw new puzzles with true rationales, and a contact sheet."""
    from moce.cli.puzzle_views import counting, print_outcome
    from moce.cogsense import generators

    puzzles = generators.generate(
        task or tuple(generators.TASKS), level or generators.LEVELS, seed=seed, size=size
    )
    with counting() as progress:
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
    from moce.cli.puzzle_views import counting, print_outcome
    from moce.cogsense import sources
    from moce.documents.open import open_picture

    with counting() as progress:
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
    from moce.cli.puzzle_views import print_split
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
    from moce.cli.puzzle_views import print_audit
    from moce.cogsense.inspection import audit, save_contact_sheet
    from moce.cogsense.sets import read_set

    if sheet is not None:
        if sheet.suffix.lower() != ".png" or sheet.exists() or not sheet.parent.is_dir():
            raise InputError(f"{sheet}: the sheet needs a new .png file in a folder that exists")
        save_contact_sheet(read_set(source), sheet)
    print_audit(audit(read_set(source)), as_json)


@app.command()
def chains(
    source: PuzzleSet,
    output: NewFolder,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N items.")] = None,
    recheck: Annotated[
        bool, Option(help="Have the teacher confirm each chain against the images.")
    ] = True,
    as_json: AsJson = False,
    preset: Preset = None,
    config: ConfigFile = None,
    sets: Sets = None,
) -> None:
    """Have the configured model write a chain for each puzzle. Run it again to resume."""
    from moce.cli.puzzle_views import print_outcome
    from moce.cli.terminal import batch_progress, show_logs
    from moce.cogsense.chains import make_chains

    show_logs()
    pipeline = build_pipeline(preset, config, sets)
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
    as_json: AsJson = False,
) -> None:
    """Turn the right and supported Bloom traces of runs into chains."""
    from moce.cli.puzzle_views import counting, print_outcome
    from moce.cogsense.traces import collect_traces

    with counting() as progress:
        outcome = collect_traces(runs, output, data, progress)
    print_outcome(outcome, output, as_json)
