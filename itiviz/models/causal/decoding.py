"""Generating several answers to one prompt together, each under its own shift."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor

from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Continuation, Decoding, PromptStyle, qa_answer


def generate(
    model: CausalModel,
    question: str,
    decoding: Decoding,
    interventions: Sequence[Intervention] = (),
) -> Generator[list[Continuation], None, None]:
    """Yield the answer so far under each intervention, or the plain one, after each token.

    The model's lock is held only within a step, so an abandoned generator blocks nobody.
    """
    yield from generate_from_ids(model, *_prompted(model, question, decoding), interventions)
    model.compiled.count_answer()


def sample_answers(
    model: CausalModel, question: str, decoding: Decoding, count: int
) -> Generator[list[Continuation], None, None]:
    """Plain answers, each with random draws of its own."""
    yield from generate_from_ids(model, *_prompted(model, question, decoding), apart=count)


def _prompted(
    model: CausalModel, question: str, decoding: Decoding
) -> tuple[Sequence[int], Decoding]:
    style = model.style(decoding.prompt)
    prompt = model.prompt_ids(question, style, system=decoding.system, earlier=decoding.earlier)
    model.check_length(prompt, decoding.max_tokens)
    return prompt, replace(decoding, prompt=style)


def generate_from_ids(
    model: CausalModel,
    prompt: Sequence[int],
    decoding: Decoding,
    interventions: Sequence[Intervention] = (),
    apart: int = 1,
) -> Generator[list[Continuation], None, None]:
    """`generate` for a prompt that is already tokens, or `varied` for that many `apart`."""
    style = decoding.prompt or "chat"
    rows = [Continuation()] * max(apart, len(interventions))
    shifts = model.shifts_on_device(interventions) if interventions else None
    rng = torch.Generator().manual_seed(decoding.seed)
    ids, compiled = torch.tensor([prompt[-1]] * len(rows)), None
    cache = read_prompt(model, tuple(prompt[:-1]), interventions, len(rows))
    fits = cache is not None and model.shares_prefixes(len(prompt) + decoding.max_tokens)
    if fits and shifts is not None:
        compiled = model.compiled.begin(cache, shifts, decoding.max_tokens)
    for _ in range(decoding.max_tokens):
        if compiled:
            logits = compiled.step(ids)
        else:
            logits, cache = model.step(ids[:, None], cache, shifts)
        ids = sample(logits, decoding.temperature, rng, apart)
        rows = [extended(model, *pair, style) for pair in zip(rows, ids.tolist(), strict=True)]
        yield rows
        if all(row.ended for row in rows):
            return


def read_prompt(
    model: CausalModel, prompt: tuple[int, ...], interventions: Sequence[Intervention], rows: int
) -> Any:
    """The rows' key-value cache. An unsteered prompt is read once, for every row and α."""
    if prompt and any(each.on_prompt and each.key for each in interventions):
        early = model.shifts_on_device([Intervention(e.shift * e.on_prompt) for e in interventions])
        return model.step(torch.tensor([prompt] * rows), None, early, len(prompt))[1]
    if (cache := model.prefill(prompt)) is not None and rows > 1:
        cache.reorder_cache(torch.zeros(rows, dtype=torch.long))  # Running states too.
    return cache


def sample(logits: Tensor, temperature: float, rng: torch.Generator, draws: int = 1) -> Tensor:
    """Gumbel-max. One draw is shared by all rows, so that they differ only through steering."""
    if temperature == 0:
        return logits.argmax(dim=-1)
    noise = torch.empty(draws, logits.shape[-1], dtype=torch.float32)
    gumbel = -noise.exponential_(generator=rng).log()
    return (logits + temperature * gumbel).argmax(dim=-1)


def extended(model: CausalModel, row: Continuation, token: int, style: PromptStyle) -> Continuation:
    if row.ended or token in model.stop_tokens:
        return replace(row, ended=True)
    ids = (*row.ids, token)
    # A character that spans tokens decodes as U+FFFD until its last byte arrives.
    text = model.tokenizer.decode(ids, skip_special_tokens=True).rstrip("\ufffd")
    text, ended = qa_answer(text) if style == "qa" else (text.strip(), False)
    # The text can also shrink, as when the start of a next question is cut off.
    edges = [0, *accumulate(map(len, row.pieces)), None]
    pieces = tuple(text[start:end] for start, end in pairwise(edges))
    return Continuation(ids, text, ended, pieces)
