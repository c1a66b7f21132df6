"""Running the model over a data set's texts, and saving every attention head's activations.

An activation is a head's output at the last token of a text.

1. Find the shards, files of 128 consecutive rows, that are missing or damaged.
2. If there are any, check that the work fits this machine, and only then load the model.
3. Compute each such shard under its own lock, so that several processes can divide them.
   They are taken from all over the data, so that the first few are a fair sample of it.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from itiviz.cache import locks, tensors
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.causal.texts import Text
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool
from itiviz.probing.study.activations import Activations

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel


def extract(
    activations: Activations,
    texts: Sequence[Text],
    ref: ModelRef,
    progress: Progress,
    on_saved: Callable[[Sequence[Path]], None] = lambda paths: None,
    precision: str = "",
) -> bool:
    """Write the shards that are missing or damaged. Returns whether there were any.

    While some are still missing, `on_saved` is told of all that are whole, whenever that changes.
    The model runs in the device's own precision, unless `precision` is the mixed one.
    """
    shards = activations.shards()
    missing = {
        path: texts[shards[path]]
        for path in spread_out(list(shards))
        if not tensors.is_intact(path)
    }
    if not missing:
        return False
    saved = [path for path in shards if path not in missing]
    on_saved(saved)
    from itiviz.probing.study import preflight  # It imports transformers, which is slow.

    progress("Loading the model", 0, 0)
    preflight.check_buildable(ref, activations, texts)
    model = pool.in_precision(ref, precision)  # Loads the model, unless it is loaded already.
    missing_texts = [text for shard_texts in missing.values() for text in shard_texts]
    for text in missing_texts:
        # This raises for a text that is too long. The tokens are dropped, to save memory.
        model.encode(text)
    values_per_row = math.prod(model.layout.shape)  # Layers × heads × head_dim.
    preflight.check_disk(len(missing_texts) * values_per_row * preflight.STORED_BYTES)
    rows_done = len(texts) - len(missing_texts)

    def advance(rows: int = 0) -> None:
        """Count more rows as done, and report the progress."""
        nonlocal rows_done
        rows_done += rows
        progress("Reading heads", rows_done, len(texts))

    def write_shard(path: Path) -> None:
        if tensors.is_intact(path):  # Another process has written it.
            advance(len(missing[path]))
        else:
            shard = compute_shard(model, missing[path], advance)
            tensors.write(path, {"heads": shard}, layered="heads")  # Each layer has a checksum.
        saved.append(path)
        if len(saved) < len(shards):
            on_saved(saved)

    advance()
    paths_by_lock = {f"{activations.key}-{path.stem}": path for path in missing}
    # This calls `write_shard` under each path's lock, leaving those that others hold to the end.
    locks.share(paths_by_lock, write_shard, on_wait=advance)
    for leftover in activations.folder.glob("*.tmp"):  # Every shard is whole, so nobody is writing.
        leftover.unlink(missing_ok=True)
    return True


def spread_out(paths: Sequence[Path]) -> list[Path]:
    """Reorder the paths so that each next one falls in a large gap: 0, 4, 2, 6, 1, 5, 3, 7.

    That is the order of their indices' binary digits, read backward.
    """
    order = sorted(range(len(paths)), key=lambda index: f"{index:032b}"[::-1])
    return [paths[index] for index in order]


def compute_shard(
    model: "CausalModel", texts: Sequence[Text], advance: Callable[[int], None]
) -> Floats:
    """Return float16 (layer, head, example, head_dim). `advance` is told each batch's size."""
    sequences = [model.encode(text) for text in texts]
    # In sorted order, more texts of a batch share a prefix, which the model reads only once.
    order = sorted(range(len(texts)), key=lambda i: sequences[i].ids)
    batches = []
    for batch in model.head_activations([sequences[i] for i in order]):
        batches.append(_as_float16(batch))
        advance(len(batch))
    # The batches are (example, layer, head, head_dim), and `argsort` undoes the sorting.
    in_original_order = np.concatenate(batches)[np.argsort(order)]
    return in_original_order.transpose(1, 2, 0, 3)


def _as_float16(activations: Floats) -> Floats:
    fits = np.abs(activations).max() <= np.finfo(np.float16).max  # Also false for NaN.
    if not fits:
        raise ItivizError(
            "This model's activations overflow 16 bits. If it ran in half precision, "
            "try ITIVIZ_DEVICE=cpu."
        )
    import torch

    return torch.from_numpy(activations).half().numpy()  # NumPy takes ten times as long.
