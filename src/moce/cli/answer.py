"""`moce answer` and `moce batch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from moce.cli.options import (
    AnswerLength,
    AsJson,
    PipelineFlags,
    Ray,
    RayCores,
    build_engine,
    with_pipeline_flags,
)


@with_pipeline_flags()
def answer(
    flags: PipelineFlags,
    image: Annotated[str, Argument(help="An image, a PDF, or a folder of them.")],
    question: Annotated[str, Argument(help="What to ask about it.")],
    more: Annotated[
        list[str] | None, Option("--image", metavar="MORE", help="A further picture.")
    ] = None,
    option: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A choice. The answer is then a letter.")
    ] = None,
    option_image: Annotated[
        list[str] | None, Option(metavar="FILE", help="A choice that is a picture.")
    ] = None,
    length: AnswerLength = None,
    as_json: AsJson = False,
    report: Annotated[
        Path | None,
        Option(metavar="OUT.html|OUT.png", help="Also write the picture with its evidence."),
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Say why each expert is called, and show the draft.")
    ] = False,
) -> None:
    """Answer one question about an image, a document or a folder."""
    from moce.cli.answer_output import print_answer
    from moce.cli.terminal import err, plain, show_logs

    show_logs(verbose)
    if report is not None:
        from moce.report.files import check_destination, save_report

        check_destination(report)
    pipeline = flags.build()
    result, context = pipeline.run(
        [image, *(more or ())], question, option or (), option_image or (), length=length
    )
    for line in (context.trace.draft or "").splitlines() if verbose else ():
        err.print(plain(f"Draft: {line}"), style="dim")
    if as_json:
        print(result.model_dump_json(ensure_ascii=True))
    else:
        print_answer(result, option or option_image or ())
    if report is not None:
        save_report(report, context.query, result, context.trace)
        err.print(plain(f"Wrote {report}"))


@with_pipeline_flags()
def batch(
    flags: PipelineFlags,
    questions: Annotated[
        Path, Argument(help="Rows of id, image and question: JSON Lines, CSV, TSV or xlsx.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="ANSWERS.jsonl", help="Where answers go.")
    ],
    length: AnswerLength = None,
    ray: Ray = None,
    ray_cores: RayCores = None,
) -> None:
    """Answer a file of questions. Run it again to resume."""
    from moce.cli.terminal import batch_progress, report_tally, show_logs
    from moce.pipelines.batch import run_batch
    from moce.pipelines.jobs import read_jobs

    show_logs()
    pipeline = flags.build({} if length is None else {"answerer.length": length})
    engine = build_engine(ray, ray_cores)
    jobs = read_jobs(questions)
    with batch_progress() as progress:
        tally = run_batch(pipeline, jobs, output, progress=progress, engine=engine)
    report_tally(output, tally)
