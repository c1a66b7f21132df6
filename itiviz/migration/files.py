"""How format 1's cache files differ from today's: in their checksums, and in where they lie."""

from collections.abc import Mapping

_KEY = "[0-9a-f]" * 16

OLD_PATTERNS = {"calls": f"[0-9a-f][0-9a-f]/{_KEY}*", "wikipedia": f"{_KEY}.json"}
"""Where format 1 kept model calls and Wikipedia's replies, private or not, by folder."""

OLD_INDEX_NAMES = "former.json"
"""The record that lists the documents of a format-1 index, once `leftovers` has deleted that."""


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
    """Complete an array file's checksums. Format 1 has only the first, so shapes are trusted."""
    if len(checksums) == 1:
        return [checksums[0], shapes_hash]
    return checksums
