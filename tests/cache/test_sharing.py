import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from itiviz.cache import store
from itiviz.cache.sharing import share


def test_two_workers_each_take_some_and_neither_returns_early():
    done, together = {}, threading.Barrier(2, timeout=30)

    def worker(name):
        def work(item):
            if item not in done:
                if name not in done.values():
                    together.wait()  # Both hold an item at once.
                done[item] = name

        share({f"key{n}": n for n in range(6)}, work, lambda: None)
        return len(done)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(worker, "ab")) == [6, 6]
    assert set(done.values()) == {"a", "b"}


def test_work_that_fails_frees_its_item():
    with pytest.raises(ZeroDivisionError):
        share({"key": 0}, lambda n: 1 / n, lambda: None)
    assert store.if_free("key", lambda: None)
