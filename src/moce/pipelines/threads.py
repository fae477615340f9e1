"""Keeping as many requests in flight as a back end takes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def side_by_side(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[Iterator[R]]:
    """The results in the order in which they are finished."""
    if threads == 1:
        yield map(work, items)
        return
    # Unlike an executor's, these threads do not hold up an exit while they wait for a server.
    with ThreadPool(threads) as pool:
        yield pool.imap_unordered(work, items)
