"""The table of all that the cache holds: each kind's folder, its version, and whether it may go.

Raise a kind's version when a change to the code makes the same inputs give another result, or
changes a saved field in a way that the new code cannot read. Entries of the earlier version then
stay on disk, but no request finds them, so they are computed again. Do not raise it for renamed,
moved or faster code, or for an input that is already in the key, such as weights or a prompt.

ITIVIZ_CACHE may name a folder that holds other things, even a `downloads/` of its own. So only
what matches the table's patterns is ever deleted, or closed to other users.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from itiviz.cache.keys import KEY_LENGTH, fingerprint
from itiviz.migration.files import old_patterns

_HEX_DIGIT = "[0-9a-f]"
_KEY = _HEX_DIGIT * KEY_LENGTH  # The glob pattern of a key.


@dataclass(frozen=True)
class Kind:
    """One kind of thing that the cache holds.

    Attributes:
        folder: The folder of the cache that holds it.
        version: See the top of this module for when to raise it.
        patterns: Glob patterns of its files or folders within `folder`. A kind that is saved
            among another kind's files needs none.
        is_remakeable: True for what only saves time. It is deleted when the cache passes its size
            limit, and work goes on if it cannot be saved. False for the user's own work.
        title: What users read, if `itiviz cache remove` can empty the folder.
        file_name: The name of an entry's file, as a template of its `key` and that key's first
            two digits, `prefix`.
    """

    folder: str
    version: int
    patterns: tuple[str, ...] = ()
    is_remakeable: bool = False
    title: str = ""
    file_name: str = "{key}.json"

    def key(self, *inputs: object) -> str:
        """Hash the inputs together with this kind's version. Version 1 adds nothing to them."""
        if self.version == 1:
            return fingerprint(*inputs)
        return fingerprint(*inputs, {"version": self.version})

    def versioned_name(self, name: str) -> str:
        """Add the version to a file's name, as in `effects-v2.safetensors`, unless it is 1."""
        if self.version == 1:
            return name
        stem, _, suffix = name.rpartition(".")
        return f"{stem}-v{self.version}.{suffix}"


# A study is the probes of one model on one data set. Raising either version changes studies' ids.
ACTIVATIONS = Kind("activations", version=1, patterns=(_KEY,))
STUDIES = Kind("studies", version=1, patterns=(_KEY,))

# What is saved inside a study's folder.
DIRECTIONS = Kind("studies", version=1)  # Steering directions that are fitted on first use.
PROBES = Kind("studies", version=1)  # Probes that read several heads at once.
EFFECTS = Kind("studies", version=1)  # Each head's estimated effect on the answer.
OFFSETS = Kind("studies", version=1)  # Learned steering offsets, and their checkpoints.
MEASUREMENTS = Kind("studies", version=1)  # Scores, KL and answers under one steering.
RESULTS = Kind("studies", version=1)  # Evaluations, sweeps and comparisons.

# Runs of the assumption checker. Raise it whenever a question can get another verdict or quote.
BENCHMARKS = Kind("benchmarks", version=1, patterns=(_KEY,))
# How well a served judge agrees with human labels.
JUDGES = Kind("judges", version=1, patterns=(f"{_KEY}.json", f"{_KEY}-v*.json"))

# Models' replies. "public" marks files that hold nothing from private documents or from a demo.
CALLS = Kind(
    "calls",
    version=1,
    patterns=(f"public-??/{_KEY}*", f"measurements/{_KEY}.json"),
    is_remakeable=True,
    title="cached model calls",
    file_name="public-{prefix}/{key}.json",
)
EMBEDDINGS = Kind(
    "calls", version=1, is_remakeable=True, file_name="public-{prefix}/{key}.safetensors"
)
# The numbers from which the local judge grades an answer.
JUDGE_FEATURES = Kind("calls", version=1, is_remakeable=True, file_name=CALLS.file_name)
# As MEASUREMENTS, for a steering that has no study.
FILE_MEASUREMENTS = Kind(
    "calls", MEASUREMENTS.version, is_remakeable=True, file_name="measurements/{key}.json"
)

# Search indexes of documents. Raise it whenever a document is read or split differently.
COLLECTIONS = Kind(
    "collections", version=1, patterns=(_KEY,), is_remakeable=True, title="document indexes"
)
# Wikipedia's replies, saved after they are cleaned and split. Raise it when either step changes.
WIKIPEDIA = Kind(
    "wikipedia",
    version=1,
    patterns=(f"public-{_KEY}.json",),
    is_remakeable=True,
    file_name="public-{key}.json",
)
CLASSIFIERS = Kind("classifiers", version=1, patterns=(_KEY,), title="trained classifiers")
# The finished rows of long batches, such as a file of questions or a hunt for a model's mistakes.
CHECKS = Kind("checks", version=1, patterns=(f"{_KEY}*",), title="saved file checks")

# Copies, hashes and working space. No change to itiviz alters these, so their versions stay at 1.
UPLOADS = Kind("uploads", version=1, patterns=(_KEY,), title="uploaded files")
DOWNLOADS = Kind(
    "downloads",
    version=1,
    patterns=("TruthfulQA.csv", "falseqa/*.csv", "crepe/*.jsonl"),
    is_remakeable=True,
)
DIGESTS = Kind("digests", version=1, patterns=(f"{_KEY}.json",), is_remakeable=True)
OFFLOAD = Kind("offload", version=1, patterns=(_KEY,), is_remakeable=True)
LOCKS = Kind("locks", version=1, patterns=("*.lock",))
# Unfinished exported models. Each becomes the user's own folder, so its permissions are left alone.
DRAFTS = Kind("drafts", version=1)

FOLDERS = (
    ACTIVATIONS,
    STUDIES,
    BENCHMARKS,
    JUDGES,
    CALLS,
    COLLECTIONS,
    WIKIPEDIA,
    CLASSIFIERS,
    CHECKS,
    UPLOADS,
    DOWNLOADS,
    DIGESTS,
    OFFLOAD,
    LOCKS,
    DRAFTS,
)
"""For each of the cache's folders, the kind whose patterns cover all that is in it."""

CONTACT_FILE = "contact.json"
"""The one file at the top of the cache: the address that is sent to Wikipedia."""


def paths_in(root: Path, kind: Kind) -> Iterator[Path]:
    """Yield this kind's files or folders in the cache at `root`."""
    for pattern in (*kind.patterns, *old_patterns(kind.folder)):
        yield from (root / kind.folder).glob(pattern)
