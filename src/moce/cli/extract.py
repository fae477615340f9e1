"""`moce extract` and `moce tables`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from moce.cli.options import PipelineFlags, Ray, RayCores, build_engine, with_pipeline_flags

_NAMED = 3
_LISTED = 20

Paths = Annotated[
    list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Images, PDFs or folders of them.")
]


@with_pipeline_flags()
def extract(
    flags: PipelineFlags,
    paths: Paths,
    output: Annotated[
        Path, Option("--output", "-o", metavar="TABLE", help=".csv, .xlsx or .jsonl")
    ],
    schema: Annotated[
        str | None,
        Option(
            metavar="invoice|receipt|statement|FILE.json",
            help="Typed fields and line items: built in, or a JSON Schema of your own.",
        ),
    ] = None,
    field: Annotated[
        list[str] | None, Option(metavar="NAME=QUESTION", help="A column, and what to ask for it.")
    ] = None,
    ray: Ray = None,
    ray_cores: RayCores = None,
) -> None:
    """Read the same fields from many files into a table. Run it again to resume."""
    from moce.cli.terminal import batch_progress, err, plain, report_tally, show_logs
    from moce.extract import run
    from moce.extract.review import to_check

    show_logs()
    fields, files = run.parse_fields(field or ()), _files(paths, output)
    pipeline, engine = flags.build(), build_engine(ray, ray_cores)
    with batch_progress() as progress:
        done = run.extract(pipeline, files, fields, output, progress, schema=schema, engine=engine)
    if lines := to_check(done.rows):
        err.print(f"To check, in {len(lines)} of {_counted(len(files), 'file')}:")
        rest = [f"and {len(lines) - _LISTED} more; see the table"] * bool(lines[_LISTED:])
        for line in (*lines[:_LISTED], *rest):
            err.print(plain(f"  {line}"))
    elif not done.failed:
        err.print("Nothing needs checking.")
    for path in done.paths[1:]:
        err.print(plain(f"Wrote {path}"))
    report_tally(output, done)


@with_pipeline_flags(without=("mode",))
def tables(
    flags: PipelineFlags,
    paths: Paths,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help=".xlsx, .csv or .jsonl")],
    page: Annotated[
        int | None, Option(metavar="N", help="Only the tables on this page, counted from 1.")
    ] = None,
) -> None:
    """Save the tables that files print. A workbook has a sheet for each."""
    from moce.cli.terminal import err, page_progress, plain, show_logs
    from moce.extract.tables import export_tables, place_of

    show_logs()
    files = _files(paths, output)
    with page_progress(len(files)) as watch:
        done = export_tables(flags.build(), files, output, page, watch)
    if doubtful := [place_of(table) for table in done.tables if not table.complete]:
        err.print(plain(f"Check these against the page ({len(doubtful)}): {_some(doubtful, '; ')}"))
    read = len(files) - len(done.failed)
    counts = (
        f"{_counted(len(done.tables), 'table')} from {_counted(read, 'file')}"
        if read
        else "not written"
    )
    err.print(plain(f"{output}: {counts}, {len(done.failed)} failed"))
    if done.failed:
        raise Exit(1)


def _files(paths: list[Path], output: Path) -> list[Path]:
    """The images and PDFs. What else the folders hold is named."""
    from moce.cli.terminal import err, plain
    from moce.io.folders import find_files

    files, others = find_files(paths)
    own = str(output.resolve().with_suffix("")) + "."
    if left := [str(other) for other in others if not str(other.resolve()).startswith(own)]:
        named = _some(left, ", ")
        err.print(plain(f"Left out, as not named like an image or a PDF ({len(left)}): {named}"))
    return files


def _some(names: list[str], joint: str) -> str:
    return joint.join([*names[:_NAMED], *["..."] * bool(names[_NAMED:])])


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
