"""Everything that gathers while one question is answered."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from moce.evidence.store import EvidenceStore
from moce.reasoning.answerer import Answerer
from moce.reasoning.language.question import Question
from moce.reasoning.planner.ranker import Option
from moce.reasoning.verdict import Search
from moce.schema.answer import Trace
from moce.schema.expert import Request
from moce.schema.query import Query


@dataclass(kw_only=True)
class Progress:
    """What gathers even before it is known which pictures the question is about."""

    timings: dict[str, float] = field(default_factory=dict)
    experts: dict[str, str] = field(default_factory=dict)
    """Those that were called, in order, each with its model."""
    failed: set[tuple[str, str]] = field(default_factory=set)
    """The digest of each picture on which an expert failed, and that expert."""
    warnings: list[str] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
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


@dataclass(kw_only=True)
class QuestionContext(Progress):
    query: Query
    question: Question
    answerer: Answerer
    store: EvidenceStore
    routes: set[tuple[int, str, Request]] = field(default_factory=set)
    """By picture and expert, those that have been followed."""
    options: list[Option] = field(default_factory=list)
    """The answers that were weighed, likeliest first."""
