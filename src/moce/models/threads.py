"""Sharing the cores: among a model's threads, among questions, and with other processes."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

import psutil

_WAITING = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}


def cores() -> int:
    """`OMP_NUM_THREADS` if it is set, as for torch and numpy. Else those that this process has."""
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(wanted):
        return int(wanted)
    physical = psutil.cpu_count(logical=False) or 1
    allowed = getattr(psutil.Process(), "cpu_affinity", None)
    return min(physical, len(allowed())) if allowed else physical


def share_cores() -> None:
    """Have idle threads sleep after microseconds. Each library reads this when it is imported.

    By default they spin for milliseconds, and keep the core from whichever has work to do.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _WAITING.items():
            os.environ.setdefault(name, value)


class QuestionLock:
    """Each question holds it, but for the time that it spends `waiting` or `computing`.

    So caches and plug-ins see one thread at a time, and yet questions overlap.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.questions: set[int] = set()
        """The threads that have one under way."""

    @contextmanager
    def hold(self) -> Iterator[None]:
        self.questions.add(threading.get_ident())
        try:
            self.lock.acquire()
            _thread.held = self
            with _ONE_BLAS_THREAD:
                yield
        finally:
            self.questions.discard(threading.get_ident())
            if _thread.held is self:
                _thread.held = None
                self.lock.release()


class ProcessWide:
    """A change to the whole process, which the first thread to enter makes and the last undoes."""

    def __init__(self, change: Callable[[], AbstractContextManager[Any]]) -> None:
        self._change, self._lock, self._undo, self._inside = (
            change,
            threading.Lock(),
            ExitStack(),
            0,
        )

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._undo.enter_context(self._change())
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._undo.close()


@cache
def _openblas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")


_ONE_BLAS_THREAD = ProcessWide(lambda: _openblas().limit(limits=1))
"""OpenBLAS's threads spin for each other, so on a busy machine two take five times as long."""


class _Thread(threading.local):
    held: QuestionLock | None = None


_thread = _Thread()


@contextmanager
def waiting() -> Iterator[int]:
    """Let other questions go on, and yield how many are under way in all.

    The block must use nothing that they change. Nor may it be reached from a `cached_property`,
    which before Python 3.12 holds a lock of its own that the other question may come to need.
    """
    held, _thread.held = _thread.held, None
    if held is None:
        yield 1
        return
    held.lock.release()
    try:
        yield len(held.questions)
    finally:
        held.lock.acquire()
        _thread.held = held


@contextmanager
def computing() -> Iterator[None]:
    """As `waiting`, for a pass in torch, which takes half of the cores if questions overlap.

    Two passes on a core each finish sooner than one after the other on both.
    """
    import torch

    with waiting() as questions, ExitStack() as undo:
        if questions > 1 and cores() > 1:
            undo.callback(torch.set_num_threads, cores())
            torch.set_num_threads(cores() // 2)
        yield
