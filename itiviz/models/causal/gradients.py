"""Scoring texts under a steering vector, and the gradient of each score by that vector.

The steering vector, or "shift", is added to the attention heads' outputs on the "steered" tokens:
the last token of a text's prompt, and its answer. The model's weights stay frozen. A "score" is any
number that the caller computes from some texts' log-probabilities, such as how much likelier a true
answer is than a false one. A text comes as `Tokens`: its `ids`, and its `answer_start`.

Training a shift, and ranking heads by how much they move the scores, both need a separate gradient
for each of many scores. The plain way is one backward pass for each. Here one backward pass serves
a whole batch:

1. Put the batch's texts into one forward pass, as a prefix tree: a single row in which texts that
   start alike share tokens. But texts that belong to different scores share no steered token.
2. Compute each score from its texts' log-probabilities, and differentiate the sum of the scores by
   the heads' outputs at every steered token.
3. The shift is added at every steered token, so a score's gradient by the shift is the sum of the
   gradients at its own tokens.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor

from itiviz.models.causal.fast import packing
from itiviz.models.causal.fast.packing import ModelInputs, Tokens
from itiviz.models.causal.fast.replay import Replay, ReplayCache
from itiviz.models.causal.model import CausalModel
from itiviz.models.device import training_budget

# The limit for one batch. Each steered token needs memory for its logits, and for the activations
# that the backward pass reads.
_MAX_STEERED_TOKENS = 320
_NO_ITEM = -1


class ScoredTexts(NamedTuple):
    """Some texts, and a function that turns their log-probabilities into one number.

    `score` gets a tensor for each text, as (answer token + 1, vocabulary). The last row predicts
    what would follow the answer.
    """

    texts: tuple[Tokens, ...]
    score: Callable[[Sequence[Tensor]], Tensor]


class _ForwardPass(NamedTuple):
    """The results of one batch of items, where an item is a `ScoredTexts`."""

    scores: Tensor  # (item,)
    head_outputs: list[Tensor]  # For each layer of the shift, (batch, position, head × head_dim).
    item_of_token: Tensor  # (batch × position,), with _NO_ITEM for prompt tokens and padding.


class DifferentiableScorer:
    """Scores `ScoredTexts` under shifts of the shape (layer, head, head_dim).

    Work that no shift changes is reused by the next call with the same items, as memory allows.

    Args:
        model: For gradients, it must have transformers' own layers, as `pool.with_gradients` loads
            it. The faster layers that itiviz may swap in have no derivative.
        layers: The layers that a shift covers. Its first axis has this length.
        on_prompt: Whether the whole prompt is shifted too. Scores are then exact, but gradients
            leave out the shift's influence through the prompt. Including that would stop items from
            sharing their prompts' tokens.
    """

    def __init__(self, model: CausalModel, layers: range, on_prompt: bool = False) -> None:
        self._model = model
        self._layers = layers
        self._on_prompt = on_prompt
        self._shift_shape = (len(layers), model.layout.heads, model.layout.head_dim)
        self._replay_cache = ReplayCache(training_budget(model.device))

    def scores(
        self, items: Sequence[ScoredTexts], shift: Tensor, removed: tuple[int, int] | None = None
    ) -> Iterator[Tensor]:
        """Yield the scores as (item,), one batch at a time.

        `removed` is a (layer, head) to ablate: its output is set to zero on the steered tokens.
        """
        shifted_indices = shift.flatten(1).any(dim=1).nonzero()[:, 0]
        changed_layers = [self._layers[index] for index in shifted_indices]
        if removed:
            changed_layers.append(removed[0])
        lowest_layer = min(changed_layers, default=self._layers.start)
        for batch in self._batches(items):
            with torch.no_grad():
                scores = self._forward(batch, shift, lowest_layer, removed).scores
            yield scores.cpu()

    def gradients(
        self, items: Sequence[ScoredTexts], shift: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """For each batch, yield the scores and their gradients (item, layer, head, head_dim)."""
        for batch in self._batches(items):
            forward, token_gradients = self._forward_and_backward(batch, shift)
            yield forward.scores.detach().cpu(), self._sum_by_item(token_gradients, forward)

    def attributions(self, items: Sequence[ScoredTexts]) -> Iterator[tuple[Tensor, Tensor]]:
        """For each batch, yield the gradients at a shift of zero, and the heads' removal effects.

        The removal effects are (item, layer, head). Each estimates how the score would change if
        the head's output were set to zero. To first order, that is −output · gradient.
        """
        no_shift = torch.zeros(self._shift_shape, dtype=torch.float32)
        for batch in self._batches(items):
            forward, token_gradients = self._forward_and_backward(batch, no_shift)
            products = [
                output.detach() * gradient
                for output, gradient in zip(forward.head_outputs, token_gradients, strict=True)
            ]
            removal_effects = -self._sum_by_item(products, forward).sum(dim=-1)
            yield self._sum_by_item(token_gradients, forward), removal_effects

    def _batches(self, items: Sequence[ScoredTexts]) -> Iterator[list[ScoredTexts]]:
        """Group consecutive items, within limits on all their tokens and on the steered ones."""
        batch: list[ScoredTexts] = []
        batch_tokens = 0
        batch_steered = 0
        for item in items:
            item_tokens = sum(len(text.ids) for text in item.texts)
            # All of a prompt but its last token is unsteered.
            item_steered = item_tokens - sum(text.answer_start - 1 for text in item.texts)
            # A prompt that texts share is counted here for each of them, though it is run once.
            is_too_large = (
                batch_tokens + item_tokens > 2 * self._model.max_batch_tokens
                or batch_steered + item_steered > _MAX_STEERED_TOKENS
            )
            if batch and is_too_large:
                yield batch
                batch = []
                batch_tokens = 0
                batch_steered = 0
            batch.append(item)
            batch_tokens += item_tokens
            batch_steered += item_steered
        if batch:
            yield batch

    def _forward_and_backward(
        self, items: list[ScoredTexts], shift: Tensor
    ) -> tuple[_ForwardPass, Sequence[Tensor]]:
        """Return the forward pass, and the gradient of the summed scores by its `head_outputs`."""
        with torch.enable_grad():
            forward = self._forward(items, shift, self._layers.start)
            token_gradients = torch.autograd.grad(
                forward.scores.sum(), forward.head_outputs, materialize_grads=True
            )
        return forward, token_gradients

    def _sum_by_item(self, by_layer: Sequence[Tensor], forward: _ForwardPass) -> Tensor:
        """Sum tensors shaped like `head_outputs` over each item's tokens.

        The result is (item, layer, head, head_dim).
        """
        num_items = len(forward.scores)
        item_has_token = (forward.item_of_token == torch.arange(num_items)[:, None]).float()
        sums = [item_has_token @ values.flatten(0, 1).float().cpu() for values in by_layer]
        return torch.stack(sums, dim=1).view(num_items, *self._shift_shape)

    def _forward(
        self,
        items: list[ScoredTexts],
        shift: Tensor,
        lowest_layer: int,
        removed: tuple[int, int] | None = None,
    ) -> _ForwardPass:
        """Run one batch. The layers below `lowest_layer` are unchanged, and so may be skipped."""
        model = self._model
        texts = [text for item in items for text in item.texts]
        item_of_text = [index for index, item in enumerate(items) for _ in item.texts]
        # Widen the shift to all of the model's layers, as (1, layer, head × head_dim).
        shifts = torch.zeros(1, *model.layout.shape, dtype=torch.float32)
        shifts[0, self._layers.start : self._layers.stop] = shift
        shifts = shifts.flatten(2)
        head_outputs: list[Tensor] = []

        def record(layer: int, outputs: Tensor) -> None:
            """Zero the removed head in place, and keep the outputs to differentiate by.

            This hook runs during the forward pass below, by when `steered` has been set.
            """
            if removed and removed[0] == layer:
                removed_head = removed[1]
                by_head = outputs.unflatten(2, (model.layout.heads, -1))
                by_head[steered.to(outputs.device), removed_head] = 0
            if layer in self._layers:
                head_outputs.append(outputs.requires_grad_(torch.is_grad_enabled()))

        cache_kwargs: dict[str, Any]
        with model.exclusive(), ExitStack() as stack:
            if model.shares_prefixes(max(len(text.ids) for text in texts)):
                # Only the steered tokens are fed. The prompts come from a key-value cache.
                batch = packing.prefix_tree(texts, model.module.dtype, groups=item_of_text)
                prompt_inputs, inputs = packing.split_at_steering(batch)
                replay = self._replay_of_prompts(tuple(texts), prompt_inputs, shifts)
                stack.enter_context(replay.skip_layers(model.layout.layers[:lowest_layer]))
                cache_kwargs = model.cache_kwargs(replay.new_cache())
                steered = torch.ones_like(inputs["input_ids"], dtype=torch.bool)
                # Only steered tokens get logits, so a token's row is its index among those.
                logits_row_of_token = batch.steered[0].cumsum(0) - 1
            else:
                # This model, or a text this long, cannot go in a prefix tree. Each text gets a row.
                batch = packing.padded(texts)
                inputs = batch.inputs
                cache_kwargs = {"use_cache": False}
                steered = torch.ones_like(batch.steered) if self._on_prompt else batch.steered
                logits_row_of_token = torch.arange(steered.numel())
            with model.steering_hooks(shifts, steered), model.layout.hooked(record):
                output = model.module(**model.prepare_inputs(inputs), **cache_kwargs)
        logits = output.logits.flatten(0, 1)

        rows_by_text = []
        item_of_token = torch.full((len(logits),), _NO_ITEM)
        # A text's path lists where its tokens are in the batch. Keep the steered part of it.
        for text, path, item_index in zip(texts, batch.paths, item_of_text, strict=True):
            rows = logits_row_of_token[path[text.answer_start - 1 :]]
            rows_by_text.append(rows)
            item_of_token[rows] = item_index
        return _ForwardPass(_score_items(items, logits, rows_by_text), head_outputs, item_of_token)

    @torch.no_grad()
    def _replay_of_prompts(
        self, texts: tuple[Tokens, ...], prompt_inputs: ModelInputs, shifts: Tensor
    ) -> Replay:
        """Return a `Replay`, which holds the prompts' keys and values, and can skip lower layers.

        It is kept for later calls, unless the prompts are shifted too, and so depend on the shift.
        """

        def fill_cache(cache: Any) -> None:
            self._model.fill_cache(prompt_inputs, cache)

        if not self._on_prompt:
            return self._replay_cache.get_or_compute(texts, fill_cache)
        every_token = torch.ones(1, 1, dtype=torch.bool)  # The mask broadcasts to any length.
        with self._model.steering_hooks(shifts, every_token):
            return Replay.from_prompts(fill_cache)


def _score_items(items: list[ScoredTexts], logits: Tensor, rows_by_text: list[Tensor]) -> Tensor:
    """Return (item,) from (token, vocabulary) logits, given the rows that belong to each text."""
    ordered_logits = logits.index_select(0, torch.cat(rows_by_text).to(logits.device))
    logits_by_text = iter(ordered_logits.split([len(rows) for rows in rows_by_text]))
    scores = []
    for item in items:
        log_probs = [next(logits_by_text).float().log_softmax(dim=-1) for _ in item.texts]
        scores.append(item.score(log_probs))
    return torch.stack(scores)
