"""The queue between requests and the threads that run the pipeline."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

from starlette.exceptions import HTTPException

from moce.pipelines.pipeline import Pipeline
from moce.schema.answer import Answer, Trace
from moce.schema.query import Query
from moce.server.errors import refusal_for
from moce.server.requests import Ask

_WARM = 3
"""Pictures that count as still encoded. The back end keeps four, and a closer look takes one."""
_OVERTAKES = 8
_HEARTBEAT_SECONDS = 2


@dataclass(frozen=True)
class Stage:
    name: str
    """`queue`, or a key of the result's `timings`."""
    ahead: int = 0


@dataclass(frozen=True)
class Result:
    query: Query
    answer: Answer
    trace: Trace


Event = Stage | Result | HTTPException


@dataclass(eq=False)
class _Ticket:
    ask: Ask
    post: Callable[[Event], object]
    dropped: bool = False


class _Dropped(Exception):
    pass


class Desk:
    """Questions are answered in order, except that one about a picture in hand may go first.

    It then costs a fraction of what it would once the picture's encoding has been pushed out.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._pool = ThreadPool(pipeline.concurrency)
        self._lock = threading.Lock()
        self._waiting: list[_Ticket] = []
        self._overtakes: dict[bytes, int] = {}
        """How many each of the latest pictures has left."""

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def load(self) -> None:
        """On a thread that will answer: torch keeps a set of workers for each that calls it."""
        self._pool.apply(self._load)

    def close(self) -> None:
        self._pool.close()
        self._pool.join()

    async def answer(self, ask: Ask) -> Result:
        (last,) = [event async for event in self.events(ask) if not isinstance(event, Stage)]
        if isinstance(last, HTTPException):
            raise last
        return last

    async def events(self, ask: Ask) -> AsyncIterator[Event]:
        """Stages, and then the result or a refusal. Leaving early withdraws the question."""
        loop, events = asyncio.get_running_loop(), asyncio.Queue[Event]()
        ticket = _Ticket(ask, lambda event: loop.call_soon_threadsafe(events.put_nowait, event))
        with self._lock:
            self._waiting.append(ticket)
        self._pool.apply_async(self._answer_next)
        try:
            event: Event = Stage("queue")
            while isinstance(event, Stage):
                with self._lock:
                    if ticket in self._waiting:
                        event = Stage("queue", self._waiting.index(ticket))
                yield event
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        event = await events.get()
            yield event
        finally:
            ticket.dropped = True
            with self._lock, suppress(ValueError):
                self._waiting.remove(ticket)

    def _load(self) -> None:
        self.pipeline.load()
        for expert in self.pipeline.experts.values():
            if self.pipeline.config.mode != "bare":
                expert.load()

    def _answer_next(self) -> None:
        with self._lock:
            if not self._waiting:
                return
            ticket = self._choose()

        def watch(stage: str) -> None:
            if ticket.dropped:
                raise _Dropped
            if stage != "load":
                ticket.post(Stage(stage))

        ask = ticket.ask
        try:
            answer, context = self.pipeline.run(
                ask.images, ask.question, ask.options, ask.option_images, watch, length=ask.length
            )
            ticket.post(Result(context.query, answer, context.trace))
        except _Dropped:
            pass
        except Exception as error:
            ticket.post(refusal_for(error))

    def _choose(self) -> _Ticket:
        first = self._waiting[0]
        ticket = next((t for t in self._waiting if self._overtakes.get(t.ask.about)), first)
        self._waiting.remove(ticket)
        left = self._overtakes.pop(ticket.ask.about, 0)
        self._overtakes[ticket.ask.about] = _OVERTAKES if ticket is first else left - 1
        if len(self._overtakes) > _WARM:
            del self._overtakes[next(iter(self._overtakes))]
        return ticket
