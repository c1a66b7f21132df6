"""Dividing work among processes that share the cache, with no other link between them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from itiviz.cache import store

T = TypeVar("T")


def share(items: Mapping[str, T], work: Callable[[T], None], waiting: Callable[[], None]) -> None:
    """Call `work` on every item, under the lock that its key names. It must skip what is done.

    Items that others hold are left to the end. A lock dies with its process, so the item of one
    that was killed is then taken over.
    """
    held = {}
    for key, item in items.items():
        if not store.if_free(key, partial(work, item)):
            held[key] = item
    for key, item in held.items():
        with store.locked(key, waiting):
            work(item)
