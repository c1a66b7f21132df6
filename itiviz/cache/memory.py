"""What saves time but must not reach the disk: work on private documents, or for a demo's visitor.

It is held by this process alone, under the path that it would have had. The oldest goes first.
"""

import json
import threading
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from itiviz.cache import records

LIMIT_BYTES = 100_000_000

_ENTRY_BYTES = 500  # What Python spends on an entry, besides its content.


class _Memory:
    def __init__(self) -> None:
        self._contents: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, path: Path) -> bytes | None:
        with self._lock:
            if str(path) not in self._contents:
                return None
            self._contents.move_to_end(str(path))
            return self._contents[str(path)]

    def put(self, path: Path, content: bytes) -> None:
        with self._lock:
            self._size -= len(self._contents.pop(str(path), b""))
            self._contents[str(path)] = content
            self._size += len(content)
            while self._size + len(self._contents) * _ENTRY_BYTES > LIMIT_BYTES:
                _, oldest = self._contents.popitem(last=False)
                self._size -= len(oldest)

    def clear(self) -> None:
        with self._lock:
            self._contents.clear()
            self._size = 0


_memory = _Memory()
get, put, clear = _memory.get, _memory.put, _memory.clear


def find(path: Path) -> dict[str, Any] | None:
    """The record in memory, or else the one on disk."""
    content = get(path)
    return dict(json.loads(content)) if content else records.find(path)


def remember(path: Path, record: Mapping[str, Any]) -> None:
    put(path, json.dumps(record).encode())
