"""Greedy answers to many prompts in one batch, all under the same steering.

It gives the same answers as generating for one prompt at a time, which is what `decoding.py` does.
An `Intervention` holds the "shift" that steers: a vector added to the attention heads' outputs,
from the prompt's last token on, or at every token if `on_prompt` is set. `Decoding` holds the
options, such as the token limit, and a `Continuation` is one answer.

1. The tokens that all the prompts start with, such as few-shot examples, are run once.
2. Each prompt's remainder gets a row. Padding goes between the two parts, so that every row ends on
   its own last token, and the attention mask hides it.
3. Each step appends the likeliest token to every row. A row leaves the batch when its answer ends.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from itiviz.core.errors import is_out_of_memory
from itiviz.models.causal.decoding import (
    FirstToken,
    FirstTokens,
    append_token,
    constrain,
    generate_from_ids,
    prefill_rows,
)
from itiviz.models.causal.fast.packing import TokenIds, shared_prefix
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Continuation, Decoding


def answer_all(
    model: CausalModel,
    prompts: Sequence[TokenIds],
    decoding: Decoding,
    intervention: Intervention | None,
    first_tokens: FirstTokens = (),
) -> list[Continuation]:
    """Return the answer to each prompt. If memory runs out, they are tried in two halves.

    `first_tokens` may say for each prompt how its answer must or must not open.

    The padding needs a custom attention mask and custom positions. If the model cannot take those
    at this length, as `model.shares_prefixes` tells, it answers one prompt at a time.
    """
    for prompt in prompts:
        model.check_length(prompt, decoding.max_tokens)
    interventions = [intervention] if intervention else []
    first_tokens = first_tokens or [None] * len(prompts)
    longest = max(len(prompt) for prompt in prompts)
    try:
        if model.shares_prefixes(longest + decoding.max_tokens):
            return _answer_together(model, prompts, decoding, interventions, first_tokens)
        return [
            _answer_alone(model, prompt, decoding, interventions, first_token)
            for prompt, first_token in zip(prompts, first_tokens, strict=True)
        ]
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        if len(prompts) == 1:
            raise model.out_of_memory(prompts[0]) from error
    # This is outside the `except` block, whose traceback would keep the failed batch in memory.
    middle = len(prompts) // 2
    answers = []
    for half in (slice(None, middle), slice(middle, None)):
        answers += answer_all(model, prompts[half], decoding, intervention, first_tokens[half])
    return answers


def _answer_alone(
    model: CausalModel,
    prompt: TokenIds,
    decoding: Decoding,
    interventions: Sequence[Intervention],
    first_token: FirstToken | None,
) -> Continuation:
    # After each token, the generator yields a list of answers so far. Here it has only one.
    *_, final_answers = generate_from_ids(model, prompt, decoding, interventions, [first_token])
    return final_answers[0]


def _answer_together(
    model: CausalModel,
    prompts: Sequence[TokenIds],
    decoding: Decoding,
    interventions: Sequence[Intervention],
    first_tokens: FirstTokens,
) -> list[Continuation]:
    """Follow the module's three steps. `interventions` has one item, or none."""
    style = decoding.prompt or "chat"  # The prompt's format, which decides where an answer ends.
    shifts = model.shifts_on_device(interventions) if interventions else None
    steers_prompt = any(intervention.on_prompt for intervention in interventions)

    prefix = shared_prefix(prompts)
    cache = None
    if prefix:
        # Compute the prefix's key-value cache once, and copy it to every row.
        cache = prefill_rows(model, prefix, interventions, num_rows=1)
        cache.batch_repeat_interleave(len(prompts))
    batch = PaddedBatch(prompts, len(prefix))
    answers = [Continuation()] * len(prompts)
    for step in range(decoding.max_tokens):
        # How many of the last positions get the shift.
        num_steered = batch.input_ids.shape[1] if steers_prompt else 1
        logits, cache = model.step(batch.input_ids, cache, shifts, num_steered, **batch.padding)
        if step == 0:
            logits = constrain(logits, first_tokens)
        next_tokens = logits.argmax(dim=-1)
        for index, token in zip(batch.prompt_of_row, next_tokens.tolist(), strict=True):
            answers[index] = append_token(model, answers[index], token, style)
        has_ended = [answers[index].ended for index in batch.prompt_of_row]
        if all(has_ended):
            break
        batch.advance(next_tokens, has_ended, cache)
    return answers


class PaddedBatch:
    """The inputs of each step, for prompts that are continued together.

    Attributes:
        input_ids: The tokens to feed next. At first they are those after the cached prefix.
        prompt_of_row: The index of each remaining row's prompt.
    """

    def __init__(self, prompts: Sequence[TokenIds], prefix_length: int = 0) -> None:
        self.input_ids, self._attention_mask = _pad_after_prefix(prompts, prefix_length)
        self.prompt_of_row = list(range(len(prompts)))

    @property
    def padding(self) -> dict[str, Tensor]:
        """The forward pass's arguments that hide the padding."""
        # A token's position is the number of real tokens before it. Padding does not count.
        position_ids = (self._attention_mask.cumsum(dim=1) - 1).clamp(min=0)
        num_new = self.input_ids.shape[1]
        return {"attention_mask": self._attention_mask, "position_ids": position_ids[:, -num_new:]}

    def advance(self, next_tokens: Tensor, has_ended: Sequence[bool], cache: Any) -> None:
        """Take each row's next token. The rows that have ended leave the batch and the cache."""
        open_rows = [row for row, ended in enumerate(has_ended) if not ended]
        if any(has_ended):
            cache.batch_select_indices(torch.tensor(open_rows))
        self.prompt_of_row = [self.prompt_of_row[row] for row in open_rows]
        self.input_ids = next_tokens[open_rows, None]
        # Add a column of ones, for the tokens that were just chosen.
        self._attention_mask = pad(self._attention_mask[open_rows], (0, 1), value=1)


def _pad_after_prefix(prompts: Sequence[TokenIds], prefix_length: int) -> tuple[Tensor, Tensor]:
    """Return the `input_ids` that follow the prefix, and an `attention_mask` that covers it too."""
    width = max(len(prompt) for prompt in prompts)
    attention_mask = torch.ones(len(prompts), width, dtype=torch.long)
    rows = []
    for row, prompt in enumerate(prompts):
        num_padding = width - len(prompt)
        padding = prompt[-1:] * num_padding  # Any token would do, as it is masked.
        rows.append(padding + prompt[prefix_length:])
        attention_mask[row, prefix_length : prefix_length + num_padding] = 0
    return torch.tensor(rows), attention_mask
