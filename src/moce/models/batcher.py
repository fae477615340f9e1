"""Gathering the calls of several threads into batches."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


class Batcher(Generic[Item, Output]):
    """Whoever finds the engine free runs all that has queued, so a lone call never waits."""

    def __init__(self, run: Callable[[list[Item]], Sequence[Output]]) -> None:
        self._run = run
        self._queue: deque[tuple[Item, Future[Output]]] = deque()
        self._changed = threading.Condition()
        self._busy = False

    def __call__(self, item: Item) -> Output:
        future: Future[Output] = Future()
        with self._changed:
            self._queue.append((item, future))
            self._changed.wait_for(lambda: future.done() or not self._busy)
            if future.done():
                return future.result()
            batch, self._busy = list(self._queue), True
            self._queue.clear()
        try:
            self._settle(batch)
        finally:
            with self._changed:
                # After an interrupt, the others must not wait for ever.
                for _, other in batch:
                    other.cancel()
                self._busy = False
                self._changed.notify_all()
        return future.result()

    def _settle(self, batch: list[tuple[Item, Future[Output]]]) -> None:
        try:
            outputs = self._run([item for item, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:
                # One bad item, such as too long a prompt, must not fail those beside it.
                for entry in batch:
                    self._settle([entry])
        else:
            for (_, future), output in zip(batch, outputs, strict=True):
                future.set_result(output)
