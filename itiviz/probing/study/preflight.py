"""Refusing a study that cannot be built on this machine, before any weights are downloaded.

The model's configuration gives its size, from which follow the disk that its activations need, the
memory that fitting one layer's probes needs, and the longest text that it can read.
"""

from collections.abc import Sequence

import torch

from itiviz.cache import store
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.limits import size_text
from itiviz.models.causal.texts import Text
from itiviz.models.device import memory
from itiviz.models.identity import ModelRef
from itiviz.models.loading import check_context, read_dimensions
from itiviz.probing.study.activations import Activations

# For each number of an activation.
STORED_BYTES = 2
_FITTING_BYTES = 8  # A layer in float32, and at least one copy of it.


def check_buildable(model: ModelRef, activations: Activations, texts: Sequence[Text]) -> None:
    """Raise ItivizError if the disk or the memory is too small, or if a text is too long."""
    dimensions = read_dimensions(model)
    if not dimensions:
        return
    values_per_layer = activations.rows * dimensions.width
    disk_needed = dimensions.layers * values_per_layer * STORED_BYTES
    check_disk(disk_needed - store.folder_size(activations.folder))

    memory_needed = values_per_layer * _FITTING_BYTES
    _, total_memory = memory(torch.device("cpu"))
    if memory_needed > total_memory:
        raise ItivizError(
            f"Fitting the study's probes needs {size_text(memory_needed)} of memory and this "
            f"machine has {size_text(total_memory)}. Use fewer questions or a smaller model."
        )
    check_context(model, dimensions.context, texts)


def check_disk(needed_bytes: int) -> None:
    """Raise ItivizError unless the cache's disk has that much room."""
    store.make_folder(store.folder())
    limits.check_disk(store.folder(), needed_bytes)
