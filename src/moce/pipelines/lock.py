"""A lock that each question holds, and releases while it waits for a concurrent back end.

So a server or vLLM works on many at once, while experts and caches only ever see one thread.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from moce.schema.backend import Backend, Prompt, Reply


class _ThreadState(threading.local):
    holds_lock = False
    tokens = 0


class PipelineLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._thread = _ThreadState()

    @contextmanager
    def hold(self) -> Iterator[None]:
        self._thread.tokens = 0
        self._acquire()
        try:
            yield
        finally:
            self._release()

    def generated_tokens(self) -> int:
        """The tokens generated for this thread's question."""
        return self._thread.tokens

    def share(self, backend: Backend) -> Backend:
        return _SharedBackend(backend, self)

    @contextmanager
    def calling(self, backend: Backend) -> Iterator[None]:
        before = backend.generated_tokens
        away = backend.abilities.concurrency > 1 and self._release()
        try:
            yield
        finally:
            if away:
                self._acquire()
        self._thread.tokens += backend.generated_tokens - before

    def _acquire(self) -> None:
        self._lock.acquire()
        self._thread.holds_lock = True

    def _release(self) -> bool:
        had, self._thread.holds_lock = self._thread.holds_lock, False
        if had:
            self._lock.release()
        return had


class _SharedBackend:
    def __init__(self, backend: Backend, lock: PipelineLock) -> None:
        self.abilities = backend.abilities
        self._backend, self._lock = backend, lock

    @property
    def identity(self) -> str:
        return self._backend.identity

    @property
    def generated_tokens(self) -> int:
        return self._backend.generated_tokens

    def load(self) -> None:
        self._backend.load()

    def forget(self) -> None:
        self._backend.forget()

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        self.load()
        with self._lock.calling(self._backend):
            return self._backend.generate(
                prompt, max_tokens=max_tokens, grammar=grammar, guess=guess
            )

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        self.load()
        with self._lock.calling(self._backend):
            return self._backend.score(prompt, choices)
