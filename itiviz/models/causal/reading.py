"""Reading finished answers with the unsteered model: its heads' outputs, and how surprised it is.

A text comes as `Tokens`: its `ids`, and the index `answer_start` where its prompt ends.

1. Put several texts into one batch. Where the model allows it, that is a prefix tree: a single row
   in which the tokens that texts share appear once.
2. Take the start that all of their prompts share from the model's cache of recent prompts. So an
   answer that has just been generated costs only its own tokens.
3. Run the rest, and keep each head's output and the next-token distribution at the answers' tokens.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from itiviz.core.arrays import Floats
from itiviz.models.causal.fast import packing
from itiviz.models.causal.fast.packing import Batch, Tokens
from itiviz.models.causal.heads import HeadLayout, find_heads
from itiviz.models.causal.model import CausalModel
from itiviz.models.device import input_device


class TokenReadings(NamedTuple):
    """What the model makes of one answer.

    Attributes:
        prompt_heads: (layer, head, head_dim). The heads' outputs at the prompt's last token.
        heads: (token, layer, head, head_dim). Their outputs at each token of the answer.
        log_prob: (token,). The log-probability that the model gives to each token.
        top_log_prob: (token,). That of the token which it finds likeliest in the same place.
        entropy: (token,). The entropy of its prediction there, in nats.
    """

    prompt_heads: Floats
    heads: Floats
    log_prob: Floats
    top_log_prob: Floats
    entropy: Floats


def read_answers(model: CausalModel, texts: Sequence[Tokens]) -> Iterator[TokenReadings]:
    """Yield a reading of each text's answer. Every text must have a prompt."""
    for _, readings in model.run_in_batches(texts, partial(_read_batch, model)):
        yield from readings


def _read_batch(model: CausalModel, batch: Batch) -> list[TokenReadings]:
    inputs = batch.inputs
    cache = None
    cached_tokens = 0
    if batch.is_tree:
        prefix = packing.shared_prefix([text.ids[: text.answer_start] for text in batch.sequences])
        cache = model.prefill(prefix)
        cached_tokens = len(prefix)
        inputs = packing.after_prefix(batch, cached_tokens)

    # For each text, where its prompt's last token and its answer's tokens lie in the output, whose
    # (batch, position) axes are flattened.
    places = [
        [index - cached_tokens for index in path[text.answer_start - 1 :]]
        for text, path in zip(batch.sequences, batch.paths, strict=True)
    ]
    with model.inference(None, batch.steered):
        kwargs = {**model.prepare_inputs(inputs), **model.cache_kwargs(cache)}
        return _read_pass(model.module, model.layout, kwargs, batch.sequences, places)


def read_with(module: Any, text: Tokens) -> TokenReadings:
    """Read one text with a transformers model that the user has loaded, and leave that as it is."""
    kwargs = {"input_ids": torch.tensor([text.ids], device=input_device(module))}
    places = list(range(text.answer_start - 1, len(text.ids)))
    with torch.inference_mode():
        return _read_pass(module, find_heads(module), kwargs, [text], [places])[0]


def _read_pass(
    module: Any,
    layout: HeadLayout,
    kwargs: dict[str, Any],
    texts: Sequence[Tokens],
    places: Sequence[list[int]],
) -> list[TokenReadings]:
    """Run one forward pass with these keyword arguments, and read each text at its `places`."""
    all_places = [place for text_places in places for place in text_places]
    by_layer: list[Tensor] = []

    def keep_heads(_layer: int, head_outputs: Tensor) -> None:
        by_layer.append(head_outputs.flatten(0, 1)[all_places].cpu())

    with layout.hooked(keep_heads):
        logits = module(**kwargs).logits.flatten(0, 1)
    heads = torch.stack(by_layer, dim=1).unflatten(2, (layout.heads, layout.head_dim))

    readings = []
    heads_by_text = heads.split([len(text_places) for text_places in places])
    for text, text_places, text_heads in zip(texts, places, heads_by_text, strict=True):
        # Each token is predicted at the place before it, so the last place predicts none.
        log_probs = logits[text_places].float().log_softmax(dim=-1).cpu()[:-1]
        answer_ids = list(text.ids[text.answer_start :])
        head_outputs = text_heads.float().numpy()
        readings.append(
            TokenReadings(
                prompt_heads=head_outputs[0],
                heads=head_outputs[1:],
                log_prob=log_probs[list(range(len(answer_ids))), answer_ids].numpy(),
                top_log_prob=log_probs.amax(dim=-1).numpy(),
                entropy=torch.special.entr(log_probs.exp()).sum(dim=-1).numpy(),
            )
        )
    return readings
