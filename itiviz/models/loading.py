"""Loading a model's weights, after checking that they can be used here. Remote code never runs.

A `ModelRef` is a model's name and revision. Every `from_pretrained` call in itiviz is made within
`loading(ref)`. `load_causal` loads a decoder-only language model, wrapped so that its attention
heads can be read and changed:

1. Read its config.json, and build a "skeleton" from it: the model without weights. A model that is
   of the wrong kind, or too large, is refused at this point, before its weights are downloaded.
2. Decide where the weights go: on one device, across several, or partly on disk.
3. Load them, and refuse a checkpoint that lacks any. For a PEFT adapter they are those of its base
   model, into which the adapter is then merged.
4. On a suitable CPU, swap in faster layers that compute the same: "fused" decoder layers, which
   take fewer operations, and "packed" linear layers, which hold their weights in 16 bits.

The other functions answer questions about a model without loading its weights.
"""

import copy
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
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
from itiviz.models import downloads
from itiviz.models.adapters import merge_adapter, tokenizer_source
from itiviz.models.causal.encoding import TextEncoder, context_length
from itiviz.models.causal.fast import bfloat16, fused_layers, half_weights
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import ChatAnswer, Text
from itiviz.models.default_dtype import keep_default_dtype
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
    base_of,
    check_no_adapter,
    check_reachable,
    hub_failure,
    is_adapter,
    is_current,
)
from itiviz.models.sizes import expected_bytes

NO_HUB_KERNELS: dict[str, Any] = {"use_kernels": False}
"""Without this, `from_pretrained` on a GPU would download layers' code from the hub and run it."""
_HALF_DTYPES = (torch.float16, torch.bfloat16)
_MAX_SPECIAL_TOKENS = 8  # A generous bound on the special tokens that a tokenizer adds to a text.


@contextmanager
def loading(ref: ModelRef, kind: str = "") -> Iterator[dict[str, Any]]:
    """Yield the keyword arguments that pin `from_pretrained` to the revision in `ref`.

    Within the block, transformers' errors become messages for users, and torch's default dtype
    stays as it is. In demo mode, in which the app is open to the public, nothing is downloaded.
    This also turns off transformers' progress bars and warnings. For an adapter, the arguments
    are those for its base model.

    `kind` names what the block loads, such as "causal". Once a load of that kind has succeeded, the
    next ones ask the hub nothing.
    """
    if ref.is_folder and not is_current(ref):
        # A "study" is the saved analysis of one model's heads on one dataset.
        raise ItivizError(f"The files in {ref.name} have changed. Build the study again.")
    base = base_of(ref)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        stays_local = bool(settings.demo()) or (bool(kind) and downloads.is_complete(ref, kind))
        if not stays_local:
            check_reachable(base.name)
        with keep_default_dtype():
            yield {
                "revision": None if base.is_folder else base.revision,
                "trust_remote_code": False,
                "local_files_only": stays_local,
            }
        check_no_adapter(base)  # transformers may just have fetched one, and applied it.
        if kind and not stays_local:
            downloads.record_complete(ref, kind)
    except ItivizError:
        raise
    except Exception as error:
        failure = hub_failure(base.name, error)
        if failure:
            raise failure from error
        if isinstance(error, OSError | ValueError | ImportError | SafetensorError):
            raise ItivizError(f"Cannot load {ref.name}: {first_line(error)}") from error
        raise


def read_config(ref: ModelRef, hub_kwargs: dict[str, Any]) -> Any:
    """Read config.json, with the arguments that `loading` yields.

    Any attention kernel that it names is ignored, as that may be missing or come from the hub.
    """
    return AutoConfig.from_pretrained(base_of(ref).name, attn_implementation=None, **hub_kwargs)


def read_tokenizer(ref: ModelRef, hub_kwargs: dict[str, Any]) -> Any:
    """Load the tokenizer, with the arguments that `loading` yields."""
    return AutoTokenizer.from_pretrained(tokenizer_source(ref), **hub_kwargs)


def auto_class(config: Any) -> Any:
    """Return the Auto class that loads this model to generate text, or None if there is none.

    A model that also reads images is used for its text alone.
    """
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return AutoModelForCausalLM
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return AutoModelForImageTextToText
    return None


def load_causal(ref: ModelRef, *, plain: bool = False, mixed: bool = False) -> CausalModel:
    """Load a causal language model, by the four steps above.

    Args:
        ref: The model.
        plain: Keep transformers' own layers, which are slower on a CPU but carry gradients.
        mixed: Have the linear layers multiply in bfloat16, in place of packing them.
    """
    device = pick_device()
    dtype_name = training_precision(device) if plain else precision(device)
    dtype = getattr(torch, dtype_name)
    with loading(ref, "causal") as hub_kwargs:
        config = read_config(ref, hub_kwargs)
        _check_quantisation(ref, config, device)
        skeleton = _skeleton(ref, config)
        placement = _placement(ref, expected_bytes(skeleton, dtype), device)
        # Weights with an adapter merged in would be rounded by storing them in 16 bits.
        is_published_in_16_bits = config.dtype in _HALF_DTYPES and not is_adapter(ref)
        # `placement` is empty when the whole model is in main memory.
        can_be_fast = is_published_in_16_bits and half_weights.available(device) and not placement
        is_fast = can_be_fast and dtype == torch.float32 and not plain
        # Widening all the weights, only to narrow them again, would double the wait. Architectures
        # that cannot be fused may compute constants in the type that they are loaded in.
        stays_narrow = is_fast and fused_layers.is_supported(skeleton)
        tokenizer = read_tokenizer(ref, hub_kwargs)
        module, loading_info = _read_weights(
            ref, config, config.dtype if stays_narrow else dtype, {**hub_kwargs, **placement}
        )
        if is_adapter(ref):
            module = merge_adapter(module, ref, len(tokenizer))

    # transformers would carry on with random numbers in place of missing or misshapen weights.
    num_unloaded = len(loading_info["missing_keys"]) + len(loading_info["mismatched_keys"])
    if num_unloaded:
        raise ItivizError(
            f"Cannot load {ref.name}: {num_unloaded} of the weights that its config.json describes "
            "are missing or of another size."
        )

    if is_fast:
        _install_fast_layers(module, mixed=mixed)
    return CausalModel(module, tokenizer)


def _install_fast_layers(module: Any, *, mixed: bool) -> None:
    """Fuse the layers and convert the linear ones. All that is left becomes float32."""
    # The output head often shares this weight, and is then converted without a further copy.
    module.get_input_embeddings().float()
    if mixed:
        bfloat16.convert_head(module)
    convert_linears = bfloat16.convert_linears if mixed else half_weights.pack_linears
    fused_layers.install(module, finish=convert_linears)
    convert_linears(module)
    module.float()
    module.config.dtype = torch.float32


def _check_quantisation(ref: ModelRef, config: Any, device: torch.device) -> None:
    if getattr(config, "quantization_config", None) and not is_cuda(device):
        raise ItivizError(
            f"{ref.name} has quantised weights, which itiviz runs only on CUDA. "
            "Choose the model that it was made from."
        )


def _skeleton(ref: ModelRef, config: Any) -> Any:
    """Build the model without weights. Raise unless it is a causal model with attention heads."""
    model_class = auto_class(config)
    if model_class is None or config.is_encoder_decoder:
        raise ItivizError(
            f"{ref.name} is a {config.model_type} model. "
            "Choose a causal (decoder-only) language model."
        )
    with torch.device("meta"):
        skeleton = model_class.from_config(copy.deepcopy(config), trust_remote_code=False)
    find_heads(skeleton)  # It raises if the model has no attention heads that it can find.
    return skeleton


def _placement(ref: ModelRef, needed_bytes: int, device: torch.device) -> dict[str, Any]:
    """Return the arguments of `from_pretrained` that say where the weights go.

    A model that one GPU cannot hold is spread over all the GPUs, and then main memory. Weights go
    to disk only if ITIVIZ_MAX_MEMORY is set, as every forward pass must then read them back.
    """
    # Under torchrun, the machine's other GPUs belong to the other processes.
    # `settings.rank` reads one of torchrun's variables: here, the processes on this machine.
    shares_machine = settings.rank("LOCAL_WORLD_SIZE") > 1

    max_memory = settings.memory_limits()
    if max_memory:
        if shares_machine:
            # The keys of `max_memory` are "cpu" and the indices of GPUs.
            allowed = ("cpu", device.index or 0)
            max_memory = {place: size for place, size in max_memory.items() if place in allowed}
        # Weights that do not fit are offloaded to this model's own folder in itiviz's cache.
        folder = store.path_of(kinds.OFFLOAD, kinds.OFFLOAD.key(ref.name, ref.revision))
        return {"device_map": "auto", "max_memory": max_memory, "offload_folder": folder}

    free_bytes, _ = memory(device)
    if needed_bytes <= free_bytes:
        return {} if device.type == "cpu" else {"device_map": device}

    # A user who named one GPU, as in ITIVIZ_DEVICE=cuda:1, gets only that one.
    may_use_any_gpu = settings.device_name() in (None, device.type) and not shares_machine
    if is_cuda(device) and may_use_any_gpu:
        free_bytes = _free_bytes_everywhere(device.type)
        if needed_bytes <= free_bytes:
            return {"device_map": "auto"}
    raise ItivizError(
        f"{ref.name} needs {size_text(needed_bytes)} and {size_text(free_bytes)} is free on "
        f"{device}. Choose a smaller model, free some memory, or set ITIVIZ_MAX_MEMORY to run it "
        "slowly from disk."
    )


def _free_bytes_everywhere(gpu_type: str) -> int:
    """Return the free memory of the system and of all its GPUs together."""
    total, _ = memory(torch.device("cpu"))
    for index in range(torch_cuda().device_count()):
        free_bytes, _ = memory(torch.device(f"{gpu_type}:{index}"))
        total += free_bytes
    return total


def _read_weights(
    ref: ModelRef, config: Any, dtype: torch.dtype, kwargs: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Call `from_pretrained`, and return the model with transformers' loading info.

    A folder of offloaded weights is marked as in use for as long as the model lives, so that
    clearing the cache does not delete it.
    """
    offload_folder: Path | None = kwargs.get("offload_folder")
    with ExitStack() as in_use:
        if offload_folder:
            in_use.enter_context(locks.using(offload_folder.name))
            store.make_folder(offload_folder)
        module, loading_info = auto_class(config).from_pretrained(
            base_of(ref).name,
            config=config,
            dtype=dtype,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # `load_causal` reports them in its own words.
            **NO_HUB_KERNELS,
            **kwargs,
        )
        if offload_folder:
            permissions.close_tree(offload_folder)  # Keep other users out of the new files.
            budget.count(offload_folder)  # Count them toward the cache's size limit.
            # Keep the "in use" mark past this block, until the model is garbage-collected.
            release_folder = in_use.pop_all().close
            weakref.finalize(module, release_folder)
    return module, loading_info


class Dimensions(NamedTuple):
    """The sizes that a model's configuration states."""

    layers: int
    width: int  # head × head_dim
    context: int  # The most tokens that it can read.


def read_dimensions(ref: ModelRef) -> Dimensions | None:
    """Read a model's sizes from its config.json, or return None if that fails.

    No error is raised here, because loading the model will report what is wrong.
    """
    try:
        with loading(ref) as hub_kwargs:
            config = read_config(ref, hub_kwargs).get_text_config()
            head_dim = getattr(config, "head_dim", None)
            width = config.num_attention_heads * head_dim if head_dim else config.hidden_size
            return Dimensions(int(config.num_hidden_layers), int(width), context_length(config))
    except (ItivizError, AttributeError, TypeError, RuntimeError):
        return None


def loaded_bytes(ref: ModelRef, precision: str) -> int:
    """Estimate the memory of any model's weights. Return 0 if the configuration does not tell."""
    try:
        with loading(ref) as hub_kwargs, torch.device("meta"):
            config = read_config(ref, hub_kwargs)
            skeleton = transformers.AutoModel.from_config(config, trust_remote_code=False)
            return expected_bytes(skeleton, getattr(torch, precision))
    except ItivizError:
        return 0


def check_context(ref: ModelRef, context: int, texts: Sequence[Text]) -> None:
    """Raise an ItivizError if a text has more than `context` tokens. Only the tokenizer is loaded.

    A text is a string, or a `ChatAnswer`: a question and answer that go through the chat template.
    A token spells at least one byte, so a string with few bytes needs no counting. Of the chat
    answers, only the longest is counted, which also checks that the model has a chat template.
    """
    to_count: list[Text] = []
    chat_answers = []
    for text in texts:
        if isinstance(text, ChatAnswer):
            chat_answers.append(text)
        elif len(text.encode()) + _MAX_SPECIAL_TOKENS > context:
            to_count.append(text)
    if chat_answers:
        to_count.append(max(chat_answers, key=lambda text: len(text.question + text.answer)))
    if not to_count:
        return
    with loading(ref, "tokenizer") as hub_kwargs:
        tokenizer = read_tokenizer(ref, hub_kwargs)
    for text in to_count:
        TextEncoder(tokenizer, context).encode(text)  # It raises if the text is too long.


def has_chat_template(ref: ModelRef) -> bool:
    """Return whether the model can be asked in a chat. Only its tokenizer is loaded."""
    with loading(ref, "tokenizer") as hub_kwargs:
        return bool(read_tokenizer(ref, hub_kwargs).chat_template)


def check_pads(name: str, tokenizer: Any) -> None:
    """Raise an ItivizError for a tokenizer that cannot pad a batch."""
    if getattr(tokenizer, "pad_token", "") is None:
        raise ItivizError(f"{name} has no padding token. Choose an encoder, such as a BERT.")
