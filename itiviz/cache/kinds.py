"""The table of all that the cache folder holds. Each `Kind` is one sort of saved thing.

A kind says where its files lie and whether they may be deleted to make room. Most files are named
by a key, which is a hash of the inputs that they were computed from and of the kind's version.

Raise a kind's version when a change to the code makes the same inputs give another result, or
changes a saved field in a way that the new code cannot read. Files of the earlier version then stay
on disk, but no request finds them, so they are computed again. Do not raise it for renamed, moved
or faster code, or for an input that is already in the key, such as weights or a prompt.

The user chooses the cache folder with ITIVIZ_CACHE, and may keep other things in it. So itiviz
deletes a file, or restricts its permissions, only if it matches one of this table's patterns.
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
        title: The name by which messages call the folder's content. Only the folders that a user
            can empty with `itiviz cache remove` have one.
        file_name: The template for a file's name. `{key}` is the file's key, and `{prefix}` is the
            key's first two digits, which spread the files over subfolders.
    """

    folder: str
    version: int
    patterns: tuple[str, ...] = ()
    is_remakeable: bool = False
    title: str = ""
    file_name: str = "{key}.json"

    def key(self, *inputs: object) -> str:
        """Hash the inputs together with this kind's version, which is left out if it is 1."""
        if self.version == 1:
            return fingerprint(*inputs)
        return fingerprint(*inputs, {"version": self.version})

    def versioned_name(self, name: str) -> str:
        """Add the version to a file's name, as in `effects-v2.safetensors`, unless it is 1."""
        if self.version == 1:
            return name
        stem, _, suffix = name.rpartition(".")
        return f"{stem}-v{self.version}.{suffix}"


# A study holds one model's probes: for each attention head, a classifier that tells true texts from
# false ones by the head's activations. Raising either of these versions changes studies' ids.
ACTIVATIONS = Kind("activations", version=1, patterns=(_KEY,))
STUDIES = Kind("studies", version=1, patterns=(_KEY,))

# What is saved inside a study's folder. To steer a model is to add vectors to its heads' outputs.
DIRECTIONS = Kind("studies", version=1)  # Vectors to steer along, which are fitted on first use.
PROBES = Kind("studies", version=1)  # Probes that read several heads at once.
CONFIDENCE = Kind("studies", version=1)  # A quiz, its graded answers, and the probe fitted on them.
EFFECTS = Kind("studies", version=1)  # How much steering each head would change the answers.
OFFSETS = Kind("studies", version=1)  # Vectors trained by gradient descent, and their checkpoints.
MEASUREMENTS = Kind("studies", version=1)  # A steered model's test scores and answers.
RESULTS = Kind("studies", version=1)  # Whole evaluations, which are made of such measurements.

# Benchmarks of the check that tests a question's assumptions against evidence. Raise the version
# whenever a question can get another outcome, or another quote as its evidence.
BENCHMARKS = Kind("benchmarks", version=3, patterns=(_KEY,))
# How well a judge, a model that grades answers, agrees with human labels. For judges on a server.
JUDGES = Kind("judges", version=1, patterns=(f"{_KEY}.json", f"{_KEY}-v*.json"))

# Models' replies. Those about private documents, or for visitors of a public web app, are never
# written to disk. The "public-" in a name sets it apart from the files of old releases, which
# wrote every reply to disk.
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
# The numbers from which the built-in judge grades an answer.
JUDGE_FEATURES = Kind("calls", version=1, is_remakeable=True, file_name=CALLS.file_name)
# The same as MEASUREMENTS, for steering vectors that come from a file and so have no study folder.
FILE_MEASUREMENTS = Kind(
    "calls", MEASUREMENTS.version, is_remakeable=True, file_name="measurements/{key}.json"
)

# Search indexes of documents. Raise the version whenever a document is read or split differently.
COLLECTIONS = Kind(
    "collections", version=2, patterns=(_KEY,), is_remakeable=True, title="document indexes"
)
# Wikipedia's replies, saved once cleaned and split. Raise the version when either step changes.
WIKIPEDIA = Kind(
    "wikipedia",
    version=2,
    patterns=(f"public-{_KEY}.json",),
    is_remakeable=True,
    file_name="public-{key}.json",
)
# Encoders that were fine-tuned to tell whether a question has a false assumption.
CLASSIFIERS = Kind("classifiers", version=1, patterns=(_KEY,), title="trained classifiers")
# The results so far of checking each question in a file, so that a stopped check resumes. Other
# work that goes through a file row by row saves its finished rows here too.
CHECKS = Kind("checks", version=1, patterns=(f"{_KEY}*",), title="saved file checks")

# Copies, hashes and working space. No change to itiviz alters these, so their versions stay at 1.
UPLOADS = Kind("uploads", version=1, patterns=(_KEY,), title="uploaded files")
DOWNLOADS = Kind(
    "downloads",
    version=1,
    patterns=("TruthfulQA.csv", "falseqa/*.csv", "crepe/*.jsonl"),
    is_remakeable=True,
)
# The hashes of large files.
DIGESTS = Kind("digests", version=1, patterns=(f"{_KEY}.json",), is_remakeable=True)
# The lists of a downloaded model's files.
MODEL_FILES = Kind("digests", version=1, is_remakeable=True)
# The weights of a model that does not fit in memory, which transformers offloads to disk.
OFFLOAD = Kind("offload", version=1, patterns=(_KEY,), is_remakeable=True)
LOCKS = Kind("locks", version=1, patterns=("*.lock",))
# Exported models that are still being written. Each is then moved to the folder that the user
# chose, and must keep its ordinary permissions, so this kind has no patterns.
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
"""The one file at the top of the cache: the user's contact address, which is sent to Wikipedia."""


def paths_in(root: Path, kind: Kind) -> Iterator[Path]:
    """Yield this kind's files or folders in the cache at `root`, also those of old releases."""
    for pattern in (*kind.patterns, *old_patterns(kind.folder)):
        yield from (root / kind.folder).glob(pattern)
