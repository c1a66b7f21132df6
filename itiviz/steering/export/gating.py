"""Applying a premise gate to the `generate` of a transformers model that the user loaded.

A *premise gate* reads the unsteered model's attention heads at a prompt's last token. If it finds
that the question assumes something false, the answer must open with "Actually", and otherwise it
must not. Here that rule becomes a logits processor. Reading costs one more pass over each prompt.
"""

from typing import Any

from torch import Tensor
from transformers import LogitsProcessor, LogitsProcessorList

from itiviz.confidence.answering import first_token
from itiviz.confidence.gate import PremiseGate
from itiviz.models.causal.decoding import FirstToken, constrain
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.reading import read_with


class _FirstTokenRules(LogitsProcessor):
    """Constrains the first token after prompts of this padded length, with a rule for each."""

    def __init__(self, rules: list[FirstToken | None], prompt_length: int) -> None:
        self._rules = rules
        self._prompt_length = prompt_length

    def __call__(self, input_ids: Tensor, scores: Any) -> Any:
        if input_ids.shape[1] != self._prompt_length:
            return scores
        # For beams or several samples, `generate` repeats each prompt's row.
        copies = len(scores) // len(self._rules)
        return constrain(scores, [rule for rule in self._rules for _ in range(copies)])


def with_gate(
    model: Any, gate: PremiseGate, arguments: tuple[Any, ...], options: dict[str, Any]
) -> dict[str, Any]:
    """Return the keyword `options` of a `generate` call, with the gate among its processors."""
    input_ids = arguments[0] if arguments else options.get("input_ids", options.get("inputs"))
    if input_ids is None:  # The prompt was given as embeddings.
        return options
    attention_mask = options.get("attention_mask")
    rules = []
    for row, ids in enumerate(input_ids):
        unpadded = ids if attention_mask is None else ids[attention_mask[row].bool()]
        prompt = tuple(unpadded.tolist())
        p_flawed = None
        if gate.applies_to(prompt):
            reading = read_with(model, Tokens(prompt, answer_start=len(prompt)))
            p_flawed = gate.p_flawed(reading.prompt_heads)
        rules.append(first_token(gate, p_flawed))
    own_processors = options.get("logits_processor") or []
    processors = [*own_processors, _FirstTokenRules(rules, prompt_length=input_ids.shape[1])]
    return {**options, "logits_processor": LogitsProcessorList(processors)}
