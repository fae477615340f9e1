"""`moce check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from moce.cli.options import AsJson, PipelineFlags, with_pipeline_flags


@with_pipeline_flags()
def check(
    flags: PipelineFlags,
    image: Annotated[str, Argument(help="An image or a PDF.")],
    claim: Annotated[str, Argument(help="A caption, a statement, or an answer to --question.")],
    question: Annotated[
        str | None, Option(metavar="TEXT", help="The question that the claim answers.")
    ] = None,
    as_json: AsJson = False,
    report: Annotated[
        Path | None,
        Option(metavar="OUT.html|OUT.png", help="Also write the picture with its evidence."),
    ] = None,
) -> None:
    """Check whether an image bears out a claim, from any model or person."""
    from moce.cli.answer_output import print_answer
    from moce.cli.terminal import err, plain, show_logs

    show_logs()
    if report is not None:
        from moce.report.files import check_destination, save_report

        check_destination(report)
    result, context = flags.build().run(image, question or "", claim=claim)
    if as_json:
        print(result.model_dump_json(ensure_ascii=True))
    else:
        print_answer(result, ())
    if report is not None:
        save_report(report, context.query, result, context.trace)
        err.print(plain(f"Wrote {report}"))
