"""Refusing a study that cannot be built on this machine, before any weights are downloaded.

Building a study saves every attention head's output (its activation) for each text, and then fits a
classifier (a probe) to each head, one layer at a time. The model's configuration alone tells how
much disk and memory that takes, and how long a text may be.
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

# The bytes that each number of an activation takes, on disk and while probes are fitted.
STORED_BYTES = 2  # Float16.
_FITTING_BYTES = 8  # A layer in float32, and at least one copy of it.


def check_buildable(model: ModelRef, activations: Activations, texts: Sequence[Text]) -> None:
    """Raise ItivizError if the disk or the memory is too small, or if a text is too long."""
    dimensions = read_dimensions(model)
    if not dimensions:  # The configuration does not tell. Loading the model will say why.
        return
    values_per_layer = activations.rows * dimensions.width  # The width is heads × head_dim.
    disk_needed = dimensions.layers * values_per_layer * STORED_BYTES
    already_saved = store.folder_size(activations.folder)
    check_disk(disk_needed - already_saved)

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
