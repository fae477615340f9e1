import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from moce.models.threads import QuestionLock, computing, cores, waiting


def test_another_question_goes_on_only_while_one_waits():
    lock, events, entered = QuestionLock(), [], threading.Event()

    def other():
        with lock.hold():
            events.append("other")
            entered.set()

    with ThreadPoolExecutor(1) as pool, lock.hold():
        pool.submit(other)
        assert not entered.wait(0.1)
        events.append("first")
        with waiting():
            assert entered.wait(30)
        events.append("first again")
    assert events == ["first", "other", "first again"]


def test_a_failure_while_waiting_leaves_the_lock_free():
    lock = QuestionLock()
    with pytest.raises(ZeroDivisionError), lock.hold(), waiting(), waiting():
        _ = 1 / 0
    assert not lock.lock.locked()
    assert not lock.questions


def test_overlapping_passes_take_half_of_the_cores_each(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    lock, set_to = QuestionLock(), []
    monkeypatch.setattr(torch, "set_num_threads", set_to.append)
    with lock.hold(), computing():
        assert (cores(), set_to) == (4, [])
    lock.questions.add(-1)
    with lock.hold(), computing():
        assert set_to == [2]
    assert set_to == [2, 4]
