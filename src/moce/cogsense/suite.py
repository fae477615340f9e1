"""The benchmark of `moce eval cogsense`: CogSense-Bench, or one of moce's own puzzle sets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from moce.benchmarks.items import Answers, Item, Scoring, Suite, against_chance, grouped
from moce.benchmarks.sources import ImageStore, find_files
from moce.cogsense.puzzle import CATEGORIES, Panel
from moce.cogsense.sets import QUESTIONS
from moce.cogsense.sources.rows import parse
from moce.io.rows import read_rows
from moce.pipelines.jobs import Job
from moce.schema.errors import InputError


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    files = find_files(data, "CogSense-Bench.jsonl", QUESTIONS, f"*/{QUESTIONS}", "*.jsonl")
    folders = [path.parent.name for path in files]
    if len(set(folders)) < len(files) or (len(files) > 1 and "train" in folders):
        names = ", ".join(str(path.relative_to(data)) for path in files[:4])
        raise InputError(f"{data}: holds {names}; name one of them")
    for path in files:
        puzzles = []
        for row in read_rows(path):
            puzzles.append(parse(row, path.parent))
            if not puzzles[-1].letters:
                raise InputError(f"{row.place}: has no options; score it with moce eval custom")
        repeated = len({puzzle.id for puzzle in puzzles}) < len(puzzles)
        for puzzle in puzzles:
            scope = [path.parent.name] * (len(files) > 1) + [puzzle.category] * repeated
            job = Job(
                ":".join([*scope, puzzle.id]),
                _files(puzzle.image),
                puzzle.question,
                puzzle.options,
                _files(puzzle.option_images),
            )
            task = f"{puzzle.task} {puzzle.level}" if puzzle.level else puzzle.task
            yield Item(job, puzzle.answers, "choice", puzzle.category, extra={"task": task})


def _files(panels: Sequence[Panel]) -> tuple[Path, ...]:
    return tuple(panel for panel in panels if isinstance(panel, Path))


def score(items: Sequence[Item], answers: Answers) -> Scoring:
    scoring = against_chance(items, answers, CATEGORIES)
    tasks = (item.extra["task"] for item in items)
    scoring.others = grouped(zip(tasks, scoring.marks, strict=True))
    return scoring


SUITE = Suite(read, score, ("*",), small_images=True)
