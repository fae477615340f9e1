"""What is noted while a question is answered, whichever stage is at work."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from moce.schema.answer import Trace


class PageSearch(NamedTuple):
    """How some pages came to stand for a document or a folder."""

    examined: tuple[int, ...]
    """Their numbers, from 1."""
    of: int
    files: int = 1

    @property
    def warning(self) -> str | None:
        """What to tell a user whose answer was not found there."""
        *first, last = sorted(self.examined)
        if len(self.examined) == self.of:
            return None
        if self.files > 1:
            searched = f"{self.of} pages in {self.files} files were searched"
            return f"{searched}, and the {len(self.examined)} that fit best read in full"
        pages = f"pages {', '.join(map(str, first))} and {last}" if first else f"page {last}"
        return f"{self.of} pages were searched, and only {pages} read in full"


@dataclass(kw_only=True)
class Progress:
    """It begins before it is known which pictures the question is about."""

    timings: dict[str, float] = field(default_factory=dict)
    experts: dict[str, str] = field(default_factory=dict)
    """Those that were called, in order, each with its model."""
    failed: set[tuple[str, str]] = field(default_factory=set)
    """The digest of each picture on which an expert failed, and that expert."""
    warnings: list[str] = field(default_factory=list)
    searches: list[PageSearch] = field(default_factory=list)
    page_named: bool = False
    doubts: list[str] = field(default_factory=list)
    """Why the pictures may not be the ones that were meant."""
    trace: Trace = field(default_factory=Trace)
    watch: Callable[[str], None] | None = None
    """Is told of each stage before it starts, and may raise to end the question there."""

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        if self.watch:
            self.watch(stage)
        started = time.perf_counter()
        yield
        self.timings[stage] = self.timings.get(stage, 0.0) + time.perf_counter() - started
