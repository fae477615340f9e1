"""Merging sets, and splitting them into train and a stratified test set (appendix A)."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import image_key, read_set, shuffle_key, writing
from moce.io.atomic import new_folder
from moce.schema.errors import InputError


class Stratum(NamedTuple):
    category: str
    task: str
    level: int | None

    @classmethod
    def of(cls, puzzle: Puzzle) -> "Stratum":
        return cls(puzzle.category, puzzle.task, puzzle.level)


class SplitCounts(BaseModel):
    category: str
    task: str
    level: int | None
    train: int = 0
    test: int = 0
    withheld: int = 0
    """Items left out because they share a source problem or an image with a test item."""
    repeats: int = 0


def split(sources: Sequence[Path], folder: Path, test: float, seed: int = 0) -> list[SplitCounts]:
    """Write `folder/train` and `folder/test`. `test` is a share below 1, or else a count."""

    def everything() -> Iterator[tuple[int, Puzzle]]:
        return enumerate(puzzle for source in sources for puzzle in read_set(source))

    with new_folder(folder) as staging:
        # Sorting by source problem keeps its items together, so that few have to be withheld.
        by_stratum: dict[Stratum, list[tuple[str, int]]] = {}
        for at, puzzle in everything():
            problem = puzzle.groups[0] if puzzle.groups else puzzle.id
            by_stratum.setdefault(Stratum.of(puzzle), []).append((shuffle_key(seed, problem), at))
        quotas = _quotas({stratum: len(items) for stratum, items in by_stratum.items()}, test)
        chosen = {at for s, items in by_stratum.items() for _, at in sorted(items)[: quotas[s]]}
        held = [puzzle for at, puzzle in everything() if at in chosen]
        reserved = {key for puzzle in held for key in identities(puzzle)}
        tally: dict[Stratum, Counter[str]] = {stratum: Counter() for stratum in by_stratum}
        with writing(staging / "test") as writer:
            for puzzle in sorted(held, key=lambda puzzle: shuffle_key(seed + 1, puzzle.id)):
                tally[Stratum.of(puzzle)]["repeats" if writer.add(puzzle) else "test"] += 1
        with writing(staging / "train") as writer:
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
    return [SplitCounts(**stratum._asdict(), **counts) for stratum, counts in tally.items()]


def identities(puzzle: Puzzle) -> set[str]:
    """The id, groups and image hashes. Items that share any of them stay on one side."""
    return {puzzle.id, *puzzle.groups, *map(image_key, puzzle.panels)}


def _quotas(sizes: Mapping[Stratum, int], test: float) -> dict[Stratum, int]:
    """Test items for each stratum, in proportion to size: first by category, then within it."""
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
        for strata, members, share in zip(categories.values(), counts, shares, strict=True)
        for stratum, quota in zip(strata, _apportion(share, members), strict=True)
    }


def _apportion(total: int, sizes: Sequence[int]) -> list[int]:
    """Divide `total` in proportion to `sizes`, by the largest remainder method."""
    parts = [divmod(total * size, sum(sizes)) for size in sizes]
    spare = total - sum(whole for whole, _ in parts)
    rounded_up = sorted(range(len(parts)), key=lambda at: -parts[at][1])[:spare]
    return [whole + (at in rounded_up) for at, (whole, _) in enumerate(parts)]
