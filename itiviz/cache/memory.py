"""An in-memory store for cached results that must not reach the disk.

Those are results about a user's private documents, and results for the visitors of a public web
app. This process alone holds their bytes, each under the path that it would have had on disk. When
they pass LIMIT_BYTES, the least recently used are dropped first.
"""

import threading
from collections import OrderedDict
from pathlib import Path

LIMIT_BYTES = 100_000_000

_OVERHEAD_BYTES = 500  # What Python spends on an entry, besides its content.


class _LruStore:
    def __init__(self) -> None:
        self._contents: OrderedDict[str, bytes] = OrderedDict()
        self._content_bytes = 0
        self._lock = threading.Lock()

    def get(self, path: Path) -> bytes | None:
        key = str(path)
        with self._lock:
            if key not in self._contents:
                return None
            self._contents.move_to_end(key)
            return self._contents[key]

    def put(self, path: Path, content: bytes) -> None:
        key = str(path)
        with self._lock:
            replaced = self._contents.pop(key, b"")
            self._contents[key] = content
            self._content_bytes += len(content) - len(replaced)
            while self._content_bytes + len(self._contents) * _OVERHEAD_BYTES > LIMIT_BYTES:
                _, oldest = self._contents.popitem(last=False)
                self._content_bytes -= len(oldest)

    def clear(self) -> None:
        with self._lock:
            self._contents.clear()
            self._content_bytes = 0


_store = _LruStore()
get = _store.get
put = _store.put
clear = _store.clear
