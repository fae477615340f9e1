"""The source data sets by name, and the building of a set from one."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from random import Random

from moce.cogsense.sets import FAILED, Outcome, Progress, building, shuffle_key, sorted_on_disk
from moce.cogsense.sources import abstract, arc, bongard, rows, simulation
from moce.cogsense.sources.base import LazyPuzzles, Loader, Source
from moce.io.atomic import new_folder
from moce.schema.errors import InputError

SOURCES: dict[str, Source] = {
    "mars": abstract.MARS,
    "pgm": abstract.PGM,
    "raven": abstract.RAVEN,
    "bongard-rwr": bongard.RWR,
    "bongard-hoi": bongard.HOI,
    "bongard-logo": bongard.LOGO,
    "kiva": simulation.KIVA,
    "stare": simulation.STARE,
    "arc": arc.SOURCE,
    "cvr": abstract.CVR,
    "rows": rows.SOURCE,
}


def build(
    name: str,
    root: Path,
    folder: Path,
    load: Loader,
    *,
    seed: int = 0,
    limit: int | None = None,
    progress: Progress = lambda done: None,
) -> Outcome:
    """Write a new set. With a `limit`, that many source problems are picked at random."""
    if name not in SOURCES:
        raise InputError(f"unknown source {name!r}; valid: {', '.join(SOURCES)}")
    if not root.exists():
        raise InputError(f"{root}: no such file or folder")
    source = SOURCES[name]
    with new_folder(folder) as staging, building(staging) as builder:
        problems = _sampled(lambda: source.read(root, load), seed, limit)
        for done, (problem, make) in enumerate(problems, 1):
            key = f"{name}/{problem}"
            try:
                puzzles = make(Random(shuffle_key(seed, f"options of {key}")))
            except InputError as error:
                builder.drop(key, FAILED, str(error))
                continue
            for at, puzzle in enumerate(puzzles):
                builder.keep(
                    puzzle.replace(
                        id=puzzle.id or (f"{key}/{at + 1}" if at else key),
                        category=puzzle.category or source.category,
                        task=puzzle.task or name,
                    )
                )
            progress(done)
        outcome = builder.outcome
        if not outcome.kept and not outcome.dropped:
            raise InputError(f"{root}: holds no {name} items, which are files like {source.layout}")
        if not outcome.kept:
            reason, example = next(iter(outcome.examples.items()))
            raise InputError(
                f"none of {outcome.dropped.total()} items could be built; {reason}: {example}"
            )
    return outcome


def _sampled(read: Callable[[], LazyPuzzles], seed: int, limit: int | None) -> LazyPuzzles:
    """`limit` random problems in their original order. It reads twice, to hold none in memory."""
    if limit is None:
        return read()
    keys = (f"{shuffle_key(seed, name)}{at}" for at, (name, _) in enumerate(read()))
    last = max(islice(sorted_on_disk(keys), limit), default="")
    return (p for at, p in enumerate(read()) if f"{shuffle_key(seed, p[0])}{at}" <= last)
