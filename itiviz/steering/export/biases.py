"""Code shared by the two exports that store a steering in a model's attention biases.

They are a *baked* model, which is a transformers folder, and a GGUF file for llama.cpp.

A *steering* adds a vector, its *shift*, to some attention heads, scaled by a strength α. Adding it
before the output projection W_O is the same as adding W_O·shift to the bias after it. Ordinary
steering starts at the last token of the prompt, but a bias acts on every token. So these exports
steer the prompt too, and are scored afresh.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from itiviz.cache import store
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.models.identity import ModelRef, base_of
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS, LEARNED, SERVED
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import Evaluation
from itiviz.steering.results.saved import result_entry

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

E = TypeVar("E", bound=Evaluation)

# The file in a baked model's folder that names the original model and holds the scores.
BAKED_NOTE = "itiviz-baked.json"
# `LEARNED` and `SERVED` name two kinds of shift that are found by training ("learned offsets").
SERVING_ADVICE = (
    "The learned offsets were trained with the prompt unsteered, and a bias steers it too. "
    f"The direction “{DIRECTIONS[SERVED].title}” ({SERVED}) is trained for that."
)


def check_alpha(alpha: float | None) -> None:
    if alpha == 0:
        raise ItivizError("At α = 0 there is no shift to add to the model.")


def check_not_baked(ref: ModelRef) -> None:
    base = base_of(ref)
    if base.is_folder and Path(base.name, BAKED_NOTE).exists():
        raise ItivizError(
            f"{base.short_name} is a baked model, so the shifts would add up. "
            f"Start from the model that it was made from, which its {BAKED_NOTE} names."
        )


def baked_from(folder: str) -> str | None:
    """Return the name of the model that a folder was baked from, or None if it is not baked."""
    try:
        return str(json.loads(Path(folder, BAKED_NOTE).read_bytes())["model"]["name"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def projected(model: "CausalModel", layer: int, heads: Floats) -> Floats:
    """Return W_O·heads + bias in one layer, from (head, head_dim) to (hidden,)."""
    import torch

    attention = model.layout.attention_layers[layer]
    # The heads are flattened into one vector, and given a batch axis.
    inputs = attention.to_projection_input(torch.from_numpy(heads))[None]
    inputs = inputs.to(model.device, model.module.dtype)
    with model.exclusive(), torch.inference_mode():
        output: Floats = attention.projection(inputs)[0].float().cpu().numpy()
    return output


def own_bias(model: "CausalModel", layer: int) -> Floats:
    """Return the (hidden,) bias of a layer's output projection, or zeros if it has none."""
    return projected(model, layer, np.zeros(model.layout.shape[1:], dtype=np.float32))


def figures_to_share(result: Evaluation) -> dict[str, Any]:
    """Return the result as it is stored in the export, without the paths of this machine.

    The evaluation's options (`protocol`) may hold paths too, so they become a short description.
    """
    figures = {key: value for key, value in result.items() if key not in ("folder", "path")}
    return {**figures, "protocol": conclusions.of_protocol(result.protocol)}


def save_result(study: Study | None, result: Evaluation, export: Path) -> None:
    """Save an export's scores with the study (the saved fit) that the steering came from, if any.

    The export is written by now and holds its own scores, so a cache that cannot be written to is
    no error.
    """
    if study is None:
        return
    with suppress(store.UnwritableError):
        result_entry(study, type(result), str(export)).save(result)


def concluded(result: E, how_measured: str, setup_warnings: Sequence[str]) -> E:
    """Fill in the warnings, and the conclusion (`reading`), which opens with `how_measured`."""
    result = conclusions.concluded(result)
    warnings = [*result.warnings, *setup_warnings]
    if result.settings[0].direction == LEARNED:
        warnings.append(SERVING_ADVICE)
    return replace(result, reading=f"{how_measured} {result.reading}", warnings=warnings)
