"""Dividing a list of questions among the processes that torchrun starts.

The first process leads. It alone saves results, prints and writes files. The others are workers,
which only compute. They talk through the key-value store that torchrun provides:

1. The leader posts the indexes of the questions that are still to do.
2. Each process, the leader too, takes the next one from a shared counter, and posts its result.
3. The leader hands on the results in order.

A *job* is a hash of all that the results depend on, which every process computes for itself.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

import msgspec

from itiviz.core import settings
from itiviz.models.clients.calls import map_calls

Result = TypeVar("Result")

_PATIENCE = timedelta(days=7)  # If a process dies, torchrun stops the others, so none waits long.


def is_worker() -> bool:
    return settings.rank() > 0


def is_alone() -> bool:
    return settings.rank("WORLD_SIZE") <= 1


def _is_leader() -> bool:
    return not is_alone() and not is_worker()


@cache
def _store() -> Any:
    from torch.distributed.rendezvous import rendezvous

    store, _rank, _world_size = next(rendezvous("env://", timeout=_PATIENCE))
    return store


def results_of(
    job: str,
    work: Callable[[int], Result],
    save: Callable[[int, Result], None],
    indexes: Sequence[int],
    result_type: type[Result],
    models: Sequence[str | None],
) -> Iterator[Result]:
    """Yield `work(index)` for each index, in order, with the help of any workers.

    Each result is first given to `save`. Without workers, the work runs in threads if one of the
    `models` is behind a server.
    """

    def work_and_save(index: int) -> Result:
        result = work(index)
        save(index, result)
        return result

    if not _is_leader():
        yield from map_calls(work_and_save, indexes, *models)
        return
    for index in indexes:
        key = f"{job}/{index}"
        while not _store().check([key]) and _do_next(job, work, indexes):
            pass
        # `get` waits, if a worker is still busy with this question.
        result = msgspec.json.decode(_store().get(key), type=result_type)
        _store().delete_key(key)
        save(index, result)
        yield result


def announce(job: str, indexes: Sequence[int]) -> None:
    """Tell any workers which questions are still to do. They wait for this, even if none is."""
    if _is_leader():
        _store().set(f"{job}/indexes", json.dumps(list(indexes)))


def work_on(job: str, work: Callable[[int], object]) -> None:
    """As a worker, do the leader's questions until none is left."""
    indexes = json.loads(_store().get(f"{job}/indexes"))
    while _do_next(job, work, indexes):
        pass


def _do_next(job: str, work: Callable[[int], object], indexes: Sequence[int]) -> bool:
    """Take the next question that nobody has, and post its result. Return whether there was one."""
    position = _store().add(f"{job}/taken", 1) - 1
    if position >= len(indexes):
        return False
    index = indexes[position]
    _store().set(f"{job}/{index}", msgspec.json.encode(work(index)))
    return True
