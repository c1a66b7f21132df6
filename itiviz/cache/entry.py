"""An entry: one file in the cache, which can be loaded, saved, or computed on first use.

    entry = Entry.for_inputs(kinds.CALLS, model_key, prompt)
    record = entry.load_or_compute(lambda: {"value": ask(prompt)})

An entry's content is always a dict: of arrays in a `.safetensors` file, and of JSON values in any
other. It is written atomically and with a checksum, so a file that is cut short or damaged counts
as missing.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.numpy

from itiviz.cache import locks, memory, records, store, tensors
from itiviz.cache.kinds import Kind
from itiviz.core.errors import DamagedFileError

Content = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """One file in the cache. It need not exist yet.

    Attributes:
        kind: What sort of thing it holds, such as model replies. That sets its folder, and whether
            it is remakeable: a mere saving of time, as opposed to the user's own work.
        path: Where it is saved.
        is_private: If true, new content is held in memory and never written to disk.
        while_computing: Makes the context that `load_or_compute` computes and saves in, such as
            a lock that stops the entry's folder from being removed meanwhile.
    """

    kind: Kind
    path: Path
    is_private: bool = False
    while_computing: Callable[[], AbstractContextManager[object]] = field(
        default=nullcontext, compare=False, repr=False
    )

    @classmethod
    def for_inputs(cls, kind: Kind, *inputs: object, is_private: bool = False) -> "Entry":
        """Return the entry that is named by a hash of these inputs and of the kind's version."""
        key = kind.key(*inputs)
        name = kind.file_name.format(key=key, prefix=key[:2])  # The prefix names a subfolder.
        return cls(kind, store.path_of(kind, name), is_private)

    @classmethod
    def at(cls, kind: Kind, *names: str) -> "Entry":
        """Return the entry at a path within the kind's folder, given as its parts."""
        return cls(kind, store.path_of(kind, *names))

    def load_or_compute(
        self,
        compute: Callable[[], Content],
        is_current: Callable[[Content], bool] | None = None,
    ) -> Content:
        """Return the saved content, or else compute it, save it and return it.

        Saved content that `is_current` rejects is computed again. A full or read-only cache is an
        error only for the user's own work, not for a kind that can be made again.
        """
        content = self.load()
        if content is not None and (is_current is None or is_current(content)):
            return content
        with self.while_computing():
            content = compute()
            if self.kind.is_remakeable:
                self.save_if_possible(content)
            else:
                self.save(content)
        return content

    def load(self) -> Content | None:
        """Return the saved content, or None if the file is missing or damaged."""
        try:
            return self.read()
        except DamagedFileError:
            return None

    def read(self) -> Content:
        """Return the saved content. Raises DamagedFileError if the file is missing or damaged."""
        if self.is_private:
            held = memory.get(self.path)
            if held is not None:
                return self._from_bytes(held)
        if self._holds_arrays:
            return tensors.read(self.path)
        return records.read(self.path)

    def is_intact(self) -> bool:
        """Tell whether the file exists and matches its checksum. This reads all of it."""
        return self.load() is not None

    def save(self, content: Mapping[str, Any]) -> None:
        """Replace the content. Raises UnwritableError if the cache is full or read-only."""
        if self.is_private:
            memory.put(self.path, self._to_bytes(content))
        elif self._holds_arrays:
            tensors.write(self.path, content)
        else:
            records.write(self.path, content)

    def save_if_possible(self, content: Mapping[str, Any]) -> None:
        """Replace the content, or do nothing if the cache is full or read-only."""
        with suppress(store.UnwritableError):
            self.save(content)

    def delete(self) -> None:
        store.remove(self.path)

    def lock(self, on_wait: Callable[[], None] = lambda: None) -> AbstractContextManager[None]:
        """Keep other threads and processes out while the entry is read, changed and saved.

        While someone else holds the lock, `on_wait` is called repeatedly.
        """
        return locks.locked(self.path.stem, on_wait)

    @property
    def _holds_arrays(self) -> bool:
        return self.path.suffix == ".safetensors"

    def _to_bytes(self, content: Mapping[str, Any]) -> bytes:
        if self._holds_arrays:
            return safetensors.numpy.save(dict(content))
        return json.dumps(content).encode()

    def _from_bytes(self, encoded: bytes) -> Content:
        if self._holds_arrays:
            return safetensors.numpy.load(encoded)
        return dict(json.loads(encoded))
