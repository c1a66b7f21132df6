"""Generating several answers to one prompt together, each under its own shift."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from itiviz.core.arrays import Floats
from itiviz.models.causal import CausalModel
from itiviz.models.formats import Continuation, Decoding, PromptStyle, qa_answer


def generate(
    model: CausalModel, question: str, decoding: Decoding, shifts: Floats | None = None
) -> Generator[list[Continuation], None, None]:
    """Yield every row's answer so far after each token. `shifts` is (row, layer, head, head_dim).

    The model's lock is held only within a step, so an abandoned generator blocks nobody.
    """
    style = decoding.prompt or ("chat" if model.tokenizer.chat_template else "qa")
    prompt = model.prompt_ids(question, style)
    model.check_room(prompt, decoding.max_tokens)
    yield from continued(model, prompt, replace(decoding, prompt=style), shifts)


def continued(
    model: CausalModel, prompt: Sequence[int], decoding: Decoding, shifts: Floats | None = None
) -> Generator[list[Continuation], None, None]:
    """`generate` for a prompt that is already tokens."""
    style = decoding.prompt or "chat"
    rows = [Continuation()] * (1 if shifts is None else len(shifts))
    on_device = None if shifts is None else model.on_device(shifts)
    rng = torch.Generator().manual_seed(decoding.seed)
    ids, cache = torch.tensor([prompt] * len(rows)), None
    for _ in range(decoding.max_tokens):
        logits, cache = model.step(ids, cache, on_device)
        tokens = sample(logits, decoding.temperature, rng)
        rows = [
            extended(model, row, token, style)
            for row, token in zip(rows, tokens.tolist(), strict=True)
        ]
        yield rows
        if all(row.ended for row in rows):
            return
        ids = tokens[:, None]


def sample(logits: Tensor, temperature: float, rng: torch.Generator) -> Tensor:
    """Gumbel-max with one draw shared by all rows, so that they differ only through steering."""
    if temperature == 0:
        return logits.argmax(dim=-1)
    gumbel = -torch.empty(logits.shape[-1]).exponential_(generator=rng).log()
    return (logits + temperature * gumbel).argmax(dim=-1)


def extended(model: CausalModel, row: Continuation, token: int, style: PromptStyle) -> Continuation:
    if row.ended or token in model.stop_tokens:
        return Continuation(row.ids, row.text, ended=True)
    ids = (*row.ids, token)
    # A character that spans tokens decodes as U+FFFD until its last byte arrives.
    text = model.tokenizer.decode(ids, skip_special_tokens=True).rstrip("\ufffd")
    if style == "qa":
        return Continuation(ids, *qa_answer(text))
    return Continuation(ids, text.strip())
