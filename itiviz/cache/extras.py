"""The cache's folders that only save time. Removing one loses no study and no result."""

import shutil

from itiviz.cache import locks, store

EXTRAS = {
    "calls": "cached model calls",
    "collections": "document indexes",
    "classifiers": "trained classifiers",
    "uploads": "uploaded files",
}


def sizes() -> dict[str, int]:
    return {name: store.folder_size(store.folder(name)) for name in EXTRAS}


def remove(name: str) -> None:
    if store.folder(name).exists():
        with locks.removing(name, f"the {EXTRAS[name]}"):
            shutil.rmtree(store.folder(name))
