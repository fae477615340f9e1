import threading
from contextlib import closing

import pytest

from moce.io.threads import interleaved


def test_each_items_results_keep_their_order_and_two_items_overlap():
    both = threading.Barrier(2, timeout=30)

    def work(name):
        both.wait()
        return (f"{name}{n}" for n in range(3))

    found = list(interleaved(work, "abcd", 2))
    for name in "abcd":
        assert [one for one in found if one[0] == name] == [f"{name}{n}" for n in range(3)]


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(interleaved(lambda n: [1 / n], [1, 0, 2], 2))


def test_closing_waits_for_the_work_under_way_and_begins_no_more():
    begun, ended, go = [], [], threading.Event()

    def work(item):
        begun.append(item)
        assert not item or go.wait(30)
        ended.append(item)
        yield item

    with closing(interleaved(work, range(100), 2)) as results:
        assert next(results) == 0
        threading.Timer(0.5, go.set).start()
    assert sorted(ended) == sorted(begun)
    assert len(begun) <= 3
