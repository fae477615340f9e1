"""The source data sets by name, and the building of a set from one."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

from moce.cogsense.outcome import FAILED, Outcome, Progress, sifting
from moce.cogsense.sets import lot, new_folder, sorted_on_disk
from moce.cogsense.sources import arc, bongard, cvr, kiva, matrices, rows, stare
from moce.cogsense.sources.base import Load, Problem, Source
from moce.schema.errors import InputError

SOURCES: dict[str, Source] = {
    "mars": matrices.MARS,
    "pgm": matrices.PGM,
    "raven": matrices.RAVEN,
    "bongard-rwr": bongard.RWR,
    "bongard-hoi": bongard.HOI,
    "bongard-logo": bongard.LOGO,
    "kiva": kiva.SOURCE,
    "stare": stare.SOURCE,
    "arc": arc.SOURCE,
    "cvr": cvr.SOURCE,
    "rows": rows.SOURCE,
}


def build(
    name: str,
    root: Path,
    folder: Path,
    load: Load,
    *,
    seed: int = 0,
    limit: int | None = None,
    progress: Progress = lambda done: None,
) -> Outcome:
    """Write a new set. With a `limit`, that many source problems are drawn by lot."""
    if name not in SOURCES:
        raise InputError(f"unknown source {name!r}; valid: {', '.join(SOURCES)}")
    if not root.exists():
        raise InputError(f"{root}: no such file or folder")
    source = SOURCES[name]
    with new_folder(folder) as draft, sifting(draft) as sieve:
        for done, (problem, make) in enumerate(_drawn(source, root, load, seed, limit), 1):
            key = f"{name}/{problem}"
            try:
                puzzles = make(Random(lot(seed, f"options of {key}")))
            except InputError as error:
                sieve.drop(key, FAILED, str(error))
                continue
            for at, puzzle in enumerate(puzzles):
                sieve.keep(
                    puzzle.but(
                        id=puzzle.id or (f"{key}/{at + 1}" if at else key),
                        category=puzzle.category or source.category,
                        task=puzzle.task or name,
                    )
                )
            progress(done)
        outcome = sieve.outcome
        if not outcome.kept and not outcome.dropped:
            raise InputError(f"{root}: holds no {name} items, which are files like {source.layout}")
        if not outcome.kept:
            reason, example = next(iter(outcome.examples.items()))
            raise InputError(
                f"none of {outcome.dropped.total()} items could be built; {reason}: {example}"
            )
    return outcome


def _drawn(
    source: Source, root: Path, load: Load, seed: int, limit: int | None
) -> Iterator[Problem]:
    def tickets() -> Iterator[tuple[str, Problem]]:
        problems = enumerate(source.read(root, load))
        return ((f"{lot(seed, problem[0])}{at}", problem) for at, problem in problems)

    if limit is None:
        return source.read(root, load)
    last = max(islice(sorted_on_disk(ticket for ticket, _ in tickets()), limit), default="")
    return (problem for ticket, problem in tickets() if ticket <= last)
