"""Printing the results of `moce eval`, `scorecard`, `compare` and `diagnose`."""

from collections.abc import Sequence

from moce.benchmarks.compare import Comparison
from moce.benchmarks.diagnose import Diagnosis
from moce.benchmarks.report import Cost, Estimate, Report
from moce.benchmarks.scorecard import Scorecard, Share
from moce.cli.terminal import err, out, plain, print_table

_NAMED = 8


def print_report(report: Report) -> None:
    figures = {report.metric: report, **report.categories, **report.details}
    if report.chance:
        _print_against_chance(report)
        figures = report.details
    if figures:
        print_table(
            [report.benchmark, "Score (95% interval)", "Questions"],
            ([name, _figure(figure), str(figure.count)] for name, figure in figures.items()),
        )
    if report.calibration_error is not None:
        out.print(f"Expected calibration error: {report.calibration_error:.3f}")
    for path in report.files:
        out.print(plain(f"Wrote {path}"), soft_wrap=True)


def print_scorecard(card: Scorecard) -> None:
    def cells(share: Share, of: Share) -> list[str]:
        right = "n/a" if share.score is None else f"{share.score:.1f}"
        return [f"{share.count} ({share.count / of.count:.0%})", right]

    print_table(
        ["Set", "Questions", "Score", "Supported", "Right", "Supported null", "Right"],
        (
            [
                name,
                str(one.questions.count),
                _number(one.questions.score),
                *cells(one.supported, one.questions),
                *cells(one.supported_null, one.questions),
            ]
            for name, one in (*card.sets.items(), ("All", card.overall))
        ),
    )
    if card.overall.unanswered:
        err.print(f"{card.overall.unanswered} questions have no answer", style="yellow")


def _print_against_chance(report: Report) -> None:
    """A column for each category, as in CogSense's tables. The average is over items."""
    figures = {**report.categories, report.metric: report}
    print_table(
        [report.benchmark, *report.categories, "Average"],
        [
            ["Accuracy", *(_number(figure.score) for figure in figures.values())],
            ["95% interval", *(_range(figure) or "-" for figure in figures.values())],
            ["Chance", *(_number(report.chance[name]) for name in figures)],
            ["Questions", *(str(figure.count) for figure in figures.values())],
        ],
    )


def warn_of_gaps(report: Report) -> None:
    gaps = {
        f"images are missing, so {report.skipped} questions are in no score": report.missing_images,
        "questions have no answer, and count as misses": report.unanswered,
        "replies could not be read, and count as misses": report.unreadable,
        "predictions have an id that no question has": report.unknown_ids,
    }
    for what, names in gaps.items():
        if names:
            err.print(plain(f"{len(names)} {what}: {_some(names)}"), style="yellow")


def print_comparison(comparison: Comparison) -> None:
    first, *others = runs = comparison.runs
    out.print(
        plain(
            f"{comparison.benchmark}, {comparison.metric}, {first.score.count} shared questions\n"
        )
    )
    print_table(
        ["Run", "Mode", "Score", "Difference", "Won", "Lost", "Seconds", "GFLOPs", "Tokens"],
        (
            [
                *(
                    entry.run,
                    entry.mode or "-",
                    _figure(entry.score),
                    _figure(entry.difference, "+"),
                ),
                *(str(len(ids)) if entry.difference else "-" for ids in (entry.won, entry.lost)),
                *_cost(entry.cost),
            ]
            for entry in runs
        ),
    )
    if names := dict.fromkeys(name for entry in runs for name in entry.details):
        print_table(
            ["Support", *(entry.run for entry in runs)],
            ([name, *(_figure(entry.details.get(name)) for entry in runs)] for name in names),
        )
    if first.categories:
        print_table(
            ["Category", "Questions", first.run, *(f"{entry.run}: difference" for entry in others)],
            (
                [
                    name,
                    str(figure.count),
                    _figure(figure),
                    *(_figure(e.category_differences[name], "+") for e in others),
                ]
                for name, figure in first.categories.items()
            ),
        )
    for entry in runs:
        notes = [
            f"{verb} {_some(ids)}"
            for verb, ids in (("won", entry.won), ("lost", entry.lost))
            if ids
        ]
        if entry.left_out:
            notes.append(
                f"has {entry.left_out} more questions, which are in its costs but not in its score"
            )
        if entry.cost.cached_questions:
            notes.append(
                f"used cached expert output for {entry.cost.cached_questions} questions; "
                "time it with --no-cache"
            )
        for note in notes:
            out.print(plain(f"{entry.run} {note}"), soft_wrap=True)


def print_diagnosis(diagnosis: Diagnosis) -> None:
    out.print(f"{diagnosis.drafts} drafts for {diagnosis.questions} questions\n")
    print_table(
        ["Step", "Present %", "Cited %", "Mean citations", "Starts here %"],
        (
            [
                level,
                _number(use.present),
                _number(use.cited),
                _number(use.mean_citations, 2),
                _number(diagnosis.start_levels[level]),
            ]
            for level, use in diagnosis.levels.items()
        ),
    )
    print_table(
        ["Fault", "Drafts"], ([kind, str(count)] for kind, count in diagnosis.faults.items())
    )
    out.print(
        f"{diagnosis.ungrounded_steps} of {diagnosis.cited_steps} citing steps have "
        "a number or name that is neither in what they cite nor in the question."
    )
    if given := diagnosis.delivered:
        out.print(
            f"Of {given.answers} delivered answers, {given.citing} cite an expert, "
            f"{given.relevant} cite evidence about what was asked or answered, "
            f"and {given.relevant_box} a box of it."
        )
        if given.boxes:
            out.print(f"{given.right_boxes} of {given.boxes} cited boxes are the right object.")
    for finding in diagnosis.worst:
        out.print(
            plain(f"{finding.id}: {'; '.join(finding.faults)}"), style="bold", new_line_start=True
        )
        for line in finding.draft.splitlines():
            out.print(f"    {plain(line)}", soft_wrap=True)


def _figure(figure: Estimate | None, sign: str = "") -> str:
    if figure is None or figure.score is None:
        return "-" if figure is None else "n/a"
    return f"{figure.score:{sign}.1f}" + (f" ({_range(figure)})" if figure.interval else "")


def _range(figure: Estimate) -> str:
    return "{:.1f} to {:.1f}".format(*figure.interval) if figure.interval else ""


def _cost(cost: Cost) -> list[str]:
    gflops = "-" if cost.gflops is None else f"{cost.gflops:.0f} (n={cost.gflops_questions})"
    return [_number(cost.seconds, 2), gflops, _number(cost.generated_tokens)]


def _number(value: float | None, places: int = 1) -> str:
    return "-" if value is None else f"{value:.{places}f}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more} more (--json lists all)" if more > 0 else "")
