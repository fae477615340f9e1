"""What a command that makes a set kept, and what it dropped and why."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import SetWriter, writing

DROPPED = "dropped.jsonl"
FAILED = "failed"
"""The reason for an item that could not be read or asked, as against one that was judged."""

Progress = Callable[[int], None]
"""Is told how many items have been dealt with."""


class Outcome(BaseModel):
    kept: int = 0
    dropped: Counter[str] = Field(default_factory=Counter)
    examples: dict[str, str] = Field(default_factory=dict)
    """The first item that was dropped for each reason."""


class Sieve:
    def __init__(self, writer: SetWriter, note: Callable[[str], object]) -> None:
        self._writer, self._note = writer, note
        self.outcome = Outcome()

    def keep(self, puzzle: Puzzle) -> None:
        if reason := self._writer.add(puzzle):
            self.drop(puzzle.id, reason)
        self.outcome.kept = self._writer.count

    def drop(self, name: str, reason: str, detail: str = "") -> None:
        self.outcome.dropped[reason] += 1
        self.outcome.examples.setdefault(reason, f"{name}: {detail}" if detail else name)
        self._note(json.dumps({"id": name, "reason": reason, "detail": detail}) + "\n")


@contextmanager
def sifting(folder: Path) -> Iterator[Sieve]:
    """Write a set, and beside it a row for each item that is dropped."""
    with writing(folder) as writer, (folder / DROPPED).open("w", encoding="utf-8") as notes:
        yield Sieve(writer, notes.write)
