"""Comparing runs on the questions that they share, each against the first."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from moce.benchmarks.intervals import figure
from moce.benchmarks.items import Figure
from moce.benchmarks.predictions import read_predictions
from moce.benchmarks.report import ANSWERS, Cost, Run, rightness, support_figures
from moce.schema.errors import InputError


class Entry(BaseModel):
    run: str
    mode: str | None
    score: Figure
    categories: dict[str, Figure]
    details: dict[str, Figure] = {}
    """On support, if the run's folder has answers that give it."""
    cost: Cost
    left_out: int
    """Its questions that some other run lacks."""
    difference: Figure | None = None
    category_differences: dict[str, Figure] = {}
    won: list[str] = []
    lost: list[str] = []


class Comparison(BaseModel):
    benchmark: str
    metric: str
    runs: list[Entry]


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
    entries: list[Entry] = []
    for folder, run, report, own in zip(folders, runs, reports, marks, strict=True):
        entry = Entry(
            run=str(folder),
            mode=run.config["mode"] if run.config else None,
            score=figure([own[key] for key in shared]),
            categories={name: figure([own[key] for key in keys]) for name, keys in parts.items()},
            cost=report.cost,
            left_out=len(own) - len(shared),
        )
        if (folder / ANSWERS).is_file():
            rows = read_predictions(folder / ANSWERS, ())
            entry.details = support_figures([own[key] for key in shared], rows)
        if entries:
            entry.difference, *by_part = (
                figure([own[key] for key in keys], [marks[0][key] for key in keys])
                for keys in (shared, *parts.values())
            )
            entry.category_differences = dict(zip(parts, by_part, strict=True))
            entry.won = [key for key in shared if rightness(own[key]) > rightness(marks[0][key])]
            entry.lost = [key for key in shared if rightness(own[key]) < rightness(marks[0][key])]
        entries.append(entry)
    return Comparison(benchmark=runs[0].benchmark, metric=reports[0].metric, runs=entries)
