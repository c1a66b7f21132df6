"""Head activations on disk, in shards of consecutive rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from itiviz.cache import locks, store, tensors
from itiviz.core import limits
from itiviz.core.arrays import Floats, Integers
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.causal.texts import Text
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

SHARD_ROWS = 128


@dataclass(frozen=True)
class Activations:
    """A shard is float16 (layer, head, example, head_dim), so one head is one contiguous read."""

    key: str
    rows: int

    @property
    def folder(self) -> Path:
        return store.folder("activations", self.key)

    def shards(self) -> dict[Path, slice]:
        return {
            self.folder / f"{start:06d}.safetensors": slice(start, start + SHARD_ROWS)
            for start in range(0, self.rows, SHARD_ROWS)
        }

    def read(self, layer: int, head: int | None = None, rows: Integers | None = None) -> Floats:
        """float32 (head, example, head_dim) for a layer's heads, or for just one of them."""
        heads = slice(None) if head is None else slice(head, head + 1)
        parts = [tensors.read_layer(path, "heads", layer, heads) for path in self.shards()]
        x = np.concatenate(parts, axis=1)
        return (x if rows is None else x[:, rows]).astype(np.float32)

    def are_intact(self) -> bool:
        return all(map(tensors.is_intact, self.shards()))

    def layers(self) -> int:
        return tensors.shape(next(iter(self.shards())), "heads")[0]


def by_layer(
    activations: Activations,
    fit: Callable[[Floats], dict[str, Floats]],
    stage: str,
    progress: Progress,
) -> dict[str, Floats]:
    """The named arrays that `fit` makes of each layer, stacked. One layer is in memory at once."""
    layers, count = [], activations.layers()
    for layer in range(count):
        progress(stage, layer, count)
        layers.append(fit(activations.read(layer)))
    return {name: np.stack([layer[name] for layer in layers]) for name in layers[0]}


def check_disk(needed: int) -> None:
    with store.writing():
        store.make_folder(store.folder())
    limits.check_disk(store.folder(), needed)


def extract(
    activations: Activations,
    texts: Sequence[Text],
    ref: ModelRef,
    progress: Progress,
) -> bool:
    """Write the shards that are missing or damaged, and say whether there were any.

    The model is loaded only if there are. Processes that call this together divide the shards.
    """
    todo = {p: rows for p, rows in activations.shards().items() if not tensors.is_intact(p)}
    if not todo:
        return False
    from itiviz.probing.study.preflight import check_buildable

    progress("Loading the model", 0, 0)
    check_buildable(ref, activations, texts)
    model = pool.causal(ref)
    # Only counted here, to refuse a text that is too long: keeping the tokens would cost memory.
    remaining = sum(bool(model.encode(text)) for rows in todo.values() for text in texts[rows])
    check_disk(remaining * int(np.prod(model.layout.shape)) * 2)
    done = len(texts) - remaining

    def advance(rows: int = 0) -> None:
        nonlocal done
        progress("Reading heads", done := done + rows, len(texts))

    def write(path: Path) -> None:
        if tensors.is_intact(path):
            advance(len(texts[todo[path]]))
        else:
            shard = read_shard(model, texts[todo[path]], advance)
            tensors.write(path, {"heads": shard}, layered="heads")

    advance()
    locks.share({f"{activations.key}-{path.stem}": path for path in todo}, write, advance)
    for leftover in activations.folder.glob("*.tmp"):  # Every shard is whole, so nobody is writing.
        leftover.unlink(missing_ok=True)
    return True


def read_shard(
    model: "CausalModel", texts: Sequence[Text], advance: Callable[[int], None]
) -> Floats:
    """A shard's array, read from the model. `advance` is told each batch's number of rows."""
    sequences, parts = [model.encode(text) for text in texts], []
    order = sorted(range(len(texts)), key=lambda i: sequences[i].ids)  # Shares more prefixes.
    for part in model.head_activations([sequences[i] for i in order]):
        parts.append(_as_float16(part))
        advance(len(part))
    return np.concatenate(parts)[np.argsort(order)].transpose(1, 2, 0, 3)


def _as_float16(activations: Floats) -> Floats:
    if not np.abs(activations).max() <= np.finfo(np.float16).max:
        raise ItivizError(
            "This model's activations overflow 16 bits. If it ran in half precision, "
            "try ITIVIZ_DEVICE=cpu."
        )
    return activations.astype(np.float16)
