"""Merging sets and holding out a stratified test set (appendix A) that leaks nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import image_key, lot, new_folder, read_set, writing
from moce.schema.errors import InputError


class Stratum(NamedTuple):
    category: str
    task: str
    level: int | None

    @classmethod
    def of(cls, puzzle: Puzzle) -> "Stratum":
        return cls(puzzle.category, puzzle.task, puzzle.level)


class Share(BaseModel):
    category: str
    task: str
    level: int | None
    train: int = 0
    test: int = 0
    withheld: int = 0
    """In neither side: they share a source problem or an image with a test item."""
    repeats: int = 0


def split(sources: Sequence[Path], folder: Path, test: float, seed: int = 0) -> list[Share]:
    """Write `folder/train` and `folder/test`. `test` is a share below 1, or else a count."""

    def everything() -> Iterator[tuple[int, Puzzle]]:
        return enumerate(puzzle for source in sources for puzzle in read_set(source))

    with new_folder(folder) as draft:
        # Sorting by source problem keeps its items together, so that few have to be withheld.
        lots: dict[Stratum, list[tuple[str, int]]] = {}
        for at, puzzle in everything():
            problem = puzzle.groups[0] if puzzle.groups else puzzle.id
            lots.setdefault(Stratum.of(puzzle), []).append((lot(seed, problem), at))
        quotas = _quotas({stratum: len(items) for stratum, items in lots.items()}, test)
        chosen = {at for s, items in lots.items() for _, at in sorted(items)[: quotas[s]]}
        held = [puzzle for at, puzzle in everything() if at in chosen]
        reserved = {key for puzzle in held for key in identities(puzzle)}
        tally: dict[Stratum, Counter[str]] = {stratum: Counter() for stratum in lots}
        with writing(draft / "test") as writer:
            for puzzle in sorted(held, key=lambda puzzle: lot(seed + 1, puzzle.id)):
                tally[Stratum.of(puzzle)]["repeats" if writer.add(puzzle) else "test"] += 1
        with writing(draft / "train") as writer:
            for at, puzzle in everything():
                if at not in chosen:
                    apart = reserved.isdisjoint(identities(puzzle))
                    side = "withheld" if not apart else "repeats" if writer.add(puzzle) else "train"
                    tally[Stratum.of(puzzle)][side] += 1
        if not writer.count:
            raise InputError(
                "every other item shares a source problem or an image with the test set; "
                "hold out fewer"
            )
    return [Share(**stratum._asdict(), **counts) for stratum, counts in tally.items()]


def identities(puzzle: Puzzle) -> set[str]:
    """Two items that share one of these must not be on different sides."""
    return {puzzle.id, *puzzle.groups, *map(image_key, puzzle.panels)}


def _quotas(sizes: Mapping[Stratum, int], test: float) -> dict[Stratum, int]:
    """Categories in proportion to their sizes, and within each its tasks and levels."""
    total = sum(sizes.values())
    wanted = test * total if test < 1 else test
    if not 0.5 < wanted < total - 0.5:
        raise InputError(f"--test {test:g} leaves one side empty: there are {total} items")
    categories: dict[str, list[Stratum]] = {}
    for stratum in sizes:
        categories.setdefault(stratum.category, []).append(stratum)
    counts = [[sizes[stratum] for stratum in strata] for strata in categories.values()]
    shares = _apportion(round(wanted), list(map(sum, counts)))
    return {
        stratum: quota
        for strata, own, share in zip(categories.values(), counts, shares, strict=True)
        for stratum, quota in zip(strata, _apportion(share, own), strict=True)
    }


def _apportion(seats: int, sizes: Sequence[int]) -> list[int]:
    """By the largest remainders."""
    parts = [divmod(seats * size, sum(sizes)) for size in sizes]
    spare = seats - sum(whole for whole, _ in parts)
    lucky = sorted(range(len(parts)), key=lambda at: -parts[at][1])[:spare]
    return [whole + (at in lucky) for at, (whole, _) in enumerate(parts)]
