"""Loading a PEFT adapter's folder as a model.

An adapter, such as a LoRA, is a small change to the weights of a *base* model, which its
configuration names. itiviz loads the base and has peft merge the adapter into it. The result is an
ordinary transformers model, so nothing else needs to know of adapters.

`identity.py` recognises an adapter's folder and finds its base. `lora.py` is another matter: it
switches itiviz's own adapters on for one call of a shared model.
"""

from pathlib import Path
from typing import Any

from itiviz.core.errors import ItivizError, first_line, is_out_of_memory
from itiviz.models.identity import ModelRef, base_of, is_adapter


def tokenizer_source(ref: ModelRef) -> str:
    """Return the name to load a model's tokenizer from. An adapter may have its own."""
    if is_adapter(ref) and not Path(ref.name, "tokenizer_config.json").exists():
        return base_of(ref).name
    return ref.name


def merge_adapter(module: Any, ref: ModelRef, vocabulary_size: int) -> Any:
    """Return the base model `module` with the adapter `ref` in its weights.

    `vocabulary_size` is that of the adapter's tokenizer, to which tokens may have been added.
    """
    import peft

    try:
        config = peft.PeftConfig.from_pretrained(ref.name)
        if config.is_prompt_learning or config.is_adaption_prompt:
            raise ItivizError(
                f"{ref.name} is an adapter that learns a prompt, so it cannot be merged into the "
                "model's weights. Use a LoRA, or another kind that peft can merge."
            )
        _make_room_for_added_tokens(module, peft.load_peft_weights(ref.name), vocabulary_size)
        adapted = peft.PeftModel(module, config)
        report = adapted.load_adapter(ref.name, "default", strict_adapter_check="ignore")
        if report.missing_keys or report.unexpected_keys:
            raise _misfit(ref, "It was made for other layers.")
        return adapted.merge_and_unload(safe_merge=True)
    except (RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
        if is_out_of_memory(error):
            raise
        raise _misfit(ref, first_line(error)) from error


def _make_room_for_added_tokens(module: Any, weights: dict[str, Any], vocabulary_size: int) -> None:
    """Grow the embeddings if the adapter brings its own, for a larger vocabulary."""
    has_embeddings = any(tensor.shape[:1] == (vocabulary_size,) for tensor in weights.values())
    if has_embeddings and vocabulary_size != module.get_input_embeddings().num_embeddings:
        module.resize_token_embeddings(vocabulary_size, mean_resizing=False)


def _misfit(ref: ModelRef, cause: str) -> ItivizError:
    return ItivizError(f"Cannot merge the adapter {ref.name} into {base_of(ref).name}. {cause}")
