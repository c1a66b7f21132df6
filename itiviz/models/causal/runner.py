"""Running forward passes of a model that threads share: its lock, its inputs and its batches.

To steer the model is to add a vector, the "shift", to its attention heads' outputs. A shift is an
argument of a call, and never a state of the model. Its hooks exist for one forward pass, during
which the model's lock is held.

Many texts go into one pass as a prefix tree: a single row in which a shared prefix appears once. An
architecture that gets such a row wrong gets ordinary padded batches. `model.py` builds on this.
"""

import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor

from itiviz.core.errors import ItivizError, is_out_of_memory
from itiviz.models.causal.encoding import TextEncoder, context_length
from itiviz.models.causal.fast import attention, bfloat16, fused_layers, packing
from itiviz.models.causal.fast.packing import Batch, ModelInputs, Tokens
from itiviz.models.causal.fast.replay import ReplayCache
from itiviz.models.causal.fast.stacked_attention import stack_blocks
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.intervention import Intervention, shift_hooks, stack_shifts
from itiviz.models.device import batch_tokens, input_device, replay_budget

T = TypeVar("T")


class ModelRunner(TextEncoder):
    """A frozen model with its tokenizer. It is safe to share between threads.

    Attributes:
        module: The transformers model.
        layout: Where its attention heads are, and how many.
        device: Where its inputs must be.
        max_batch_tokens: The most tokens for one forward pass. It halves when memory runs out.
        padding_notice: Why this model cannot take prefix trees, or "" if it can.
        replay_cache: For recent batches, the parts of a forward pass that no shift changes.
    """

    def __init__(self, module: Any, tokenizer: Any) -> None:
        """Freeze the model, and find its heads and its limits."""
        config = module.config.get_text_config()
        super().__init__(tokenizer, context_length(config))
        self.module = module.eval().requires_grad_(False)
        self.layout = find_heads(module)
        self.device = input_device(module)
        self.max_batch_tokens = min(self.context, batch_tokens(self.device, config))
        self._lock = threading.Lock()
        self._sliding_window: int = getattr(config, "sliding_window", None) or self.context
        self._is_on_several_devices = len(set(getattr(module, "hf_device_map", {}).values())) > 1
        # transformers renamed this argument and output field during its 5.x series.
        forward_parameters = inspect.signature(module.forward).parameters
        self._cache_name = "cache" if "cache" in forward_parameters else "past_key_values"

        # On a CPU, install an attention function that skips the keys which a tree's mask hides.
        self._attends_in_blocks = self.device.type == "cpu" and attention.install(module)
        self._is_mixed = bfloat16.is_converted(module)
        self._stacks_blocks = self._is_mixed and fused_layers.is_fused(module)
        self.replay_cache = ReplayCache(replay_budget(self.device))
        self.padding_notice = ""
        module.get_output_embeddings().register_forward_pre_hook(_make_contiguous)

    @property
    def stop_tokens(self) -> set[int]:
        """The ids of the tokens that end an answer."""
        eos_ids = self.module.generation_config.eos_token_id
        if not isinstance(eos_ids, list):
            eos_ids = [eos_ids]
        return {token for token in (*eos_ids, self.tokenizer.eos_token_id) if token is not None}

    # Pieces of a forward pass, also for code that runs `module` itself.

    def exclusive(self) -> AbstractContextManager[object]:
        """Return the model's lock. While it is held, no other call has hooks on `module`."""
        return self._lock

    def shifts_on_device(self, interventions: Sequence[Intervention]) -> Tensor:
        """Return the shifts as (row, layer, head × head_dim), in the model's device and dtype."""
        return stack_shifts(interventions).to(self.device, self.module.dtype)

    def steering_hooks(
        self, shifts: Tensor | None, steered: Tensor
    ) -> AbstractContextManager[None]:
        """Add the shifts where the (row, position) mask `steered` is true.

        The hooks last for the `with` block. The caller must hold the lock from `exclusive`.
        """
        if shifts is None:
            return nullcontext()
        steered = steered.to(self.device)
        return shift_hooks(self.layout, shifts, lambda _length: steered)

    def prepare_inputs(self, inputs: ModelInputs) -> dict[str, Any]:
        """Move the inputs to the device, and return them as keyword arguments of a forward pass.

        A prefix tree, known by its 4-D mask, also gets `blocks` on a CPU. They list the keys that
        each block of queries can see, so that attention skips the rest.
        """
        kwargs: dict[str, Any] = {name: tensor.to(self.device) for name, tensor in inputs.items()}
        mask = inputs.get("attention_mask")
        if self._attends_in_blocks and mask is not None and mask.ndim > 2:
            stacked = stack_blocks(mask) if self._stacks_blocks else None
            kwargs["blocks"] = stacked or attention.split_mask(mask)
        return kwargs

    def cache_kwargs(self, cache: Any) -> dict[str, Any]:
        """Return the keyword arguments that hand a key-value cache to the forward pass."""
        return {"use_cache": True, self._cache_name: cache}

    def output_cache(self, output: Any) -> Any:
        """Return the key-value cache in the output of a forward pass."""
        return output[self._cache_name]

    def fill_cache(self, inputs: ModelInputs, cache: Any) -> None:
        """Add the inputs' keys and values to the cache, and compute no logits.

        The caller must hold the lock from `exclusive`.
        """
        if inputs["input_ids"].numel():
            self.module.base_model(**self.prepare_inputs(inputs), **self.cache_kwargs(cache))

    @contextmanager
    def inference(self, shifts: Tensor | None, steered: Tensor) -> Iterator[None]:
        with self._lock, torch.inference_mode(), self.steering_hooks(shifts, steered):
            yield

    # Batching.

    def shares_prefixes(self, length: int) -> bool:
        """Return whether texts of up to this many tokens may get a custom mask, as in a tree.

        Such a mask overrides a sliding window, which matters only to texts longer than the window.
        """
        return not self.padding_notice and length <= self._sliding_window

    def out_of_memory(self, ids: Sequence[int]) -> ItivizError:
        """Return the error to raise when even this one text does not fit."""
        return ItivizError(
            f"{self.device} ran out of memory on one text of {len(ids):,} tokens. "
            "Free some, or leave room with ITIVIZ_MAX_MEMORY."
        )

    def run_in_batches(
        self, sequences: Sequence[Tokens], forward: Callable[[Batch], T]
    ) -> Iterator[tuple[Batch, T]]:
        """Divide the sequences into batches, and yield each with the result of `forward` on it.

        When memory runs out, it frees the replay cache and halves `max_batch_tokens` for good.
        A single sequence is tried once more before giving up.
        """
        longest = max((len(sequence.ids) for sequence in sequences), default=0)
        as_tree = self.shares_prefixes(longest)
        done = 0
        retried_index = None
        while done < len(sequences):
            remaining = (sequences[index] for index in range(done, len(sequences)))
            chunk = next(packing.chunks(remaining, self.max_batch_tokens, shared=as_tree))
            if as_tree:
                batch = packing.prefix_tree(chunk, self.module.dtype)
            else:
                batch = packing.padded(chunk)
            try:
                result = forward(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                with self._lock:
                    self.replay_cache.clear()
                if len(chunk) > 1:
                    self.max_batch_tokens = min(self.max_batch_tokens, batch.steered.numel()) // 2
                elif retried_index == done:
                    raise self.out_of_memory(chunk[0].ids) from error
                else:
                    retried_index = done
                continue
            done += len(chunk)
            yield batch, result


def _make_contiguous(_layer: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Give the output layer a contiguous input.

    transformers hands it a slice of the last positions. For such an input in bfloat16, torch on a
    CPU copies the layer's whole weight once for each row of the batch.
    """
    return tuple(tensor.contiguous() for tensor in inputs)
