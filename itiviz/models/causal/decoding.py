"""Generating several answers to one prompt together, each under its own steering.

This takes the place of transformers' `generate`. Each answer is a row of one batch, and may have an
`Intervention`. That steers the model with a "shift": a vector that is added to the attention heads'
outputs, from the prompt's last token on, or at every token if `on_prompt` is set.

1. Run the model on the prompt, without its last token, and give every row that key-value cache.
2. Feed each row's latest token under that row's shift, and choose the next token.
3. Yield the answers so far, and repeat step 2 until all have ended or the token limit is met.

`Decoding` holds the options. Its `prompt` is the style of prompt: "chat" for the model's chat
template, or "qa" for plain "Question: … Answer:" text. A `Continuation` is one answer so far.

The model's lock is held only within a step, so a generator that is abandoned blocks nobody.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from itiviz.models.causal.fast.packing import TokenIds
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Continuation, Decoding, PromptStyle, qa_answer

AnswerStream = Generator[list[Continuation], None, None]
"""After each token, it yields every row's answer so far."""


class FirstToken(NamedTuple):
    """A token that an answer must open with, or if `is_required` is false, must not."""

    token: int
    is_required: bool


FirstTokens = Sequence[FirstToken | None]
"""A rule for each row of a batch, or None for a row without one. It may also be empty."""


class Decoder(Protocol):
    """A batch of texts that a model continues, with their key-value cache and their shifts."""

    def step(self, token_ids: Tensor) -> Tensor:
        """Feed one token to each row, and return the next token's logits as (row, vocabulary)."""

    def select(self, rows: Sequence[int]) -> None:
        """Go on with these rows. One that is named twice becomes two."""


class _TorchDecoder:
    """The `Decoder` for any model on any device."""

    def __init__(self, model: CausalModel, cache: Any, shifts: Tensor | None) -> None:
        self._model = model
        self._cache = cache
        self._shifts = shifts

    def step(self, token_ids: Tensor) -> Tensor:
        logits, self._cache = self._model.step(token_ids[:, None], self._cache, self._shifts)
        return logits

    def select(self, rows: Sequence[int]) -> None:
        self._cache.reorder_cache(torch.tensor(rows))
        if self._shifts is not None:
            self._shifts = self._shifts[list(rows)]


def generate(
    model: CausalModel,
    question: str,
    decoding: Decoding,
    interventions: Sequence[Intervention] = (),
    first_tokens: FirstTokens = (),
) -> AnswerStream:
    """Answer the question once under each intervention. With none, give one unsteered answer."""
    prompt, decoding = encode_question(model, question, decoding)
    yield from generate_from_ids(model, prompt, decoding, interventions, first_tokens)
    model.compiled.count_answer()  # A model that is in steady use gets a faster, compiled copy.


def sample_answers(
    model: CausalModel, question: str, decoding: Decoding, count: int
) -> AnswerStream:
    """Give `count` unsteered answers, each with random draws of its own."""
    prompt, decoding = encode_question(model, question, decoding)
    yield from generate_from_ids(model, prompt, decoding, num_samples=count)


def encode_question(
    model: CausalModel, question: str, decoding: Decoding
) -> tuple[TokenIds, Decoding]:
    """Return the prompt's tokens, and `decoding` with the prompt style that was used filled in."""
    style = model.style(decoding.prompt)
    prompt = model.prompt_ids(question, style, system=decoding.system, earlier=decoding.earlier)
    model.check_length(prompt, decoding.max_tokens)
    return prompt, replace(decoding, prompt=style)


def generate_from_ids(
    model: CausalModel,
    prompt: Sequence[int],
    decoding: Decoding,
    interventions: Sequence[Intervention] = (),
    first_tokens: FirstTokens = (),
    num_samples: int = 1,
) -> AnswerStream:
    """Continue a tokenized prompt under each intervention, or else `num_samples` times."""
    style = decoding.prompt or "chat"
    num_rows = max(num_samples, len(interventions))
    rng = torch.Generator().manual_seed(decoding.seed)
    decoder = start_decoder(model, prompt, interventions, num_rows, decoding.max_tokens)
    token_ids = torch.full((num_rows,), prompt[-1])

    answers = [Continuation() for _ in range(num_rows)]
    for step in range(decoding.max_tokens):
        logits = decoder.step(token_ids)
        if step == 0:
            logits = constrain(logits, first_tokens)
        token_ids = sample(logits, decoding.temperature, rng, num_samples)
        answers = [
            append_token(model, answer, token, style)
            for answer, token in zip(answers, token_ids.tolist(), strict=True)
        ]
        yield answers
        if all(answer.ended for answer in answers):
            return


def start_decoder(
    model: CausalModel,
    prompt: Sequence[int],
    interventions: Sequence[Intervention],
    num_rows: int,
    max_tokens: int,
    *,
    looks_ahead: bool = False,
) -> Decoder:
    """Read the prompt without its last token, which is left for the first step.

    Steering starts on that token. `looks_ahead` lets the compiled decoder feed guessed tokens
    early, which pays off on answers that repeat themselves.
    """
    shifts = model.shifts_on_device(interventions) if interventions else None
    shares_prompt = not any(_steers_prompt(intervention) for intervention in interventions)
    cache = prefill_rows(model, tuple(prompt[:-1]), interventions, 1 if shares_prompt else num_rows)

    # The compiled decoder is a faster `model.step` for some CPUs. It has no sliding attention
    # window, so the text must fit within the model's, which `shares_prefixes` checks.
    fits_window = model.shares_prefixes(len(prompt) + max_tokens)
    if cache is not None and shifts is not None and fits_window:
        compiled = model.compiled.decoder(cache, shifts, max_tokens, looks_ahead=looks_ahead)
        if compiled:
            return compiled
    if shares_prompt:
        _copy_first_row(cache, num_rows)
    return _TorchDecoder(model, cache, shifts)


def prefill_rows(
    model: CausalModel, prompt: TokenIds, interventions: Sequence[Intervention], num_rows: int
) -> Any:
    """Return the prompt's key-value cache with `num_rows` rows, or None for an empty prompt.

    Unless an intervention steers the prompt too, the prompt is run once and copied to every row.
    """
    if prompt and any(_steers_prompt(intervention) for intervention in interventions):
        prompt_interventions = []
        for intervention in interventions:
            if intervention.on_prompt:
                prompt_interventions.append(intervention)
            else:
                prompt_interventions.append(Intervention(np.zeros_like(intervention.shift)))
        shifts = model.shifts_on_device(prompt_interventions)
        input_ids = torch.tensor(prompt).repeat(num_rows, 1)
        _, cache = model.step(input_ids, None, shifts, num_steered=len(prompt))
        return cache

    cache = model.prefill(prompt)
    _copy_first_row(cache, num_rows)
    return cache


def _copy_first_row(cache: Any, num_rows: int) -> None:
    if cache is not None and num_rows > 1:
        # `reorder_cache` also copies a recurrent layer's state.
        cache.reorder_cache(torch.zeros(num_rows, dtype=torch.long))


def _steers_prompt(intervention: Intervention) -> bool:
    return intervention.on_prompt and bool(intervention.shift.any())


def constrain(logits: Tensor, first_tokens: FirstTokens) -> Tensor:
    """Return (row, vocabulary) logits in which each token that its row's rule excludes is −∞."""
    is_excluded = torch.zeros(logits.shape, dtype=torch.bool)
    for row, rule in enumerate(first_tokens):
        if rule:
            is_excluded[row] = rule.is_required
            is_excluded[row, rule.token] = not rule.is_required
    return logits.masked_fill(is_excluded.to(logits.device), -torch.inf)


def sample(logits: Tensor, temperature: float, rng: torch.Generator, draws: int = 1) -> Tensor:
    """Choose each row's next token from (row, vocabulary) logits, by the Gumbel-max trick.

    The trick is that the argmax of logits plus Gumbel noise is a sample from their softmax.

    `draws` is the number of independent noise vectors. If it is 1, all rows share the same noise,
    so that they differ only through steering. Otherwise it is the number of rows.
    """
    if temperature == 0:
        return logits.argmax(dim=-1)
    noise = torch.empty(draws, logits.shape[-1], dtype=torch.float32)
    gumbel = -noise.exponential_(generator=rng).log()  # −log of Exponential(1) is Gumbel.
    return (logits + temperature * gumbel).argmax(dim=-1)


def append_token(
    model: CausalModel, answer: Continuation, token: int, style: PromptStyle
) -> Continuation:
    """Return the answer with one more token, or marked as ended if the token is a stop token."""
    if answer.ended or token in model.stop_tokens:
        return replace(answer, ended=True)
    ids = (*answer.ids, token)
    # A character that spans tokens decodes as U+FFFD until its last byte arrives.
    text = model.tokenizer.decode(ids, skip_special_tokens=True).rstrip("\ufffd")
    if style == "qa":
        text, ended = qa_answer(text)  # It ends where the model starts a new line or question.
    else:
        text = text.strip()
        ended = False
    # `pieces` divides the text among the tokens. Earlier tokens keep the lengths of their pieces,
    # and the new one gets the rest. All are cut anew, because the text can also shrink, as when the
    # start of a next question is removed.
    boundaries = [0, *accumulate(map(len, answer.pieces)), None]
    pieces = tuple(text[start:end] for start, end in pairwise(boundaries))
    return Continuation(ids, text, ended, pieces)
