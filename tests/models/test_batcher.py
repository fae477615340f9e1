import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from moce.models.backends.vllm import Batcher


@pytest.mark.parametrize("bad", [None, 3])
def test_calls_that_arrive_during_a_run_form_the_next_batch(bad):
    batches, started = [], threading.Event()

    def run(items):
        batches.append(sorted(items))
        started.set()
        while len(batches) == 1 and len(batcher._queue) < 5:
            threading.Event().wait(0.001)
        if bad in items:
            raise ValueError("too long")
        return [-item for item in items]

    batcher = Batcher(run)
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(batcher, 0)]
        started.wait()
        futures += [pool.submit(batcher, n) for n in range(1, 6)]
    assert batches[:2] == [[0], [1, 2, 3, 4, 5]]
    outcomes = [str(future.exception() or future.result()) for future in futures]
    assert outcomes == ["too long" if n == bad else str(-n) for n in range(6)]
