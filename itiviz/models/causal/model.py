"""The causal language model: reading its heads and scoring text, with or without a shift."""

import inspect
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError, first_line, is_out_of_memory
from itiviz.models.causal.encoding import TextEncoder
from itiviz.models.causal.fast import attention, half_weights, packing
from itiviz.models.causal.fast.compiled.deferred import Deferred
from itiviz.models.causal.fast.packing import Batch, Tokens
from itiviz.models.causal.fast.prompt_cache import PromptCache
from itiviz.models.causal.fast.replay import Replays
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.intervention import Intervention, shift_hooks, stack_shifts
from itiviz.models.device import batch_tokens, input_device, replay_budget

T = TypeVar("T")
_UNPACKED = "This model runs in padded batches, which are slower: {}."


class _AllHeadsRead(Exception):
    """Ends a forward pass whose remainder nobody needs."""


class CausalModel(TextEncoder):
    """Safe to share between threads: an intervention is an argument of a call, never a state."""

    def __init__(self, module: Any, tokenizer: Any) -> None:
        config = module.config.get_text_config()
        super().__init__(tokenizer, getattr(config, "max_position_embeddings", None) or 2_048)
        self.module = module.eval().requires_grad_(False)
        self.layout = find_heads(module)
        self._window: int = getattr(config, "sliding_window", None) or self.context
        self.device = input_device(module)
        self._is_spread = len(set(getattr(module, "hf_device_map", {}).values())) > 1
        self.budget = min(self.context, batch_tokens(self.device, config))
        self._lock = threading.Lock()
        # transformers renamed this argument and output field during its 5.x series.
        takes = inspect.signature(module.forward).parameters
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._in_blocks = self.device.type == "cpu" and attention.install(module)
        self.replays = Replays(replay_budget(self.device))
        self.padding_notice = self._why_unpacked()
        if self.padding_notice:
            logging.getLogger("itiviz").warning(self.padding_notice)
        # In half precision, reading a prompt in two parts rounds differently enough to show.
        # A model that cannot be packed may keep a running state, which cannot be cut back.
        in_parts = module.dtype == torch.float32 and not self.padding_notice
        self.prompts = PromptCache(self._window, in_parts=in_parts)
        self.compiled = Deferred(module)

    @property
    def size(self) -> int:
        return half_weights.weight_bytes(self.module) + self.compiled.size

    @property
    def stop_tokens(self) -> set[int]:
        stops = self.module.generation_config.eos_token_id
        listed = stops if isinstance(stops, list) else [stops]
        return {token for token in (*listed, self.tokenizer.eos_token_id) if token is not None}

    def head_activations(self, sequences: Sequence[Tokens]) -> Iterator[Floats]:
        """(example, layer, head, head_dim) at each last token, one forward pass at a time."""
        for _, read in self._in_batches(sequences, self._read_heads):
            yield read.numpy()

    def token_activations(
        self, sequences: Sequence[Tokens], heads: Sequence[tuple[int, int]]
    ) -> Iterator[Floats]:
        """For each sequence, (answer token, head, head_dim) of just these heads.

        The forward pass ends at the highest of their layers.
        """
        layer, head = np.transpose(heads).tolist()

        def forward(batch: Batch) -> Sequence[Tensor]:
            paths = [p[s.answer_start :] for s, p in zip(batch.sequences, batch.paths, strict=True)]
            nodes = [node for path in paths for node in path]
            read = self._read_heads(batch, nodes, max(layer) + 1)[:, layer, head]
            return tuple(read.split([len(path) for path in paths]))

        for _, parts in self._in_batches(sequences, forward):
            yield from (part.numpy() for part in parts)

    def answer_log_probs(
        self, sequences: Sequence[Tokens], intervention: Intervention | None = None
    ) -> Iterator[Tensor]:
        """For each sequence, (answer token, vocabulary): the prediction of each answer token."""
        for log_probs, rows in self._predictions(sequences, intervention):
            yield log_probs[rows]

    def answer_scores(
        self, sequences: Sequence[Tokens], intervention: Intervention | None = None
    ) -> Iterator[float]:
        """The summed log-probability of each answer's tokens."""
        predictions = self._predictions(sequences, intervention)
        for sequence, (log_probs, rows) in zip(sequences, predictions, strict=True):
            yield float(log_probs[rows, list(sequence.ids[sequence.answer_start :])].sum())

    def _predictions(
        self, sequences: Sequence[Tokens], intervention: Intervention | None
    ) -> Iterator[tuple[Tensor, list[int]]]:
        """For each sequence, its batch's log-probabilities and the rows that predict its answer.

        A last token predicts nothing that is scored, so it is not fed. Nor do prompts get logits.
        """
        lengths = (len(sequence.ids) for sequence in sequences)

        def forward(batch: Batch) -> tuple[Tensor, Tensor]:
            columns = batch.steered.any(dim=0).nonzero()[:, 0]
            logits = self._logits(batch, columns, intervention).flatten(0, 1).float()
            with torch.inference_mode():  # In place, as this is the largest tensor of a pass.
                return columns, torch.log_softmax(logits, dim=-1, out=logits)

        every = bool(intervention and intervention.on_prompt)
        fed = [replace(s, ids=s.ids[:-1] or s.ids, all_steered=every) for s in sequences]
        for batch, (columns, log_probs) in self._in_batches(fed, forward):
            width = batch.steered.shape[1]
            place = {column: i for i, column in enumerate(columns.tolist())}
            for sequence, path in zip(batch.sequences, batch.paths, strict=True):
                nodes = path[sequence.answer_start - 1 : next(lengths) - 1]
                yield log_probs, [n // width * len(place) + place[n % width] for n in nodes]

    def _logits(self, batch: Batch, columns: Tensor, intervention: Intervention | None) -> Tensor:
        """(batch, column, vocabulary), for the columns in which any token is steered."""
        if intervention and batch.is_tree and len(columns):
            return self._replayed(batch, intervention)
        # Across devices an index would lie on the wrong one, so a count of last columns is given.
        start = int(columns[0]) if self._is_spread and len(columns) else None
        kept = columns.to(self.device) if start is None else batch.steered.shape[1] - start
        with self._running(
            self.shifts_on_device([intervention]) if intervention else None, batch.steered
        ):
            output = self.module(**self.placed(batch.inputs), use_cache=False, logits_to_keep=kept)
        logits: Tensor = output.logits
        return logits if start is None else logits[:, columns - start]

    def _replayed(self, tree: Batch, intervention: Intervention) -> Tensor:
        """The steered nodes' logits, from what earlier shifts left of the same tree."""
        prompts, answers = packing.halves(tree)
        steered = torch.ones_like(answers["input_ids"], dtype=torch.bool)
        with self._running(None, steered):
            work = self.replays.of(tuple(tree.sequences), partial(self.read_prompts, prompts))
            shifting = self.shifting(self.shifts_on_device([intervention]), steered)
            with shifting, work.skipping(self.layout.layers[: intervention.lowest]):
                output = self.module(**self.placed(answers), **self.caching(work.cache()))
        logits: Tensor = output.logits
        return logits

    def read_prompts(self, prompts: dict[str, Tensor], cache: Any) -> None:
        """Fill the cache with a tree's unsteered nodes. Hold the model's lock."""
        if prompts["input_ids"].numel():
            self.module.base_model(**self.placed(prompts), **self.caching(cache))

    def step(
        self, ids: Tensor, cache: Any, shifts: Tensor | None, last: int = 1, **placing: Tensor
    ) -> tuple[Tensor, Any]:
        """Feed (row, position) tokens, shifting each row's `last` positions by its own shift.

        Returns (row, vocabulary) logits on the CPU, and the key-value cache for the next step.
        `placing` holds the attention mask and position ids of padded rows.
        """
        steered = torch.zeros_like(ids, dtype=torch.bool)
        steered[:, -last:] = True
        inputs = {"input_ids": ids, **placing}
        with self._running(shifts, steered):
            output = self.module(**self.placed(inputs), **self.caching(cache), logits_to_keep=1)
        return output.logits[:, -1].float().cpu(), self.cache_of(output)

    def prefill(self, prompt: tuple[int, ...]) -> Any:
        """A key-value cache of the prompt, unsteered."""
        return self.prompts.filled(
            prompt, lambda ids, cache: self.step(torch.tensor([ids]), cache, None)[1]
        )

    def shares_prefixes(self, length: int) -> bool:
        """A custom mask would override a sliding window, which matters only to longer texts."""
        return not self.padding_notice and length <= self._window

    def shifts_on_device(self, interventions: Sequence[Intervention]) -> Tensor:
        """One for each row, as `step` takes them."""
        return stack_shifts(interventions).to(self.device, self.module.dtype)

    def exclusive(self) -> AbstractContextManager[object]:
        """For running `module` directly, while no other call has hooks on it."""
        return self._lock

    @contextmanager
    def _running(self, shifts: Tensor | None, steered: Tensor) -> Iterator[None]:
        with self._lock, torch.inference_mode(), self.shifting(shifts, steered):
            yield

    def shifting(self, shifts: Tensor | None, steered: Tensor) -> AbstractContextManager[None]:
        """Hooks that shift the (row, position) that are `steered`. Hold the model's lock."""
        where = steered.to(self.device)
        return (
            nullcontext() if shifts is None else shift_hooks(self.layout, shifts, lambda _: where)
        )

    def _in_batches(
        self, sequences: Sequence[Tokens], forward: Callable[[Batch], T]
    ) -> Iterator[tuple[Batch, T]]:
        """After running out of memory, it goes on with batches of half the size, for good."""
        packs = self.shares_prefixes(max((len(s.ids) for s in sequences), default=0))
        done, retried = 0, -1
        while done < len(sequences):
            rest = (sequences[i] for i in range(done, len(sequences)))
            chunk = next(packing.chunks(rest, self.budget, shared=packs))
            batch = (
                packing.prefix_tree(chunk, self.module.dtype) if packs else packing.padded(chunk)
            )
            try:
                result = forward(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                with self._lock:
                    self.replays.clear()
                if len(chunk) > 1:
                    self.budget = min(self.budget, batch.steered.numel()) // 2
                elif retried == done:
                    raise self.out_of_memory(chunk[0].ids) from error
                retried = done if len(chunk) == 1 else retried
                continue
            done += len(chunk)
            yield batch, result

    def out_of_memory(self, ids: Sequence[int]) -> ItivizError:
        return ItivizError(
            f"{self.device} ran out of memory on one text of {len(ids):,} tokens. "
            "Free some, or leave room with ITIVIZ_MAX_MEMORY."
        )

    def placed(self, inputs: dict[str, Tensor]) -> dict[str, Any]:
        placed: dict[str, Any] = {name: value.to(self.device) for name, value in inputs.items()}
        if self._in_blocks and (mask := inputs.get("attention_mask")) is not None and mask.ndim > 2:
            placed["blocks"] = attention.blocks(mask)
        return placed

    def caching(self, cache: Any) -> dict[str, Any]:
        return {"use_cache": True, self._cache_name: cache}

    def cache_of(self, output: Any) -> Any:
        return output[self._cache_name]

    def _read_heads(self, batch: Batch, nodes: list[int] | None = None, depth: int = 0) -> Tensor:
        """By default at each sequence's last token, and in every layer."""
        at = [path[-1] for path in batch.paths] if nodes is None else nodes
        layers: list[Tensor] = []

        def read(layer: int, x: Tensor) -> None:
            layers.append(x.flatten(0, 1)[at].to(self.device))
            if len(layers) == (depth or len(self.layout.layers)):
                raise _AllHeadsRead

        with self._running(None, batch.steered), self.layout.hooked(read), suppress(_AllHeadsRead):
            self.module.base_model(**self.placed(batch.inputs), use_cache=False)
        return torch.stack(layers, dim=1).view(len(at), -1, *self.layout.shape[1:]).float().cpu()

    def _why_unpacked(self) -> str:
        """Empty where packing is exact. Some architectures ignore custom masks or positions."""
        sequences = [Tokens(ids, 3) for ids in ((5, 6, 7, 8), (5, 9, 10), (11, 12, 13))]
        padded, tree = packing.padded(sequences), packing.prefix_tree(sequences, self.module.dtype)
        shift = np.zeros(self.layout.shape, dtype=np.float32)
        shift[max(self.layout.attention_layers)] = 0.1
        push = Intervention(shift)
        plain = self._read_heads(padded), self._logits(padded, torch.tensor([2]), push)[:, 0]
        first_steered = tree.steered[0].cumsum(0)[[path[2] for path in tree.paths]] - 1
        try:
            self._replayed(tree, Intervention(-shift))
            packed = self._read_heads(tree), self._replayed(tree, push)[0, first_steered]
        except Exception as error:
            if is_out_of_memory(error):
                raise self.out_of_memory(sequences[0].ids) from error
            return _UNPACKED.format(f"it refuses a packed batch ({first_line(error)})")
        finally:
            self.replays.clear()
        tolerance = 1e-4 if self.module.dtype == torch.float32 else 5e-2
        pairs = zip(packed, plain, strict=True)
        exact = all((a - b).float().norm() <= tolerance * b.float().norm() for a, b in pairs)
        return "" if exact else _UNPACKED.format("a packed batch changes its numbers")
