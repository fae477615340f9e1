"""`moce eval`, `moce scorecard`, `moce compare` and `moce diagnose`."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from moce.cli.options import AsJson, PipelineFlags, Ray, RayCores, build_engine, with_pipeline_flags
from moce.schema.errors import InputError


def _print(result: Any, as_json: bool, print_tables: Callable[[Any], None]) -> None:
    if as_json:
        print(result.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_tables(result)


@with_pipeline_flags()
def evaluate(
    flags: PipelineFlags,
    benchmark: Annotated[
        str,
        Argument(
            help="pope, mmbench, seed, mmvet, mme, hallusion, chair, "
            "chartqa, textvqa, docvqa, cogsense, emma or custom."
        ),
    ],
    data: Annotated[str, Argument(help="A file, a folder or a Hugging Face data set id.")],
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="RUN", help="The run folder. By default a new one in runs/."
        ),
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the first N questions.")
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Score these rows of id and answer; load no model."),
    ] = None,
    as_json: AsJson = False,
    flops: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Count GFLOPs in a second pass over N images: 1, or with --ray 0.",
        ),
    ] = None,
    judge: Annotated[
        str | None, Option(metavar="MODEL", help="The model that grades mmvet.")
    ] = None,
    judge_url: Annotated[
        str | None, Option(metavar="URL", help="Its server. A key comes from MOCE_JUDGE_KEY.")
    ] = None,
    ray: Ray = None,
    ray_cores: RayCores = None,
) -> None:
    """Score the pipeline, or existing predictions, on a benchmark. Run it again to resume."""
    from moce.benchmarks.evaluate import Evaluation
    from moce.benchmarks.suites.mmvet import Judge
    from moce.cli.evaluate_output import print_report, warn_of_gaps
    from moce.cli.terminal import batch_progress, show_logs

    show_logs()
    if (judge is None) != (judge_url is None):
        raise InputError("--judge and --judge-url go together")
    if predictions is not None and ray is not None:
        raise InputError("--predictions runs no model, so it does not go with --ray")
    engine = build_engine(ray, ray_cores)
    if flops is None:
        # Counting loads the models in this process, which in a cluster may have no room for them.
        flops = 0 if engine else 1
    evaluation = Evaluation(
        benchmark, data, limit, Judge(judge, judge_url) if judge and judge_url else None
    )
    pipeline = flags.build()
    answerer = pipeline.config.answerer
    untiled = evaluation.suite.small_images and pipeline.config.mode == "bare"
    if untiled and "bare_edge" not in answerer.model_fields_set:
        pipeline = flags.build({"answerer.bare_edge": answerer.edge})
    if predictions is not None:
        report = evaluation.score(predictions, output)
    else:
        digest = sha256(ascii((data, limit, pipeline.settings())).encode()).hexdigest()[:8]
        folder = output or Path("runs", f"{benchmark}-{pipeline.config.mode}-{digest}")
        with batch_progress() as progress:
            report = evaluation.run(
                pipeline, folder, flops_images=flops, progress=progress, engine=engine
            )
    _print(report, as_json, print_report)
    warn_of_gaps(report)
    if report.unanswered and predictions is None:
        raise Exit(1)


@with_pipeline_flags(without=["no_cache"])
def scorecard(
    flags: PipelineFlags,
    data: Annotated[Path, Argument(help="A folder with a questions.jsonl for each set.")],
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the first N questions of each set.")
    ] = None,
    recording: Annotated[
        Path, Option(metavar="FILE", help="Where the models' output is kept for the next run.")
    ] = Path("runs", "recording.jsonl"),
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="Keep each set's run, with its misses."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score every labelled set in a folder, and say how often `supported` is right."""
    from moce.benchmarks.recording import Recording, recorded
    from moce.benchmarks.scorecard import score_sets
    from moce.cli.evaluate_output import print_scorecard
    from moce.cli.terminal import batch_progress, show_logs

    show_logs()
    pipeline = recorded(flags.build(), Recording(recording))
    with batch_progress() as progress:
        card = score_sets(pipeline, data, limit, output, progress)
    _print(card, as_json, print_scorecard)
    if card.overall.unanswered:
        raise Exit(1)


def compare(
    runs: Annotated[list[Path], Argument(help="Run folders. The first is the baseline.")],
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the ability profile: .png, .svg or .pdf.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare runs question by question: accuracy, paired differences and cost."""
    from moce.benchmarks.compare import compare as compare_runs
    from moce.benchmarks.compare import draw_profile
    from moce.cli.evaluate_output import print_comparison

    comparison = compare_runs(runs)
    if chart is not None:
        draw_profile(comparison, chart)
    _print(comparison, as_json, print_comparison)


def diagnose(
    run: Annotated[Path, Argument(help="A run folder, or JSON Lines with a draft in each row.")],
    worst: Annotated[
        int, Option(min=0, metavar="N", help="How many of the worst drafts to list.")
    ] = 5,
    boxes: Annotated[
        Path | None,
        Option(metavar="INSTANCES.json", help="COCO-format annotations, to check cited boxes by."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check how drafts keep to Bloom's order and to their evidence."""
    from moce.benchmarks.diagnose import diagnose as diagnose_run
    from moce.cli.evaluate_output import print_diagnosis

    diagnosis = diagnose_run(run, worst, boxes)
    _print(diagnosis, as_json, print_diagnosis)
