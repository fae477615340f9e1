"""`moce extract`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from moce.cli.options import ConfigFile, Mode, NoCache, Preset, Sets, build_pipeline

_NAMED = 3


def extract(
    paths: Annotated[
        list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Images, PDFs or folders of them.")
    ],
    field: Annotated[
        list[str], Option(metavar="NAME=QUESTION", help="A column, and what to ask for it.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="TABLE", help=".csv, .xlsx or .jsonl")
    ],
    preset: Preset = None,
    config: ConfigFile = None,
    sets: Sets = None,
    no_cache: NoCache = False,
    mode: Mode = None,
) -> None:
    """Read the same fields from many files into a table. Run it again to resume."""
    from moce.cli.terminal import batch_progress, err, plain, report_tally, show_logs
    from moce.extract import run

    show_logs()
    fields, (files, others) = run.parse_fields(field), run.find_files(paths)
    if others := [
        other for other in others if not str(other.resolve()).startswith(str(output.resolve()))
    ]:
        named = ", ".join([*map(str, others[:_NAMED]), *["..."] * bool(others[_NAMED:])])
        err.print(plain(f"Left out, as not named like an image or a PDF ({len(others)}): {named}"))
    pipeline = build_pipeline(preset, config, sets, no_cache, mode)
    with batch_progress() as progress:
        tally = run.extract(pipeline, files, fields, output, progress)
    report_tally(output, tally)
