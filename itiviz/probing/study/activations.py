"""Reading a model's saved activations on a data set.

An activation is the output of one attention head at the last token of one row of a data set. They
are saved as float16 in shards: files of SHARD_ROWS consecutive rows. A shard has the shape
(layer, head, example, head_dim), so one head is one contiguous read. `extraction.py` writes them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from itiviz.cache import kinds, store, tensors
from itiviz.core.arrays import Floats, Integers
from itiviz.core.progress import Progress

SHARD_ROWS = 128


@dataclass(frozen=True)
class Activations:
    """The saved activations of `rows` texts. `key` names their folder in the cache."""

    key: str
    rows: int

    @property
    def folder(self) -> Path:
        return store.path_of(kinds.ACTIVATIONS, self.key)

    def shards(self) -> dict[Path, slice]:
        """Return each shard's path, with the rows that it holds."""
        folder = self.folder
        return {
            folder / f"{start:06d}.safetensors": slice(start, start + SHARD_ROWS)
            for start in range(0, self.rows, SHARD_ROWS)
        }

    def read(self, layer: int, head: int | None = None, rows: Integers | None = None) -> Floats:
        """Return float32 (head, example, head_dim) for a layer, or for one of its heads."""
        heads = slice(None) if head is None else slice(head, head + 1)
        x = read_shards(self.shards(), layer, heads)
        if rows is not None:
            x = x[:, rows]
        return x.astype(np.float32)

    def are_intact(self) -> bool:
        """Tell whether every shard exists and matches its checksum. This reads them all."""
        return all(tensors.is_intact(path) for path in self.shards())

    def layers(self) -> int:
        """Return the number of layers."""
        first_shard = next(iter(self.shards()))
        return tensors.shape(first_shard, "heads")[0]


def read_shards(paths: Iterable[Path], layer: int, heads: slice = slice(None)) -> Floats:
    """Return one layer of these shards, as float16 (head, example, head_dim)."""
    # A shard holds one tensor, whose name is "heads".
    return np.concatenate([tensors.read_layer(path, "heads", layer, heads) for path in paths], 1)


def by_layer(
    activations: Activations,
    fit: Callable[[Floats], dict[str, Floats]],
    stage: str,
    progress: Progress,
) -> dict[str, Floats]:
    """Call `fit` on each layer's activations, and stack its named arrays along a new first axis.

    Only one layer is in memory at a time. `stage` is the text of the progress bar.
    """
    layer_count = activations.layers()
    results = []
    for layer in range(layer_count):
        progress(stage, layer, layer_count)
        results.append(fit(activations.read(layer)))
    return {name: np.stack([result[name] for result in results]) for name in results[0]}
