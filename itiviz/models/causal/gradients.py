"""Scores of texts under a shift, and the gradient of each score. The weights stay frozen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from itiviz.models.causal.fast import packing
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.fast.replay import Replays
from itiviz.models.causal.model import CausalModel
from itiviz.models.device import training_budget

_STEERED_TOKENS = 320


class Scored(NamedTuple):
    """`score` makes one number of the texts' log-probabilities.

    Those of a text are (answer token + 1, vocabulary): the last row predicts what would follow.
    """

    texts: tuple[Tokens, ...]
    score: Callable[[Sequence[Tensor]], Tensor]


class Differentiable:
    """Shifts are (layer, head, head_dim) over `layers` alone. The model must be in plain layers.

    What no shift changes is kept for the next call with the same items, as memory allows.
    """

    def __init__(self, model: CausalModel, layers: range) -> None:
        self._model, self._layers = model, layers
        self._replays = Replays(training_budget(model.device))

    def scores(self, items: Sequence[Scored], shift: Tensor) -> Iterator[Tensor]:
        """(item,), one forward pass at a time."""
        for batch in self._batches(items):
            with torch.no_grad():
                scores, *_ = self._forward(batch, shift)
            yield scores.cpu()

    def gradients(self, items: Sequence[Scored], shift: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Scores, and their gradients as (item, layer, head, head_dim).

        No two items share a steered token, so one backward pass gives each its own gradient.
        """
        for batch in self._batches(items):
            with torch.enable_grad():
                scores, heads, owners = self._forward(batch, shift)
                by_token = torch.autograd.grad(scores.sum(), heads)
            owned = (owners == torch.arange(len(batch))[:, None]).float()
            rows = torch.stack([owned @ each.flatten(0, 1).float().cpu() for each in by_token], 1)
            yield scores.detach().cpu(), rows.view(len(batch), *shift.shape)

    def _batches(self, items: Sequence[Scored]) -> Iterator[list[Scored]]:
        batch: list[Scored] = []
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

    def _forward(self, items: list[Scored], shift: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        """The scores, each trained layer's heads, and the item of each token fed (or −1)."""
        model, heads = self._model, []
        texts = [text for item in items for text in item.texts]
        numbers = [number for number, item in enumerate(items) for _ in item.texts]
        shifts = torch.zeros(1, *model.layout.shape)
        shifts[0, self._layers.start : self._layers.stop] = shift

        def keep(layer: int, x: Tensor) -> None:
            if layer in self._layers:
                heads.append(x.requires_grad_(torch.is_grad_enabled()))

        with model.exclusive(), ExitStack() as stack:
            if model.shares_prefixes(max(len(text.ids) for text in texts)):
                batch = packing.prefix_tree(texts, model.module.dtype, numbers)
                prompts, inputs = packing.halves(batch)
                with torch.no_grad():
                    work = self._replays.of(tuple(texts), partial(model.read_prompts, prompts))
                stack.enter_context(work.skipping(model.layout.layers[: self._layers.start]))
                caching, place = model.caching(work.cache()), batch.steered[0].cumsum(0) - 1
                steered = torch.ones_like(inputs["input_ids"], dtype=torch.bool)
            else:
                batch = packing.padded(texts)
                inputs, steered, caching = batch.inputs, batch.steered, {"use_cache": False}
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
