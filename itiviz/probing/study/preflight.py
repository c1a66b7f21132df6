"""Refusing a study that cannot be built here, before any weights are downloaded or loaded."""

from collections.abc import Sequence

import torch

from itiviz.cache import store
from itiviz.core.errors import ItivizError
from itiviz.core.limits import size_text
from itiviz.models.causal.texts import Text
from itiviz.models.device import memory
from itiviz.models.identity import ModelRef
from itiviz.models.loading import check_context, read_dimensions
from itiviz.probing.study.activations import Activations, check_disk

_STORED_BYTES = 2
_FITTING_BYTES = 8  # A layer in float32, and at least one copy of it.


def check_buildable(model: ModelRef, activations: Activations, texts: Sequence[Text]) -> None:
    if not (found := read_dimensions(model)):
        return
    layer = activations.rows * found.width
    check_disk(found.layers * layer * _STORED_BYTES - store.folder_size(activations.folder))
    if (needed := layer * _FITTING_BYTES) > (total := memory(torch.device("cpu"))[1]):
        raise ItivizError(
            f"Fitting the study's probes needs {size_text(needed)} of memory and this machine has "
            f"{size_text(total)}. Use fewer questions or a smaller model."
        )
    check_context(model, found.context, texts)
