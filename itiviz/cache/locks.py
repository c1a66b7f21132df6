"""Locks between the threads and processes that share a cache. A lock dies with its process."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from itiviz.cache import permissions, store
from itiviz.core.errors import ItivizError

T = TypeVar("T")


class _HeldError(Exception):
    pass


@contextmanager
def locked(
    key: str, waiting: Callable[[], None] = lambda: None, cache: Path | None = None
) -> Iterator[None]:
    """Hold `key`, in this or another cache. `waiting` is polled and may raise."""
    path = (cache or store.folder()) / "locks" / f"{key}.lock"
    lock, seconds = FileLock(path, mode=permissions.FILE_MODE, thread_local=False), 0.0
    with store.writing():
        store.make_folder(path.parent)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=seconds)
            except Timeout:
                seconds = 0.5
                waiting()
    try:
        yield
    finally:
        lock.release()


def if_free(key: str, work: Callable[[], object]) -> bool:
    """Do the work under `key`, unless someone holds that. Says whether it did."""

    def give_up() -> None:
        raise _HeldError

    with suppress(_HeldError), locked(key, give_up):
        work()
        return True
    return False


def share(items: Mapping[str, T], work: Callable[[T], None], waiting: Callable[[], None]) -> None:
    """Call `work` on every item, under the lock that its key names. It must skip what is done.

    Items that others hold are left to the end. That of a killed process is then taken over.
    """
    held = {key: item for key, item in items.items() if not if_free(key, partial(work, item))}
    for key, item in held.items():
        with locked(key, waiting):
            work(item)


@contextmanager
def using(key: str) -> Iterator[None]:
    """Keeps `removing` off `key`, for any number of users. A read-only cache has no need to."""
    with ExitStack() as stack:
        with suppress(store.UnwritableError), locked(f"{key}-users"):
            own = f"{key}-user-{uuid.uuid4().hex}"
            stack.callback(store.folder("locks", f"{own}.lock").unlink, missing_ok=True)
            stack.enter_context(locked(own))
        yield


def hold(key: str) -> Callable[[], None]:
    """As `using`, for as long as an object lives. Returns the function that lets go."""
    stack = ExitStack()
    stack.enter_context(using(key))
    return stack.close


@contextmanager
def removing(key: str, name: str) -> Iterator[None]:
    """Refused while anyone is `using` the key. Those who come later wait."""
    with locked(f"{key}-users"), store.writing():
        users = store.folder("locks").glob(f"{key}-user-*")
        if not all(if_free(user.stem, lambda: None) for user in users):
            raise ItivizError(f"Work that needs {name} is running. Stop it or let it end first.")
        yield
