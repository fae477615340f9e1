"""Doing pieces of work in threads, and taking their results as they come."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def in_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[Iterator[R]]:
    """The results in the order in which they are finished."""
    if threads == 1:
        yield map(work, items)
        return
    # Unlike an executor's, these threads do not hold up an exit while they wait for a server.
    with ThreadPool(threads) as pool:
        yield pool.imap_unordered(work, items)


def interleaved(
    work: Callable[[T], Iterable[R]], items: Iterable[T], threads: int
) -> Generator[R, None, None]:
    """Each item gives several results, from one thread.

    On closing, it waits for those that are being computed: a process that exits amid a model's
    pass may crash.
    """
    left, stopped = deque(items), Event()
    results = SimpleQueue[tuple[R] | Future[None]]()

    def run() -> None:
        while not stopped.is_set():
            try:
                item = left.popleft()
            except IndexError:
                return
            for result in work(item):
                results.put((result,))
                if stopped.is_set():
                    return

    with ThreadPoolExecutor(threads) as pool:
        try:
            for _ in range(threads):
                pool.submit(run).add_done_callback(results.put)
            while threads:
                if isinstance(found := results.get(), Future):
                    found.result()
                    threads -= 1
                else:
                    yield from found
        finally:
            stopped.set()
