import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from itiviz.cache import locks, store
from itiviz.cache.locks import share
from itiviz.core.errors import ItivizError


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
    assert locks.if_free("key", lambda: None)


class Waited(Exception):
    pass


def take_without_waiting(key):
    with locks.locked(key, Mock(side_effect=Waited)):
        return True


def test_a_cache_that_is_a_file_is_reported(cache_dir):
    cache_dir.touch()
    with pytest.raises(ItivizError, match="Cannot write to the cache"):
        take_without_waiting("key")


def test_a_lock_excludes_other_threads_from_its_key_only():
    with ThreadPoolExecutor(1) as pool:
        with locks.locked("key", Mock()):
            assert pool.submit(take_without_waiting, "other").result()
            with pytest.raises(Waited):
                pool.submit(take_without_waiting, "key").result()
        assert pool.submit(take_without_waiting, "key").result()


def test_an_error_passes_through_a_lock_and_releases_it():
    with pytest.raises(FileNotFoundError), locks.locked("key", Mock()):
        raise FileNotFoundError
    assert take_without_waiting("key")


def test_a_lock_excludes_another_process_until_it_dies():
    script = (
        "from itiviz.cache import locks\nwith locks.locked('key', print):\n    input('held\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    root = Path(store.__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", script], cwd=root, **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        with pytest.raises(Waited):
            take_without_waiting("key")
        holder.kill()
    assert take_without_waiting("key")


def test_removing_is_refused_until_the_last_user_has_left_or_died():
    def remove():
        with locks.removing("key", "the thing"):
            return True

    with locks.using("key"):
        with locks.using("key"), locks.removing("other", "another"):
            pass
        with pytest.raises(ItivizError, match="needs the thing is running"):
            remove()
    store.folder("locks", "key-user-killed.lock").touch()
    assert remove()
