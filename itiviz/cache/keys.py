"""Keys: the short hashes under which things are saved in the cache.

A key is made of all the inputs that change a result, and of nothing else. Source code is never
hashed. When the code starts to compute something else, a version number in `kinds.py` is raised
by hand, and that changes the keys.
"""

import hashlib
import json
import time
from dataclasses import asdict
from pathlib import Path

KEY_LENGTH = 16
_SETTLED_SECONDS = 2  # On some file systems, a file's times only change in steps this long.


def fingerprint(*parts: object) -> str:
    """Hash JSON values and dataclasses into 16 hex digits. Field names are hashed too."""
    text = json.dumps(parts, sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:KEY_LENGTH]


def is_key(text: str) -> bool:
    """Tell whether the text could be a fingerprint, and so is safe to use in a path."""
    return len(text) == KEY_LENGTH and set(text) <= set("0123456789abcdef")


def stamp(path: Path) -> str | None:
    """Return a value that differs after any write to the file, without reading the file.

    Returns None for a file that was written a moment ago. A second write within the same tick of
    the file system's clock would not show.
    """
    stat = path.stat()
    if time.time() - stat.st_ctime < _SETTLED_SECONDS:
        return None
    return fingerprint(str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
