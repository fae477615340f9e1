"""Comparing runs on the questions that they share, each against the first, and charting that."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from moce.benchmarks.predictions import read_predictions
from moce.benchmarks.report import (
    ANSWERS,
    Cost,
    Estimate,
    Run,
    estimate,
    rightness,
    support_estimates,
)
from moce.models.libraries import import_extra
from moce.schema.errors import InputError


class ComparedRun(BaseModel):
    run: str
    mode: str | None
    score: Estimate
    categories: dict[str, Estimate]
    details: dict[str, Estimate] = {}
    """On support, if the run's folder has answers that give it."""
    cost: Cost
    left_out: int
    """Its questions that some other run lacks."""
    difference: Estimate | None = None
    category_differences: dict[str, Estimate] = {}
    won: list[str] = []
    lost: list[str] = []


class Comparison(BaseModel):
    benchmark: str
    metric: str
    runs: list[ComparedRun]


def compare(folders: Sequence[Path]) -> Comparison:
    if len(folders) < 2:
        raise InputError("a comparison needs two runs or more")
    runs = [Run.load(folder) for folder in folders]
    reports = []
    for folder, run in zip(folders, runs, strict=True):
        if run.report is None or not run.marks:
            raise InputError(f"{folder}: has no scores; it is unfinished or ungraded")
        reports.append(run.report)
        # A custom run's metric names those of its rows, which depend on how many it took.
        alike = run.benchmark == "custom" or run.report.metric == reports[0].metric
        if run.benchmark != runs[0].benchmark or not alike:
            raise InputError(
                f"{folder}: is {run.benchmark} ({run.report.metric}), unlike {folders[0]}"
            )
    marks = [{mark.id: mark for mark in run.marks} for run in runs]
    shared = [key for key in marks[0] if all(key in other for other in marks)]
    if not shared:
        raise InputError("the runs have no question in common")
    for key in shared:
        if len({run.labels[key] for run in runs}) > 1:
            raise InputError(
                f"the id {key!r} is another question, or has other labels, in one of the runs"
            )
    common = set(shared)
    parts = {
        name: keys
        for name, ids in runs[0].categories.items()
        if (keys := [k for k in ids if k in common])
    }
    entries: list[ComparedRun] = []
    for folder, run, report, own in zip(folders, runs, reports, marks, strict=True):
        entry = ComparedRun(
            run=str(folder),
            mode=run.config["mode"] if run.config else None,
            score=estimate([own[key] for key in shared]),
            categories={name: estimate([own[key] for key in keys]) for name, keys in parts.items()},
            cost=report.cost,
            left_out=len(own) - len(shared),
        )
        if (folder / ANSWERS).is_file():
            rows = read_predictions(folder / ANSWERS, ())
            entry.details = support_estimates([own[key] for key in shared], rows)
        if entries:
            entry.difference, *by_part = (
                estimate([own[key] for key in keys], [marks[0][key] for key in keys])
                for keys in (shared, *parts.values())
            )
            entry.category_differences = dict(zip(parts, by_part, strict=True))
            entry.won = [key for key in shared if rightness(own[key]) > rightness(marks[0][key])]
            entry.lost = [key for key in shared if rightness(own[key]) < rightness(marks[0][key])]
        entries.append(entry)
    return Comparison(benchmark=runs[0].benchmark, metric=reports[0].metric, runs=entries)


def draw_profile(comparison: Comparison, path: Path) -> None:
    """Save a chart with a group of bars for each category, and a bar for each run."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a chart is saved as .png, .svg or .pdf")
    matplotlib = import_extra("matplotlib", "plots")
    from matplotlib.figure import Figure

    names = ["overall", *comparison.runs[0].categories]
    thickness = 0.8 / len(comparison.runs)
    # Names come from users' files, where "$" is a dollar and not the start of a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        page = Figure(
            figsize=(max(6, 1.5 + 0.45 * len(names) * len(comparison.runs)), 4.5),
            layout="constrained",
        )
        axes = page.subplots()
        for number, entry in enumerate(comparison.runs):
            figures = [entry.score, *entry.categories.values()]
            scores = [figure.score or 0 for figure in figures]
            ranges = [f.interval or (s, s) for f, s in zip(figures, scores, strict=True)]
            errors = [
                [abs(r[end] - s) for r, s in zip(ranges, scores, strict=True)] for end in (0, 1)
            ]
            places = [at - 0.4 + (number + 0.5) * thickness for at in range(len(names))]
            bars = axes.bar(places, scores, thickness, yerr=errors, ecolor="0.35", label=entry.run)
            axes.bar_label(bars, fmt="%.0f", fontsize=8)
        counts = [
            f.count for f in (comparison.runs[0].score, *comparison.runs[0].categories.values())
        ]
        labels = [
            f"{name}\n({count})".replace(" ", "\n")
            for name, count in zip(names, counts, strict=True)
        ]
        axes.set_xticks(range(len(names)), labels)
        axes.set(
            ylim=(0, 108),
            ylabel=f"{comparison.metric}, with 95% interval",
            title=comparison.benchmark,
        )
        axes.spines[["top", "right"]].set_visible(False)
        page.legend(loc="outside lower center", ncols=min(len(comparison.runs), 3), frameon=False)
        page.savefig(path, dpi=150)
