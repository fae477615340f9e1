"""`moce extract`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from moce.cli.options import PipelineFlags, with_pipeline_flags

_NAMED = 3


@with_pipeline_flags()
def extract(
    flags: PipelineFlags,
    paths: Annotated[
        list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Images, PDFs or folders of them.")
    ],
    field: Annotated[
        list[str], Option(metavar="NAME=QUESTION", help="A column, and what to ask for it.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="TABLE", help=".csv, .xlsx or .jsonl")
    ],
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
    pipeline = flags.build()
    with batch_progress() as progress:
        tally = run.extract(pipeline, files, fields, output, progress)
    report_tally(output, tally)
