"""How the cache files of the first release, "format 1", differ from today's.

They have fewer checksums or none, and some of them lie in other places.
"""

from collections.abc import Mapping

_KEY = "[0-9a-f]" * 16  # The glob pattern of a cache key, which is 16 hex digits.

OLD_PATTERNS = {"calls": f"[0-9a-f][0-9a-f]/{_KEY}*", "wikipedia": f"{_KEY}.json"}
"""For two of the cache's folders, the glob pattern of format 1's files in it.

They hold the replies of models and of Wikipedia, including replies about private documents.
"""

OLD_INDEX_NAMES = "former.json"
"""The file in which `leftovers.py` lists the documents of an old search index that it deletes."""


def old_patterns(folder: str) -> list[str]:
    """Return the glob patterns of what only format 1 wrote to one of the cache's folders."""
    if folder in OLD_PATTERNS:
        return [OLD_PATTERNS[folder]]
    return []


def predates_checksums(file_format: int, record: Mapping[str, object]) -> bool:
    """Tell whether a JSON record is of format 1, which has no checksum.

    A record that says "format 1" and has a checksum is a damaged later one.
    """
    return file_format == 1 and "crc32" not in record


def with_shapes_hash(checksums: list[str], shapes_hash: str) -> list[str]:
    """Return an array file's saved checksums as today's format would list them.

    Today a checksum of the bytes is followed by a hash of the shapes. Format 1 has only the first,
    so `shapes_hash`, that of the arrays as they were read, is filled in and is sure to match.
    """
    if len(checksums) == 1:
        return [checksums[0], shapes_hash]
    return checksums
