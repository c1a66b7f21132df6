"""Loading weights, after checking that they can be used here. Remote code never runs."""

import copy
import heapq
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
)

from itiviz.cache import budget, kinds, locks, permissions, store
from itiviz.core import settings
from itiviz.core.errors import ItivizError, first_line
from itiviz.core.limits import size_text
from itiviz.models import default_dtype
from itiviz.models.causal.encoding import TextEncoder
from itiviz.models.causal.fast import fused_layers, half_weights
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import ChatAnswer, Text
from itiviz.models.device import (
    is_cuda,
    memory,
    pick_device,
    precision,
    torch_cuda,
    training_precision,
)
from itiviz.models.identity import (
    ModelRef,
    check_no_adapter,
    check_reachable,
    hub_failure,
    is_current,
)
from itiviz.models.sizes import expected_bytes

NO_HUB_KERNELS: dict[str, Any] = {"use_kernels": False}
"""For loading weights. On a GPU, transformers would download layers from the hub and run them."""
_SPECIAL_TOKENS = 8


@contextmanager
def loading(ref: ModelRef) -> Iterator[dict[str, Any]]:
    """Gives the arguments that hold `from_pretrained` to the very weights that `ref` stands for.

    It quietens transformers' progress bars and reports, and words its failures for users.
    It downloads nothing for a demo, and leaves torch's default dtype alone.
    """
    if ref.is_folder and not is_current(ref):
        raise ItivizError(f"The files in {ref.name} have changed. Build the study again.")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if not settings.demo():
            check_reachable(ref.name)
        with default_dtype.keep_default_dtype():
            yield {
                "revision": None if ref.is_folder else ref.revision,
                "trust_remote_code": False,
                "local_files_only": bool(settings.demo()),
            }
        check_no_adapter(ref)  # With peft installed, transformers may just have fetched one.
    except ItivizError:
        raise
    except Exception as error:
        if failure := hub_failure(ref.name, error):
            raise failure from error
        if isinstance(error, OSError | ValueError | ImportError | SafetensorError):
            raise ItivizError(f"Cannot load {ref.name}: {first_line(error)}") from error
        raise


def read_config(ref: ModelRef, source: dict[str, Any]) -> Any:
    """Without any attention kernel that it names, which may be missing or come from the hub."""
    return AutoConfig.from_pretrained(ref.name, attn_implementation=None, **source)


def auto_class(config: Any) -> Any:
    """A model that also reads images is used for its text. None for one that writes no text."""
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return AutoModelForCausalLM
    reads_images = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    return AutoModelForImageTextToText if reads_images else None


def check_pads(name: str, tokenizer: Any) -> None:
    if getattr(tokenizer, "pad_token", "") is None:
        raise ItivizError(f"{name} has no padding token. Choose an encoder, such as a BERT.")


class Dimensions(NamedTuple):
    """What a configuration tells of a model. `width` is head × head_dim."""

    layers: int
    width: int
    context: int


def read_dimensions(ref: ModelRef) -> Dimensions | None:
    """None where the configuration does not tell, which is left for loading to explain."""
    with suppress(ItivizError, AttributeError, TypeError, RuntimeError), loading(ref) as source:
        config = AutoConfig.from_pretrained(ref.name, **source).get_text_config()
        head_dim = getattr(config, "head_dim", None)
        width = config.num_attention_heads * head_dim if head_dim else config.hidden_size
        context = getattr(config, "max_position_embeddings", None) or 2_048
        return Dimensions(int(config.num_hidden_layers), int(width), int(context))
    return None


def loaded_bytes(ref: ModelRef, precision: str) -> int:
    """About what the weights will take. 0 where the configuration does not tell."""
    with suppress(ItivizError), loading(ref) as source, torch.device("meta"):
        config = read_config(ref, source)
        skeleton = transformers.AutoModel.from_config(config, trust_remote_code=False)
        return expected_bytes(skeleton, getattr(torch, precision))
    return 0


def check_context(ref: ModelRef, context: int, texts: Sequence[Text]) -> None:
    """Without the weights. A token spells a byte or more, so short texts need no counting.

    Of replies, the longest is tried, which also shows that the model has a chat template.
    """
    long: list[Text] = [
        t for t in texts if isinstance(t, str) and len(t.encode()) + _SPECIAL_TOKENS > context
    ]
    replies = (text for text in texts if isinstance(text, ChatAnswer))
    long += heapq.nlargest(1, replies, key=lambda reply: len(reply.question + reply.answer))
    if long:
        with loading(ref) as source:
            tokenizer = AutoTokenizer.from_pretrained(ref.name, **source)
        for text in long:
            TextEncoder(tokenizer, context).encode(text)


def load_causal(ref: ModelRef, *, plain: bool = False, fuse: bool = True) -> CausalModel:
    """`plain` keeps transformers' own layers, which are slower on a CPU but carry gradients."""
    device = pick_device()
    dtype = getattr(torch, (training_precision if plain else precision)(device))
    with loading(ref) as source:
        config = read_config(ref, source)
        _check_quantisation(ref, config, device)
        is_half = half_weights.available(device) and config.dtype in (torch.float16, torch.bfloat16)
        placement = _placement(ref, expected_bytes(_skeleton(ref, config), dtype), device)
        tokenizer = AutoTokenizer.from_pretrained(ref.name, **source)
        module, report = _read_weights(ref, config, dtype, {**source, **placement})
    if random := len(report["missing_keys"]) + len(report["mismatched_keys"]):
        raise ItivizError(
            f"Cannot load {ref.name}: {random} of the weights that its config.json describes are "
            "missing or of another size."
        )
    if is_half and not (placement or plain):
        if fuse and not fused_layers.install(module):
            del module
            return load_causal(ref, fuse=False)
        half_weights.pack_linears(module)
    return CausalModel(module, tokenizer)


def _read_weights(
    ref: ModelRef, config: Any, dtype: torch.dtype, options: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The model and transformers' report. The cache keeps its offloaded weights while it lives."""
    offload: Path | None = options.get("offload_folder")
    with ExitStack() as in_use:
        if offload:
            in_use.enter_context(locks.using(offload.name))
            store.make_folder(offload)
        module, report = auto_class(config).from_pretrained(
            ref.name,
            config=config,
            dtype=dtype,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **NO_HUB_KERNELS,
            **options,
        )
        if offload:
            permissions.close_tree(offload)
            budget.count(offload)
            weakref.finalize(module, in_use.pop_all().close)
    return module, report


def _check_quantisation(ref: ModelRef, config: Any, device: torch.device) -> None:
    if getattr(config, "quantization_config", None) and not is_cuda(device):
        raise ItivizError(
            f"{ref.name} has quantised weights, which itiviz runs only on CUDA. "
            "Choose the model that it was made from."
        )


def _skeleton(ref: ModelRef, config: Any) -> Any:
    """The model without weights, so that a refusal comes before the download."""
    if not auto_class(config) or config.is_encoder_decoder:
        raise ItivizError(
            f"{ref.name} is a {config.model_type} model. "
            "Choose a causal (decoder-only) language model."
        )
    with torch.device("meta"):
        skeleton = auto_class(config).from_config(copy.deepcopy(config), trust_remote_code=False)
    find_heads(skeleton)
    return skeleton


def _placement(ref: ModelRef, needed: int, device: torch.device) -> dict[str, Any]:
    """Arguments for `from_pretrained`. What one card cannot hold spreads over all, then the CPU.

    Weights go to disk only under ITIVIZ_MAX_MEMORY, as each pass then reads them back.
    """
    shares_node = settings.rank("LOCAL_WORLD_SIZE") > 1  # Then the other cards are taken.
    if limits := settings.memory_limits():
        if shares_node:
            limits = {k: v for k, v in limits.items() if k in ("cpu", device.index or 0)}
        folder = store.path_of(kinds.OFFLOAD, kinds.OFFLOAD.key(ref.name, ref.revision))
        return {"device_map": "auto", "max_memory": limits, "offload_folder": folder}
    if needed <= (free := memory(device)[0]):
        return {} if device.type == "cpu" else {"device_map": device}
    if is_cuda(device) and settings.device_name() in (None, device.type) and not shares_node:
        places = ("cpu", *(f"{device.type}:{n}" for n in range(torch_cuda().device_count())))
        if needed <= (free := sum(memory(torch.device(place))[0] for place in places)):
            return {"device_map": "auto"}
    raise ItivizError(
        f"{ref.name} needs {size_text(needed)} and {size_text(free)} is free on {device}. Choose a "
        "smaller model, free some memory, or set ITIVIZ_MAX_MEMORY to run it slowly from disk."
    )
