"""Remembering that all of a hub model's files are downloaded, so that loading it needs no network.

The libraries ask the hub about every optional file that a model lacks, on every load. That takes a
second or more for each model. Nor can they simply be told to use local files, since they would
quietly do without one that has not been downloaded yet.

So the files are listed after a load that could reach the hub. While they all exist, later loads of
the same kind stay local. A *kind* is what the model is loaded as, such as "causal" or "tokenizer".
"""

import os
from pathlib import Path

import transformers
from huggingface_hub import errors, try_to_load_from_cache

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.models.identity import ModelRef


def is_complete(ref: ModelRef, kind: str) -> bool:
    """Return whether every file that an earlier load of this kind needed is still there."""
    snapshot = _snapshot(ref)
    if snapshot is None:
        return False
    record = _entry(snapshot, kind).load()
    return record is not None and all(os.path.exists(snapshot / name) for name in record["files"])


def record_complete(ref: ModelRef, kind: str) -> None:
    """List the model's files, after a load that was free to download any that it needed."""
    snapshot = _snapshot(ref)
    if snapshot is not None:
        files = [str(path.relative_to(snapshot)) for path in snapshot.rglob("*")]
        _entry(snapshot, kind).save_if_possible({"files": files})


def _snapshot(ref: ModelRef) -> Path | None:
    """Return the folder of a hub model's files, or None for any other model."""
    if ref.is_folder:
        return None
    try:
        config = try_to_load_from_cache(ref.name, "config.json", revision=ref.revision)
    except errors.HFValidationError:  # The name is a path, not a hub id.
        return None
    return Path(config).parent if isinstance(config, str) else None


def _entry(snapshot: Path, kind: str) -> Entry:
    # Another release of transformers may read other files.
    return Entry.for_inputs(kinds.MODEL_FILES, str(snapshot), kind, transformers.__version__)
