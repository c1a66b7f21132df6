"""The cache's folders that a user can empty. Emptying one loses no study, result or run."""

from contextlib import suppress

from itiviz.cache import layout, locks, memory, store

EXTRAS = {
    "calls": "cached model calls",
    "collections": "document indexes",
    "classifiers": "trained classifiers",
    "checks": "saved file checks",
    "uploads": "uploaded files",
}


def sizes() -> dict[str, int]:
    return {name: store.folder_size(store.folder(name)) for name in EXTRAS}


def remove(name: str) -> None:
    """Uploads leave text in other folders too, so `backend.removal` removes those."""
    if name == "calls":
        memory.clear()
    if store.folder(name).exists():
        with locks.removing(name, f"the {EXTRAS[name]}"):
            empty(name)


def empty(name: str) -> None:
    """Removes itiviz's own entries from one of the cache's folders."""
    entries = list(layout.entries(store.folder(), name))
    for entry in entries:
        store.remove(entry)
    for parent in {entry.parent for entry in entries} - {store.folder(name)}:
        with suppress(OSError):
            parent.rmdir()
