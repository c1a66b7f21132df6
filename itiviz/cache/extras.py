"""The cache's folders that only save time. Removing one loses no study and no result."""

from itiviz.cache import store

EXTRAS = {
    "calls": "cached model calls",
    "collections": "document indexes",
    "classifiers": "trained classifiers",
}


def sizes() -> dict[str, int]:
    return {name: store.folder_size(store.folder(name)) for name in EXTRAS}


def remove(name: str) -> None:
    store.remove_folder(name)
