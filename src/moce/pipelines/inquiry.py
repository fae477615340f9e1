"""Everything that gathers while one question is answered."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from moce.evidence.store import EvidenceStore
from moce.reasoning.answerer import Answerer
from moce.reasoning.language.question import Question
from moce.reasoning.router import Genre
from moce.schema.answer import Trace
from moce.schema.expert import Request
from moce.schema.query import Query


@dataclass
class Inquiry:
    query: Query
    question: Question
    answerer: Answerer
    store: EvidenceStore
    timings: dict[str, float]
    genres: list[Genre] = field(default_factory=list)
    experts: dict[str, str] = field(default_factory=dict)
    """Those that were called, in order, each with its model."""
    calls: set[tuple[int, str, Request]] = field(default_factory=set)
    """By picture and expert, including those that failed."""
    failed: bool = False
    warnings: list[str] = field(default_factory=list)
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
