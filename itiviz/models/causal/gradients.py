"""Scores of texts under a shift, and the gradient of each score. The weights stay frozen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from itiviz.models.causal.fast import packing
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.fast.replay import PlainWork, Replays
from itiviz.models.causal.model import CausalModel
from itiviz.models.device import training_budget

_STEERED_TOKENS = 320


class ScoredTexts(NamedTuple):
    """`score` makes one number of the texts' log-probabilities.

    Those of a text are (answer token + 1, vocabulary): the last row predicts what would follow.
    """

    texts: tuple[Tokens, ...]
    score: Callable[[Sequence[Tensor]], Tensor]


class _Backward(NamedTuple):
    """`heads` and their gradients `by_token` have a tensor a layer, which `by_item` sums."""

    scores: Tensor
    by_item: Callable[[Sequence[Tensor]], Tensor]
    heads: Sequence[Tensor]
    by_token: Sequence[Tensor]


class DifferentiableScorer:
    """Shifts are (layer, head, head_dim) over `layers` alone. Gradients need plain layers.

    What no shift changes is kept for the next call with the same items, as memory allows.
    With `on_prompt` the prompt is shifted too. Scores are then exact, but gradients leave out what
    passes through the prompt, as items could then no longer share one.
    """

    def __init__(self, model: CausalModel, layers: range, on_prompt: bool = False) -> None:
        self._model, self._layers, self._on_prompt = model, layers, on_prompt
        self._replays = Replays(training_budget(model.device))

    def scores(
        self, items: Sequence[ScoredTexts], shift: Tensor, removed: tuple[int, int] | None = None
    ) -> Iterator[Tensor]:
        """(item,), one forward pass at a time. A `removed` head gives zero on steered tokens."""
        touched = [self._layers[n] for n in shift.flatten(1).any(dim=1).nonzero()[:, 0]]
        lowest = min([*touched, *(removed or ())[:1]], default=self._layers.start)
        for batch in self._batches(items):
            with torch.no_grad():
                scores, *_ = self._forward(batch, shift, lowest, removed)
            yield scores.cpu()

    def gradients(
        self, items: Sequence[ScoredTexts], shift: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Scores, and their gradients as (item, layer, head, head_dim)."""
        for scores, by_item, _, by_token in self._backward(items, shift):
            yield scores, by_item(by_token)

    def attributions(self, items: Sequence[ScoredTexts]) -> Iterator[tuple[Tensor, Tensor]]:
        """Gradients at no shift, and each head's removal to first order, as (item, layer, head)."""
        zero = torch.zeros(len(self._layers), *self._model.layout.shape[1:], dtype=torch.float32)
        for _, by_item, heads, by_token in self._backward(items, zero):
            lost = [x.detach() * gradient for x, gradient in zip(heads, by_token, strict=True)]
            yield by_item(by_token), -by_item(lost).sum(dim=-1)

    def _backward(self, items: Sequence[ScoredTexts], shift: Tensor) -> Iterator[_Backward]:
        """No two items share a steered token, so one backward pass gives each its own gradient."""

        def by_item(owned: Tensor, layers: Sequence[Tensor]) -> Tensor:
            sums = torch.stack([owned @ each.flatten(0, 1).float().cpu() for each in layers], 1)
            return sums.view(len(owned), *shift.shape)

        for batch in self._batches(items):
            with torch.enable_grad():
                scores, heads, owners = self._forward(batch, shift, self._layers.start)
                by_token = torch.autograd.grad(scores.sum(), heads, materialize_grads=True)
            owned = (owners == torch.arange(len(batch))[:, None]).float()
            yield _Backward(scores.detach().cpu(), partial(by_item, owned), heads, by_token)

    def _batches(self, items: Sequence[ScoredTexts]) -> Iterator[list[ScoredTexts]]:
        batch: list[ScoredTexts] = []
        tokens = steered = 0
        for item in items:
            size = sum(len(text.ids) for text in item.texts)
            answers = size - sum(text.answer_start - 1 for text in item.texts)
            tokens, steered = tokens + size, steered + answers
            if batch and (tokens > 2 * self._model.budget or steered > _STEERED_TOKENS):
                yield batch
                batch, tokens, steered = [], size, answers
            batch.append(item)
        if batch:
            yield batch

    @torch.no_grad()
    def _prompts_read(
        self, texts: tuple[Tokens, ...], prompts: dict[str, Tensor], shifts: Tensor
    ) -> PlainWork:
        read = partial(self._model.read_prompts, prompts)
        if not self._on_prompt:
            return self._replays.of(texts, read)
        with self._model.shifting(shifts.flatten(2), torch.ones(1, 1, dtype=torch.bool)):
            return PlainWork.of(read)

    def _forward(
        self,
        items: list[ScoredTexts],
        shift: Tensor,
        lowest: int,
        removed: tuple[int, int] | None = None,
    ) -> tuple[Tensor, list[Tensor], Tensor]:
        """The scores, each trained layer's heads, and the item of each token fed (or −1)."""
        model, heads = self._model, list[Tensor]()
        texts = [text for item in items for text in item.texts]
        numbers = [number for number, item in enumerate(items) for _ in item.texts]
        shifts = torch.zeros(1, *model.layout.shape, dtype=torch.float32)
        shifts[0, self._layers.start : self._layers.stop] = shift

        def keep(layer: int, x: Tensor) -> None:
            if removed and removed[0] == layer:
                x.unflatten(2, (model.layout.heads, -1))[steered.to(x.device), removed[1]] = 0
            if layer in self._layers:
                heads.append(x.requires_grad_(torch.is_grad_enabled()))

        with model.exclusive(), ExitStack() as stack:
            if model.shares_prefixes(max(len(text.ids) for text in texts)):
                batch = packing.prefix_tree(texts, model.module.dtype, numbers)
                prompts, inputs = packing.halves(batch)
                work = self._prompts_read(tuple(texts), prompts, shifts)
                stack.enter_context(work.skipping(model.layout.layers[:lowest]))
                caching, place = model.caching(work.cache()), batch.steered[0].cumsum(0) - 1
                steered = torch.ones_like(inputs["input_ids"], dtype=torch.bool)
            else:
                batch = packing.padded(texts)
                inputs, steered, caching = batch.inputs, batch.steered, {"use_cache": False}
                steered = steered | self._on_prompt
                place = torch.arange(steered.numel())
            with model.shifting(shifts.flatten(2), steered), model.layout.hooked(keep):
                logits = model.module(**model.placed(inputs), **caching).logits.flatten(0, 1)
        paths = [place[p[t.answer_start - 1 :]] for t, p in zip(texts, batch.paths, strict=True)]
        owners = torch.full((len(logits),), -1)
        for number, path in zip(numbers, paths, strict=True):
            owners[path] = number
        in_order = logits.index_select(0, torch.cat(paths).to(logits.device))
        each = (x.float().log_softmax(dim=-1) for x in in_order.split([len(p) for p in paths]))
        scores = [item.score([next(each) for _ in item.texts]) for item in items]
        return torch.stack(scores), heads, owners
