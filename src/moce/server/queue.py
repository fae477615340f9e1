"""The queue between requests and the threads that run the pipeline."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from moce.pipelines.pipeline import Pipeline
from moce.schema.answer import Answer, Trace
from moce.schema.query import Query
from moce.server.errors import http_error
from moce.server.requests import ParsedRequest
from moce.server.turns import Ticket, Turns

_HEARTBEAT_SECONDS = 2

T = TypeVar("T")
Watch = Callable[[str], None]
"""Is told of each stage, and raises if the work is no longer wanted."""


@dataclass(frozen=True)
class StageEvent:
    name: str
    """`queue`, or a key of the result's `timings`."""
    ahead: int = 0


@dataclass(frozen=True)
class ResultEvent:
    query: Query
    answer: Answer
    trace: Trace


Event = StageEvent | ResultEvent | HTTPException


@dataclass(eq=False)
class _Entry(Ticket):
    work: Callable[[Watch], object]
    post: Callable[[object], object]
    cancelled: bool = False


class _Cancelled(Exception):
    pass


class RequestQueue:
    """Runs each piece of work that needs the pipeline, in the order that `Turns` gives."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._pool = ThreadPool(pipeline.concurrency)
        self._lock = threading.Lock()
        self._turns = Turns[_Entry]()

    @property
    def waiting(self) -> int:
        return len(self._turns.waiting)

    def load(self) -> None:
        """Load the models on a pool thread, since torch starts workers for each calling thread."""
        self._pool.apply(self._load)

    def close(self) -> None:
        self._pool.close()
        self._pool.join()

    def question(self, sent: ParsedRequest) -> Callable[[Watch], ResultEvent]:
        """The work of answering a question, or of checking a claim."""

        def work(watch: Watch) -> ResultEvent:
            inputs = sent.images, sent.question, sent.options, sent.option_images
            answer, context = self.pipeline.run(
                *inputs, watch, length=sent.length, claim=sent.claim
            )
            return ResultEvent(context.query, answer, context.trace)

        return work

    async def answer(self, client: str, sent: ParsedRequest) -> ResultEvent:
        return await self.run(client, self.question(sent), sent.digest)

    async def run(
        self,
        client: str,
        work: Callable[[Watch], T],
        picture: bytes = b"",
        note: Callable[[StageEvent], None] = lambda stage: None,
    ) -> T:
        """The work's result. A failure is raised as an `HTTPException`."""
        async with aclosing(self.events(client, work, picture)) as events:
            while isinstance(event := await anext(events), StageEvent):
                note(event)
        if isinstance(event, HTTPException):
            raise event
        return event

    async def events(
        self, client: str, work: Callable[[Watch], T], picture: bytes = b""
    ) -> AsyncGenerator[StageEvent | T | HTTPException]:
        """Yield the stages, then the result or an error. Closing early cancels the work."""
        loop, events = asyncio.get_running_loop(), asyncio.Queue[Any]()

        def post(event: object) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        entry = _Entry(work, post, client=client, picture=picture)
        with self._lock:
            self._turns.add(entry)
        self._pool.apply_async(self._run_next)
        try:
            event: Any = StageEvent("queue")
            while isinstance(event, StageEvent):
                with self._lock:
                    if entry in self._turns.waiting:
                        event = StageEvent("queue", self._turns.ahead(entry))
                yield event
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        event = await events.get()
            yield event
        finally:
            entry.cancelled = True
            with self._lock:
                self._turns.leave(entry)

    def _load(self) -> None:
        self.pipeline.load()
        for expert in self.pipeline.experts.values():
            if self.pipeline.config.mode != "bare":
                expert.load()

    def _run_next(self) -> None:
        with self._lock:
            if not self._turns.waiting:
                return
            entry = self._turns.take()

        def watch(stage: str) -> None:
            if entry.cancelled:
                raise _Cancelled
            if stage != "load":
                entry.post(StageEvent(stage))

        try:
            result = entry.work(watch)
        except _Cancelled:
            return
        except Exception as error:
            result = http_error(error)
        if not entry.cancelled:
            entry.post(result)
