"""A transformers causal language model, wrapped to read and steer its attention heads.

To steer the model is to add a vector, the "shift", to its heads' outputs. An `Intervention` holds a
shift. It is added at the "steered" tokens, which are the last token of the prompt and those of the
answer, or every token if the intervention has `on_prompt` set.

`CausalModel` has three jobs:

- `head_activations` and `token_activations` read the attention heads' outputs on texts.
- `answer_scores` and `answer_log_probs` say how likely given answers are, with or without a shift.
- `prefill` and `step` are the two halves of generating, which `decoding.py` puts in a loop.

A text comes as `Tokens`: its `ids`, and the index `answer_start` where its prompt ends. Many texts
go into one forward pass as a prefix tree, or "packed batch": a single row in which a shared prefix
appears once. An architecture that gets such a row wrong gets ordinary padded batches. Either way, a
`Batch` has a mask of the `steered` tokens, and `paths`, which lists for each text where its tokens
lie along the flattened (batch × position) axis.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from itiviz.core.arrays import Floats
from itiviz.core.errors import first_line, is_out_of_memory
from itiviz.models.causal.fast import fused_layers, half_weights, packing
from itiviz.models.causal.fast.compiled.lazy import LazyCompiledModel
from itiviz.models.causal.fast.packing import Batch, TokenIds, Tokens
from itiviz.models.causal.fast.prompt_cache import PromptCache
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.runner import ModelRunner

_PADDING_NOTICE = "This model runs in padded batches, which are slower: {}."


class _StopForward(Exception):
    """Raised by a hook to end a forward pass once the last layer of interest has been read."""


class CausalModel(ModelRunner):
    """A model that reads, scores and continues texts. It is safe to share between threads.

    Attributes:
        prompt_cache: The key-value caches of the latest prompts.
        compiled: A copy of the model that generates faster on a CPU, made once it is in steady use.
    """

    def __init__(self, module: Any, tokenizer: Any) -> None:
        """Find out which of the speed-ups work for the model."""
        super().__init__(module, tokenizer)
        # The fused layers are our own, and are known to take prefix trees.
        self.padding_notice = "" if fused_layers.is_fused(module) else self._check_prefix_trees()
        if self.padding_notice:
            logging.getLogger("itiviz").warning(self.padding_notice)
        # A prompt can go on from the cached start of another, with two exceptions. In half
        # precision, reading a prompt in two parts rounds differently enough to change the results.
        # And a model that cannot take prefix trees may be recurrent, with a state that cannot be
        # cut back to the shared start.
        reuse_prefixes = module.dtype == torch.float32 and not self.padding_notice
        self.prompt_cache = PromptCache(self._sliding_window, reuse_prefixes=reuse_prefixes)
        self.compiled = LazyCompiledModel(module)

    @property
    def size(self) -> int:
        """The bytes that the weights take, with any compiled copy of them."""
        return half_weights.weight_bytes(self.module) + self.compiled.size

    # Reading the heads.

    def head_activations(self, sequences: Sequence[Tokens]) -> Iterator[Floats]:
        """Yield every head's output at each sequence's last token, one batch at a time.

        Each array is (example, layer, head, head_dim).
        """
        for _, activations in self.run_in_batches(sequences, self._read_last_tokens):
            yield activations.numpy()

    def token_activations(
        self, sequences: Sequence[Tokens], heads: Sequence[tuple[int, int]]
    ) -> Iterator[Floats]:
        """For each sequence, yield the outputs of some (layer, head) pairs at every answer token.

        Each array is (answer token, head, head_dim). Layers above the highest head are not run.
        """
        layer_indices, head_indices = np.transpose(heads).tolist()

        def forward(batch: Batch) -> Sequence[Tensor]:
            token_indices = []
            answer_lengths = []
            for sequence, path in zip(batch.sequences, batch.paths, strict=True):
                answer_path = path[sequence.answer_start :]
                token_indices += answer_path
                answer_lengths.append(len(answer_path))
            all_heads = self._read_heads(batch, token_indices, num_layers=max(layer_indices) + 1)
            return tuple(all_heads[:, layer_indices, head_indices].split(answer_lengths))

        for _, by_sequence in self.run_in_batches(sequences, forward):
            for activations in by_sequence:
                yield activations.numpy()

    def _read_last_tokens(self, batch: Batch) -> Tensor:
        last_tokens = [path[-1] for path in batch.paths]
        return self._read_heads(batch, last_tokens, num_layers=len(self.layout.layers))

    def _read_heads(self, batch: Batch, token_indices: list[int], num_layers: int) -> Tensor:
        """Return (token, layer, head, head_dim) for the lowest `num_layers` layers.

        `token_indices` count along the flattened (batch × position) axis.
        """
        by_layer: list[Tensor] = []

        def read(layer: int, head_outputs: Tensor) -> None:
            by_layer.append(head_outputs.flatten(0, 1)[token_indices].to(self.device))
            if len(by_layer) == num_layers:
                raise _StopForward

        with self.inference(None, batch.steered), self.layout.hooked(read), suppress(_StopForward):
            self.module.base_model(**self.prepare_inputs(batch.inputs), use_cache=False)
        shape = (len(token_indices), -1, self.layout.heads, self.layout.head_dim)
        return torch.stack(by_layer, dim=1).view(shape).float().cpu()

    # Scoring answers.

    def answer_log_probs(
        self, sequences: Sequence[Tokens], intervention: Intervention | None = None
    ) -> Iterator[Tensor]:
        """For each sequence, yield the log-probabilities that predict each token of its answer.

        Each tensor is (answer token, vocabulary).
        """
        for log_probs, rows in self._predict_answers(sequences, intervention):
            yield log_probs[rows]

    def answer_scores(
        self, sequences: Sequence[Tokens], intervention: Intervention | None = None
    ) -> Iterator[float]:
        """For each sequence, yield the summed log-probability of its answer's tokens."""
        predictions = self._predict_answers(sequences, intervention)
        for sequence, (log_probs, rows) in zip(sequences, predictions, strict=True):
            answer_ids = list(sequence.ids[sequence.answer_start :])
            yield float(log_probs[rows, answer_ids].sum())

    def _predict_answers(
        self, sequences: Sequence[Tokens], intervention: Intervention | None
    ) -> Iterator[tuple[Tensor, list[int]]]:
        """For each sequence, yield its batch's log-probabilities, and the rows for its answer.

        The log-probabilities are (token, vocabulary). To save memory, they cover only the positions
        at which some row of the batch is steered, as the other positions predict no answer token.
        """

        def forward(batch: Batch) -> tuple[Tensor, Tensor]:
            positions = batch.steered.any(dim=0).nonzero()[:, 0]
            logits = self._logits(batch, positions, intervention).flatten(0, 1).float()
            with torch.inference_mode():  # In place, as this is the largest tensor of a pass.
                return positions, torch.log_softmax(logits, dim=-1, out=logits)

        # A last token predicts nothing that is scored, so it is not fed, unless it is the only one.
        all_steered = intervention is not None and intervention.on_prompt
        inputs = []
        for sequence in sequences:
            ids = sequence.ids[:-1] or sequence.ids
            inputs.append(replace(sequence, ids=ids, all_steered=all_steered))

        originals = iter(sequences)
        for batch, (positions, log_probs) in self.run_in_batches(inputs, forward):
            batch_width = batch.steered.shape[1]
            # `log_probs` is flattened from (batch row, column), with a column for each position
            # that was kept.
            column_of = {position: column for column, position in enumerate(positions.tolist())}
            for path in batch.paths:
                sequence = next(originals)
                rows = []
                # Each answer token is predicted at the token before it, hence the two "- 1".
                for token_index in path[sequence.answer_start - 1 : len(sequence.ids) - 1]:
                    batch_row, position = divmod(token_index, batch_width)
                    rows.append(batch_row * len(column_of) + column_of[position])
                yield log_probs, rows

    def _logits(self, batch: Batch, positions: Tensor, intervention: Intervention | None) -> Tensor:
        """Return (batch, position, vocabulary) at `positions`, which are the steered ones."""
        if intervention and batch.is_tree and len(positions):
            return self._replayed_logits(batch, intervention)

        # `logits_to_keep` takes a tensor of positions, or a number of last positions. If the model
        # is spread over several devices, the tensor would lie on the wrong one. So then it gets a
        # number, and the wanted positions are picked afterwards.
        picks_afterwards = self._is_on_several_devices and len(positions) > 0
        logits_to_keep: int | Tensor
        if picks_afterwards:
            logits_to_keep = batch.steered.shape[1] - int(positions[0])
        else:
            logits_to_keep = positions.to(self.device)

        shifts = self.shifts_on_device([intervention]) if intervention else None
        with self.inference(shifts, batch.steered):
            inputs = self.prepare_inputs(batch.inputs)
            output = self.module(**inputs, use_cache=False, logits_to_keep=logits_to_keep)
        logits: Tensor = output.logits
        if picks_afterwards:
            return logits[:, positions - int(positions[0])]
        return logits

    def _replayed_logits(self, tree: Batch, intervention: Intervention) -> Tensor:
        """Return the logits at a prefix tree's steered tokens, as (1, token, vocabulary).

        Two things do not depend on the shift, and are "replayed" from earlier passes over the same
        tree: the prompts' keys and values, and the output of the layers below the first shifted
        one.
        """
        prompt_inputs, answer_inputs = packing.split_at_steering(tree)
        steered = torch.ones_like(answer_inputs["input_ids"], dtype=torch.bool)
        unsteered_layers = self.layout.layers[: intervention.lowest_layer]
        with self.inference(None, steered):
            replay = self.replay_cache.get_or_compute(
                tuple(tree.sequences), lambda cache: self.fill_cache(prompt_inputs, cache)
            )
            shifts = self.shifts_on_device([intervention])
            with self.steering_hooks(shifts, steered), replay.skip_layers(unsteered_layers):
                inputs = self.prepare_inputs(answer_inputs)
                output = self.module(**inputs, **self.cache_kwargs(replay.new_cache()))
        logits: Tensor = output.logits
        return logits

    # Generating.

    def prefill(self, prompt: TokenIds) -> Any:
        """Return a one-row key-value cache of the unsteered prompt, or None if that is empty."""

        def run_model(token_ids: TokenIds, cache: Any) -> Any:
            _, cache = self.step(torch.tensor([token_ids]), cache, None)
            return cache

        return self.prompt_cache.prefill(prompt, run_model)

    def step(
        self,
        input_ids: Tensor,
        cache: Any,
        shifts: Tensor | None,
        num_steered: int = 1,
        **padding_inputs: Tensor,
    ) -> tuple[Tensor, Any]:
        """Run one forward pass of generation.

        Args:
            input_ids: The new tokens, as (row, position). A row is one answer.
            cache: The key-value cache of the tokens before them, or None at the start.
            shifts: Each row's shift, from `shifts_on_device`, or None for no steering.
            num_steered: How many of the last positions get the shift.
            padding_inputs: `attention_mask` and `position_ids`, if rows are padded.

        Returns:
            The next token's logits as (row, vocabulary) on the CPU, and the extended cache.
        """
        steered = torch.zeros_like(input_ids, dtype=torch.bool)
        steered[:, -num_steered:] = True
        with self.inference(shifts, steered):
            inputs = self.prepare_inputs({"input_ids": input_ids, **padding_inputs})
            output = self.module(**inputs, **self.cache_kwargs(cache), logits_to_keep=1)
        return output.logits[:, -1].float().cpu(), self.output_cache(output)

    # Testing the model.

    def _check_prefix_trees(self) -> str:
        """Return why this model cannot take prefix trees, or "" if it can.

        Some architectures silently ignore a custom mask or custom positions. So three tiny texts
        are run as a tree and as a padded batch, and their activations and steered logits are
        compared.
        """
        texts = ((5, 6, 7, 8), (5, 9, 10), (11, 12, 13))  # Arbitrary ids. Two texts share a start.
        sequences = [Tokens(ids, answer_start=3) for ids in texts]
        position = 2  # Each text's first steered token.
        # Shift every head of the last attention layer by an arbitrary small amount.
        shift = np.zeros(self.layout.shape, dtype=np.float32)
        shift[max(self.layout.attention_layers)] = 0.1
        intervention = Intervention(shift)

        padded = packing.padded(sequences)
        expected_heads = self._read_last_tokens(padded)
        expected_logits = self._logits(padded, torch.tensor([position]), intervention)[:, 0]

        tree = packing.prefix_tree(sequences, self.module.dtype)
        # The tree gives logits only for its steered tokens. Find each text's first among those.
        index_among_steered = tree.steered[0].cumsum(0) - 1
        rows = index_among_steered[[path[position] for path in tree.paths]]
        try:
            # A pass under another shift comes first, so that the one compared is a real replay.
            self._replayed_logits(tree, Intervention(-shift))
            heads = self._read_last_tokens(tree)
            logits = self._replayed_logits(tree, intervention)[0, rows]
        except Exception as error:
            if is_out_of_memory(error):
                raise self.out_of_memory(sequences[0].ids) from error
            return _PADDING_NOTICE.format(f"it refuses a packed batch ({first_line(error)})")
        finally:
            self.replay_cache.clear()

        is_exact = self.module.dtype == torch.float32 and not self._is_mixed
        tolerance = 1e-4 if is_exact else 5e-2
        heads_agree = _is_close(heads, expected_heads, tolerance)
        if heads_agree and _is_close(logits, expected_logits, tolerance):
            return ""
        return _PADDING_NOTICE.format("a packed batch changes its numbers")


def _is_close(actual: Tensor, expected: Tensor, relative_tolerance: float) -> bool:
    error = (actual - expected).float().norm()
    return bool(error <= relative_tolerance * expected.float().norm())
