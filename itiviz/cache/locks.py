"""File locks between the threads and processes that share a cache. A lock dies with its process.

There are two sorts. Each lock is named by a key, such as the id of the saved work that it guards.

- `locked` lets in one worker at a time.
- `using` lets in any number of workers, and only makes `removing` refuse the same key meanwhile.
  Each worker holds a lock file of its own, `KEY-user-RANDOM`. One more lock, `KEY-users`, keeps new
  workers from starting while `removing` looks at those files and does its work.
"""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from itiviz.cache import kinds, permissions, store
from itiviz.core.errors import ItivizError

T = TypeVar("T")

_POLL_SECONDS = 0.5


class _HeldError(Exception):
    """Someone else holds the lock."""


@contextmanager
def locked(
    key: str, on_wait: Callable[[], None] = lambda: None, cache: Path | None = None
) -> Iterator[None]:
    """Hold the lock `key`, in this cache or in the one at `cache`.

    While someone else holds it, `on_wait` is called twice a second, and may raise to give up.
    """
    root = cache or store.folder()
    path = root / kinds.LOCKS.folder / f"{key}.lock"
    lock = FileLock(path, mode=permissions.FILE_MODE, thread_local=False)
    timeout = 0.0  # The first try does not wait, so that `on_wait` is told at once.
    with store.writing():
        store.make_folder(path.parent)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=timeout)
            except Timeout:
                timeout = _POLL_SECONDS
                on_wait()
    try:
        yield
    finally:
        lock.release()


def if_free(key: str, work: Callable[[], object]) -> bool:
    """Do the work under the lock `key`, unless someone holds that. Returns whether it was done."""

    def give_up() -> None:
        raise _HeldError

    try:
        with locked(key, give_up):
            work()
    except _HeldError:
        return False
    return True


def share(items: Mapping[str, T], work: Callable[[T], None], on_wait: Callable[[], None]) -> None:
    """Divide items among all processes that call this together. Each item's key names its lock.

    Items that others hold are left to the end, and then waited for. So every process calls `work`
    on every item, and `work` must skip what is already done. That way an item still gets finished
    if the process that took it is killed.
    """
    held_by_others = {}
    for key, item in items.items():
        if not if_free(key, partial(work, item)):
            held_by_others[key] = item
    for key, item in held_by_others.items():
        with locked(key, on_wait):
            work(item)


@contextmanager
def using(key: str) -> Iterator[None]:
    """Mark `key` as in use, by holding a lock file that belongs to this caller alone.

    In a read-only cache nothing is marked, as nothing can be removed there either.
    """
    with ExitStack() as stack:
        with suppress(store.UnwritableError), locked(f"{key}-users"):
            user_key = f"{key}-user-{uuid.uuid4().hex}"
            user_file = store.path_of(kinds.LOCKS, f"{user_key}.lock")
            stack.callback(user_file.unlink, missing_ok=True)
            stack.enter_context(locked(user_key))
        yield


def hold(key: str) -> Callable[[], None]:
    """Start `using` a key outside a `with` block. Returns the function that stops using it."""
    stack = ExitStack()
    stack.enter_context(using(key))
    return stack.close


@contextmanager
def removing(key: str, name: str) -> Iterator[None]:
    """Guard the removal of what `key` stands for, which messages call `name`.

    Raises ItivizError while anyone is `using` the key. Those who start to use it meanwhile wait.
    """
    with locked(f"{key}-users"), store.writing():
        for user_file in store.path_of(kinds.LOCKS).glob(f"{key}-user-*"):
            # If the lock can be taken, its worker has died and left the file behind.
            has_ended = if_free(user_file.stem, lambda: None)
            if not has_ended:
                raise ItivizError(
                    f"Work that needs {name} is running. Stop it or let it end first."
                )
        yield
