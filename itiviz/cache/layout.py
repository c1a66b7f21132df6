"""The names that itiviz uses in the cache.

ITIVIZ_CACHE may name a folder that holds other things, even a `downloads/` of its own. So only
what matches these patterns is ever closed to others or deleted.
"""

from collections.abc import Iterator
from pathlib import Path

KEY = "[0-9a-f]" * 16
"""The glob pattern of a fingerprint."""

PUBLIC = "public"
"""Marks the calls and Wikipedia replies that hold nothing from private documents or a demo."""

UNATTRIBUTED = {"calls": f"[0-9a-f][0-9a-f]/{KEY}*", "wikipedia": f"{KEY}.json"}
"""Where itiviz 0.1 kept the same, whoever it was for."""

ENTRIES = {
    "activations": (KEY,),
    "benchmarks": (KEY,),
    "calls": (f"{PUBLIC}-??/{KEY}*", f"measurements/{KEY}.json", UNATTRIBUTED["calls"]),
    "checks": (f"{KEY}*",),
    "classifiers": (KEY,),
    "collections": (KEY,),
    "digests": (f"{KEY}.json",),
    "downloads": ("TruthfulQA.csv", "falseqa/*.csv", "crepe/*.jsonl"),
    "drafts": (),  # A draft becomes the user's own folder, with their usual permissions.
    "judges": (f"{KEY}.json",),
    "locks": ("*.lock",),
    "offload": (KEY,),
    "studies": (KEY,),
    "uploads": (KEY,),
    "wikipedia": (f"{PUBLIC}-{KEY}.json", UNATTRIBUTED["wikipedia"]),
}
"""Each of the cache's folders, with the patterns of the files or folders that it holds."""

CONTACT = "contact.json"
UPLOAD_RECORD, MAPPING_RECORD = "upload.record", "columns.mapping"
INDEX_RECORD, FORMER_RECORD = "source.json", "former.json"


def entries(root: Path, name: str) -> Iterator[Path]:
    for pattern in ENTRIES[name]:
        yield from (root / name).glob(pattern)
