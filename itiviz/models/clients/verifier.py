"""The verifier's network: an entailment model with a LoRA adapter and three more outputs.

It reads some evidence together with a text, which is a user's whole message or one statement. One
forward pass gives:

1. The stance: whether what the text takes for granted is supported, contradicted or not covered.
   This is the entailment model's own classifier.
2. For each token of the text, whether it is among the false words.
3. For each unit of the evidence (a sentence, list item or table cell), whether it decides the
   stance, and whether it answers what the text asks.

The last two come from one linear layer, the *token head*, on the hidden states of a few layers. A
unit's logit is the mean of its tokens'. Training, in tools/verifier, uses this module too.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from itiviz.models.clients.messages import Premise, Span, Stance, Verification

MAX_TOKENS = 512
TOKEN_HEAD_FILE = "adapter_token_head.safetensors"
# The hidden states that the token head reads, counted from the top. An entailment model's top
# layers are much alike for all tokens, so lower ones are read too.
_READ_LAYERS = (-9, -5, -1)
_FALSE_WORD, _DECIDES, _ANSWERS = range(3)  # The token head's outputs.


class Logits(NamedTuple):
    """The network's outputs for one text.

    Attributes:
        stance: One for each of the entailment model's labels.
        false_tokens: One for each token of the text.
        token_spans: Where those tokens are in the text.
        decides: One for each unit of the evidence. A unit that was cut off gets a very low one.
        answers: Likewise.
        token_count: How many tokens were read.
    """

    stance: Tensor
    false_tokens: Tensor
    token_spans: list[Span]
    decides: Tensor
    answers: Tensor
    token_count: int


def new_token_head(hidden_size: int) -> nn.Linear:
    return nn.Linear(len(_READ_LAYERS) * hidden_size, 3)


def forward(
    module: Any, token_head: nn.Linear, tokenizer: Any, pairs: Sequence[tuple[Premise, str]]
) -> list[Logits]:
    """Read each (evidence, text) pair, as one batch."""
    inputs = tokenizer(
        [premise.text for premise, _ in pairs],
        [text for _, text in pairs],
        padding=True,
        truncation=True,
        max_length=MAX_TOKENS,
        return_offsets_mapping=True,
        return_tensors="pt",
    )
    offsets = inputs.pop("offset_mapping").tolist()
    output = module(**inputs.to(module.device), output_hidden_states=True)
    hidden = torch.cat([output.hidden_states[layer] for layer in _READ_LAYERS], dim=-1)
    token_logits = token_head(hidden.float()).float().cpu()

    all_logits = []
    for row, (premise, _) in enumerate(pairs):
        # A token's side is 0 in the evidence, 1 in the text, and None if it is a control token.
        sides = inputs.sequence_ids(row)
        in_evidence = [index for index, side in enumerate(sides) if side == 0]
        in_text = [index for index, side in enumerate(sides) if side == 1]
        evidence_spans = [offsets[row][index] for index in in_evidence]
        unit_logits = _mean_by_unit(token_logits[row, in_evidence], evidence_spans, premise.units)
        all_logits.append(
            Logits(
                stance=output.logits[row].float().cpu(),
                false_tokens=token_logits[row, in_text, _FALSE_WORD],
                token_spans=[tuple(offsets[row][index]) for index in in_text],
                decides=unit_logits[:, _DECIDES],
                answers=unit_logits[:, _ANSWERS],
                token_count=len(in_evidence) + len(in_text),
            )
        )
    return all_logits


def _mean_by_unit(logits: Tensor, tokens: Sequence[Span], units: Sequence[Span]) -> Tensor:
    """Average (token, output) logits into (unit, output) ones."""
    is_in_unit = torch.tensor([[overlap(token, unit) for token in tokens] for unit in units])
    counts = is_in_unit.sum(dim=1, keepdim=True)
    means = is_in_unit.float() @ logits / counts.clamp(min=1)
    return means.masked_fill(counts == 0, -20)


def overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def to_verification(logits: Logits, stance: Stance) -> Verification:
    return Verification(
        stance=stance,
        false_words=_likeliest_run(logits.false_tokens.sigmoid().tolist(), logits.token_spans),
        decides=tuple(logits.decides.sigmoid().tolist()),
        answers=tuple(logits.answers.sigmoid().tolist()),
    )


def _likeliest_run(probabilities: Sequence[float], spans: Sequence[Span]) -> Span:
    """Return the likeliest token's span, with its neighbours that are at least half as likely."""
    if not probabilities:
        return 0, 0
    highest = max(probabilities)
    first = last = probabilities.index(highest)
    while first > 0 and probabilities[first - 1] >= highest / 2:
        first -= 1
    while last + 1 < len(spans) and probabilities[last + 1] >= highest / 2:
        last += 1
    return spans[first][0], spans[last][1]
