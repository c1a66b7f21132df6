"""Loading weights, after checking that they can be used here. Remote code never runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from itiviz.cache import store
from itiviz.core import settings
from itiviz.core.errors import ItivizError, first_line
from itiviz.core.limits import size_text
from itiviz.models import linear
from itiviz.models.causal import CausalModel
from itiviz.models.device import memory, pick_device, precision
from itiviz.models.heads import find_heads
from itiviz.models.identity import ModelRef, resolve


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Quieten transformers' progress bars and reports, and word its failures for users."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise ItivizError(f"Cannot load {name}: {first_line(error)}") from error


def check_pads(name: str, tokenizer: Any) -> None:
    if getattr(tokenizer, "pad_token", "") is None:
        raise ItivizError(f"{name} has no padding token. Choose an encoder, such as a BERT.")


def source_of(ref: ModelRef) -> dict[str, Any]:
    """Arguments that hold `from_pretrained` to the very weights that `ref` stands for."""
    if ref.is_folder and resolve(ref.name) != ref:
        raise ItivizError(f"The files in {ref.name} have changed. Build the study again.")
    return {"revision": None if ref.is_folder else ref.revision, "trust_remote_code": False}


def load_causal(ref: ModelRef) -> CausalModel:
    source, device = source_of(ref), pick_device()
    dtype = getattr(torch, precision(device))
    with loading(ref.name):
        config = AutoConfig.from_pretrained(ref.name, **source)
        half_weights = linear.available(device) and config.dtype in (torch.float16, torch.bfloat16)
        placement = _placement(ref, _parameters(ref, config) * dtype.itemsize, device)
        tokenizer = AutoTokenizer.from_pretrained(ref.name, **source)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            ref.name,
            dtype=dtype,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **source,
            **placement,
        )
    module, report = loaded
    if random := len(report["missing_keys"]) + len(report["mismatched_keys"]):
        raise ItivizError(
            f"Cannot load {ref.name}: {random} of the weights that its config.json describes are "
            "missing or of another size."
        )
    if half_weights and not placement:
        linear.pack_linears(module)
    return CausalModel(module, tokenizer)


def _parameters(ref: ModelRef, config: Any) -> int:
    """Judged on a skeleton without weights, so that a refusal comes before the download."""
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or config.is_encoder_decoder:
        raise ItivizError(
            f"{ref.name} is a {config.model_type} model. "
            "Choose a causal (decoder-only) language model."
        )
    with torch.device("meta"):
        skeleton = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    find_heads(skeleton)
    return int(skeleton.num_parameters())


def _placement(ref: ModelRef, needed: int, device: torch.device) -> dict[str, Any]:
    """Arguments for `from_pretrained`. What one card cannot hold spreads over all, then the CPU.

    Weights go to disk only under ITIVIZ_MAX_MEMORY, as each pass then reads them back.
    """
    if limits := settings.memory_limits():
        folder = store.folder("offload", store.fingerprint(ref.name, ref.revision))
        return {"device_map": "auto", "max_memory": limits, "offload_folder": str(folder)}
    if needed <= (free := memory(device)[0]):
        return {} if device.type == "cpu" else {"device_map": device}
    if device.type == "cuda" and settings.device_name() in (None, "cuda"):
        places = ("cpu", *(f"cuda:{n}" for n in range(torch.cuda.device_count())))
        if needed <= (free := sum(memory(torch.device(place))[0] for place in places)):
            return {"device_map": "auto"}
    raise ItivizError(
        f"{ref.name} needs {size_text(needed)} and {size_text(free)} is free on {device}. Choose a "
        "smaller model, free some memory, or set ITIVIZ_MAX_MEMORY to run it slowly from disk."
    )
