"""What is noted while a question is answered, whichever stage is at work."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from moce.schema.answer import Trace


class PageSearch(NamedTuple):
    """How one page came to stand for its document. Pages count from 1."""

    page: int
    of: int
    rivals: Mapping[int, str]
    """By page, answers that the question's words lead to about as well."""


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
