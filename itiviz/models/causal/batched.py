"""Greedy answers to many prompts under one intervention."""

from collections.abc import Sequence
from functools import reduce

import torch

from itiviz.core.errors import is_out_of_memory
from itiviz.models.causal.decoding import extended, generate_from_ids, read_prompt
from itiviz.models.causal.fast.packing import TokenIds, common_prefix
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Continuation, Decoding


def answer_all(
    model: CausalModel,
    prompts: Sequence[TokenIds],
    decoding: Decoding,
    intervention: Intervention | None,
) -> list[Continuation]:
    """The same answers as one at a time, which is how it goes where padding would be wrong."""
    for prompt in prompts:
        model.check_length(prompt, decoding.max_tokens)
    shifts = [intervention] if intervention else []
    try:
        if model.shares_prefixes(max(map(len, prompts)) + decoding.max_tokens):
            return _together(model, prompts, decoding, shifts)
        return [
            list(generate_from_ids(model, prompt, decoding, shifts))[-1][0] for prompt in prompts
        ]
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        if not (half := len(prompts) // 2):
            raise model.out_of_memory(prompts[0]) from error
    parts = (prompts[:half], prompts[half:])
    return [answer for part in parts for answer in answer_all(model, part, decoding, intervention)]


def _together(
    model: CausalModel,
    prompts: Sequence[TokenIds],
    decoding: Decoding,
    shifts: Sequence[Intervention],
) -> list[Continuation]:
    """The common prefix is read once, padding follows it, and a row leaves when it ends."""
    prefix = reduce(lambda a, b: a[: common_prefix(a, b)], (prompt[:-1] for prompt in prompts))
    cache, width, on_prompt = None, max(map(len, prompts)), any(s.on_prompt for s in shifts)
    if prefix:
        cache = read_prompt(model, prefix, shifts, 1)
        cache.batch_repeat_interleave(len(prompts))
    ids = torch.tensor([p[-1:] * (width - len(p)) + p[len(prefix) :] for p in prompts])
    mask = torch.ones(len(prompts), width, dtype=torch.long)
    for row, prompt in zip(mask, prompts, strict=True):
        row[len(prefix) : len(prefix) + width - len(prompt)] = 0
    on_device = model.shifts_on_device(shifts) if shifts else None
    answers, live = [Continuation()] * len(prompts), list(range(len(prompts)))
    for _ in range(decoding.max_tokens):
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        steered = ids.shape[1] if on_prompt else 1
        logits, cache = model.step(
            ids, cache, on_device, steered, attention_mask=mask, position_ids=positions
        )
        tokens = logits.argmax(dim=-1)
        for i, token in zip(live, tokens.tolist(), strict=True):
            answers[i] = extended(model, answers[i], token, decoding.prompt or "chat")
        going = [row for row, i in enumerate(live) if not answers[i].ended]
        if not going:
            break
        if len(going) < len(live):
            cache.batch_select_indices(torch.tensor(going))
        live, ids = [live[row] for row in going], tokens[going, None]
        mask = torch.nn.functional.pad(mask[going], (0, 1), value=1)
    return answers
