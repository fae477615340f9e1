"""The queue between requests and the threads that run the pipeline."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

from cachetools import FIFOCache
from starlette.exceptions import HTTPException

from moce.pipelines.pipeline import Pipeline
from moce.schema.answer import Answer, Trace
from moce.schema.query import Query
from moce.server.errors import http_error
from moce.server.requests import ParsedRequest

_CACHED_PICTURES = 3
"""Recent pictures that count as encoded. The back end keeps four; a second look uses one."""
_MAX_OVERTAKES = 8
_HEARTBEAT_SECONDS = 2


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
class _Entry:
    request: ParsedRequest
    post: Callable[[Event], object]
    cancelled: bool = False


class _Cancelled(Exception):
    pass


class RequestQueue:
    """Answers questions in order, except that one about a recent picture may go first.

    The back end has that picture's encoding cached, so the question costs far less now than later.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._pool = ThreadPool(pipeline.concurrency)
        self._lock = threading.Lock()
        self._waiting: list[_Entry] = []
        self._overtakes = FIFOCache[bytes, int](_CACHED_PICTURES)
        """For each recent picture, how many more of its questions may go out of turn."""

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def load(self) -> None:
        """Load the models on a pool thread, since torch starts workers for each calling thread."""
        self._pool.apply(self._load)

    def close(self) -> None:
        self._pool.close()
        self._pool.join()

    async def answer(self, request: ParsedRequest) -> ResultEvent:
        *_, last = [event async for event in self.events(request)]
        if isinstance(last, HTTPException):
            raise last
        assert isinstance(last, ResultEvent)
        return last

    async def events(self, request: ParsedRequest) -> AsyncIterator[Event]:
        """Yield the stages, then the result or an error. Closing early cancels the question."""
        loop, events = asyncio.get_running_loop(), asyncio.Queue[Event]()
        entry = _Entry(request, lambda event: loop.call_soon_threadsafe(events.put_nowait, event))
        with self._lock:
            self._waiting.append(entry)
        self._pool.apply_async(self._answer_next)
        try:
            event: Event = StageEvent("queue")
            while isinstance(event, StageEvent):
                with self._lock:
                    if entry in self._waiting:
                        event = StageEvent("queue", self._waiting.index(entry))
                yield event
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        event = await events.get()
            yield event
        finally:
            entry.cancelled = True
            with self._lock, suppress(ValueError):
                self._waiting.remove(entry)

    def _load(self) -> None:
        self.pipeline.load()
        for expert in self.pipeline.experts.values():
            if self.pipeline.config.mode != "bare":
                expert.load()

    def _answer_next(self) -> None:
        with self._lock:
            if not self._waiting:
                return
            entry = self._pop_next()

        def watch(stage: str) -> None:
            if entry.cancelled:
                raise _Cancelled
            if stage != "load":
                entry.post(StageEvent(stage))

        sent = entry.request
        inputs = sent.images, sent.question, sent.options, sent.option_images
        try:
            answer, context = self.pipeline.run(
                *inputs, watch, length=sent.length, claim=sent.claim
            )
            entry.post(ResultEvent(context.query, answer, context.trace))
        except _Cancelled:
            pass
        except Exception as error:
            entry.post(http_error(error))

    def _pop_next(self) -> _Entry:
        first = self._waiting[0]
        entry = next((e for e in self._waiting if self._overtakes.get(e.request.digest)), first)
        self._waiting.remove(entry)
        left = self._overtakes.pop(entry.request.digest, 0)
        self._overtakes[entry.request.digest] = _MAX_OVERTAKES if entry is first else left - 1
        return entry
