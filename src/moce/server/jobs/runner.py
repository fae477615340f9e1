"""Running jobs part by part, so that other clients have their turns in between."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from anyio import to_thread
from starlette.exceptions import HTTPException

from moce.documents.open import ImageFile
from moce.server.errors import http_error
from moce.server.jobs.store import Job, JobStore, Kind, Result, StoredFile
from moce.server.queue import RequestQueue, StageEvent, Watch

T = TypeVar("T")

QUESTIONS: tuple[Kind, ...] = ("answer", "check")
"""These have one result for all their files. The others have one for each."""
_OF_ONE_PART = (400, 413, 500, 502)
"""After any other failure, such as a model that is out of reach, the next part would fail too."""


@dataclass
class Run:
    """A job while it is worked on."""

    job: Job
    client: str
    queue: RequestQueue
    store: JobStore
    stages: list[str] = field(default_factory=list)
    """Those of a question so far, or the one file or page that is being read."""
    ahead: int = 0
    begun: set[int] = field(default_factory=set)
    stale: bool = False
    """Whether files may have been added since it last looked."""

    async def step(self, work: Callable[[Watch], T], picture: bytes = b"") -> T:
        """Take one turn with the pipeline."""
        return await self.queue.run(self.client, work, picture, self._note)

    async def content(self, file: StoredFile) -> ImageFile:
        return await to_thread.run_sync(self.store.content, file)

    def _note(self, stage: StageEvent) -> None:
        self.ahead = stage.ahead
        if self.job.kind in QUESTIONS:
            self.stages = [*(name for name in self.stages if name != stage.name), stage.name]


Worker = Callable[[Run, list[StoredFile]], Awaitable[Result]]
"""Works out one result: of all the files of a question, or else of one file."""


def parts(job: Job, files: list[StoredFile]) -> dict[int, list[StoredFile]]:
    """By the position of each result, the files that it is made of."""
    if job.kind in QUESTIONS:
        return {0: files} if files else {}
    return {position: [file] for position, file in enumerate(files) if not file.error}


class JobRunner:
    def __init__(
        self, queue: RequestQueue, store: JobStore, workers: Mapping[Kind, Worker], most: int
    ) -> None:
        self._queue, self._store, self._workers, self._most = queue, store, workers, most
        self._running: dict[str, tuple[Run, asyncio.Task[None]]] = {}
        self.halted: dict[str, str] = {}
        """By id, why a job could not go on."""

    def run_of(self, job: Job) -> Run | None:
        run, _ = self._running.get(job.id, (None, None))
        return run

    def check_room(self, job: Job | None = None) -> None:
        if len(self._running) >= self._most and not (job and job.id in self._running):
            message = f"{self._most} jobs are running already; try again shortly"
            raise HTTPException(429, message, {"Retry-After": "2"})

    def start(self, job: Job, client: str) -> None:
        """Work out each result that the job lacks, unless that is being done."""
        if run := self.run_of(job):
            run.stale = True
            return
        self.halted.pop(job.id, None)
        # A person's own question does not wait for their folder either.
        own = client if job.kind in QUESTIONS else f"{client} files"
        run = Run(job, own, self._queue, self._store, stale=True)
        self._running[job.id] = run, asyncio.create_task(self._work(run))

    def cancel(self, job: Job) -> None:
        self.halted.pop(job.id, None)
        if job.id in self._running:
            self._running.pop(job.id)[1].cancel()

    async def _work(self, run: Run) -> None:
        try:
            while run.stale:
                run.stale = False
                files = await to_thread.run_sync(self._store.files, run.job)
                run.begun |= set(await to_thread.run_sync(self._store.errors, run.job))
                async with asyncio.TaskGroup() as group:
                    for _ in range(self._queue.pipeline.concurrency):
                        group.create_task(self._take_parts(run, parts(run.job, files)))
        except* Exception as failures:
            self.halted[run.job.id] = http_error(failures.exceptions[0]).detail
        finally:
            if self.run_of(run.job) is run:
                del self._running[run.job.id]

    async def _take_parts(self, run: Run, wanted: Mapping[int, list[StoredFile]]) -> None:
        for position, files in wanted.items():
            if position in run.begun:
                continue
            run.begun.add(position)
            try:
                result = await self._workers[run.job.kind](run, files)
            except Exception as error:
                if (failure := http_error(error)).status_code not in _OF_ONE_PART:
                    raise failure from None
                result = Result(failure.detail, None)
            await to_thread.run_sync(self._store.keep, run.job, position, result)
