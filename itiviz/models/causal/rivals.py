"""Answering one question under many steerings, and how likely each finds the others' answers.

An `Intervention` steers the model by adding a vector, its "shift", to the attention heads' outputs.
Each intervention gets the answer that `decoding.generate` would give it. Beside that, it learns the
probability of its rivals' beginnings, all in one batch:

1. Each intervention has a row for its own answer. The row leaves the batch when the answer ends.
2. A row's logits give the probability of every token with which any answer goes on from the row's
   text. So while the answers agree, or where they part, their probabilities cost nothing.
3. Where a rival's answer parts from its own, the row splits, and the copy follows the rival. It
   stops once the caller has seen enough of that answer, or its probability is negligible.
"""

from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from itiviz.models.causal.decoding import (
    FirstTokens,
    append_token,
    constrain,
    encode_question,
    sample,
    start_decoder,
)
from itiviz.models.causal.fast.packing import TokenIds
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Continuation, Decoding

NEGLIGIBLE = 0.01
"""A rival is followed no further below this probability. Its longer beginnings count as 0."""

ToFollow = Callable[[Sequence[Continuation]], Collection[TokenIds]]
"""Gets the answers so far, and returns the tokens of those whose next token still matters."""


class _Row(NamedTuple):
    """The beginning of an answer, under the intervention with this index."""

    intervention: int
    ids: TokenIds


@dataclass
class Rivals:
    """Each intervention's answer so far, and the probabilities that have been found."""

    answers: list[Continuation]
    _probabilities: dict[_Row, float]

    def probabilities_of(self, beginning: TokenIds) -> list[float]:
        """Return, for each intervention, the probability that an answer begins with these tokens.

        It is the model's own probability, whatever the temperature at which answers are drawn.
        """
        rows = [_Row(index, beginning) for index in range(len(self.answers))]
        return [self._probabilities.get(row, 0.0) for row in rows]

    def is_own(self, row: _Row) -> bool:
        """Return whether the row holds its intervention's own, unfinished answer."""
        answer = self.answers[row.intervention]
        return row.ids == answer.ids and not answer.ended

    def branch(
        self, rows: Sequence[_Row], logits: Tensor, followed: Collection[TokenIds]
    ) -> dict[_Row, int]:
        """Record the probability of each token with which an answer has just gone on from a row.

        Returns:
            The rows of the next step, each with the index of the row that it continues.
        """
        length = len(rows[0].ids) + 1
        beginnings = sorted({answer.ids for answer in self.answers if len(answer.ids) == length})
        token_probabilities = logits.softmax(dim=-1).numpy()
        parents = {}
        for index, row in enumerate(rows):
            for ids in beginnings:
                if ids[:-1] != row.ids:
                    continue
                longer = _Row(row.intervention, ids)
                probability = self._probabilities[row] * float(token_probabilities[index, ids[-1]])
                self._probabilities[longer] = probability
                if self.is_own(longer) or (ids in followed and probability >= NEGLIGIBLE):
                    parents[longer] = index
        return parents


def generate_rivals(
    model: CausalModel,
    question: str,
    decoding: Decoding,
    interventions: Sequence[Intervention],
    first_tokens: FirstTokens,
    to_follow: ToFollow,
) -> Generator[Rivals, None, None]:
    """Yield the same `Rivals` after each token, as it fills.

    `first_tokens` may say for each intervention how its answer must or must not open. That holds
    for the probabilities too.
    """
    prompt, decoding = encode_question(model, question, decoding)
    style = decoding.prompt or "chat"
    rng = torch.Generator().manual_seed(decoding.seed)
    rows = [_Row(index, ()) for index in range(len(interventions))]
    rivals = Rivals([Continuation()] * len(rows), dict.fromkeys(rows, 1.0))
    decoder = start_decoder(
        model, prompt, interventions, len(rows), decoding.max_tokens, looks_ahead=True
    )
    token_ids = torch.full((len(rows),), prompt[-1])

    for step in range(decoding.max_tokens):
        logits = decoder.step(token_ids)
        if step == 0:
            logits = constrain(logits, first_tokens)
        chosen = sample(logits, decoding.temperature, rng).tolist()
        for row, token in zip(rows, chosen, strict=True):
            if rivals.is_own(row):
                answer = rivals.answers[row.intervention]
                rivals.answers[row.intervention] = append_token(model, answer, token, style)
        parents = rivals.branch(rows, logits, to_follow(rivals.answers))
        yield rivals
        if all(answer.ended for answer in rivals.answers):
            break
        if list(parents.values()) != list(range(len(rows))):
            decoder.select(list(parents.values()))
        rows = list(parents)
        token_ids = torch.tensor([row.ids[-1] for row in rows])
    model.compiled.count_answer()  # A model that is in steady use gets a faster, compiled copy.
