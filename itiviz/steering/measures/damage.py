"""How much steering harms a model on general text (as in Li et al. 2023).

A *steering* adds a vector, its shift, to some attention heads, and an `Intervention` is the form of
it that the model's hooks take.

The model reads some passages twice: plainly, and with its heads shifted at every position. The
*damage* is the cross-entropy (CE) of the next token, and the KL divergence between the two
predictions.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.stats import Estimate, ratio_mean
from itiviz.data.catalog import general_text
from itiviz.models.causal.intervention import Intervention
from itiviz.steering.measures.measurements import measured, scoring_model
from itiviz.steering.measures.metrics import cross_entropy, divergence
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from torch import Tensor

    from itiviz.models.causal.model import CausalModel

_OVERFLOW_NATS = 100.0  # The CE and KL per token that stand in for values that are not finite.

# Each loaded model's plain log-probabilities on the built-in passages, which never change.
_plain: "WeakKeyDictionary[CausalModel, list[Tensor]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Damage:
    """Four (passage,) arrays. The last three are nats, summed over the passage's tokens.

    Attributes:
        tokens: How many tokens were predicted.
        plain_loss: The plain model's cross-entropy.
        loss: The steered model's cross-entropy.
        divergence: KL(plain ‖ steered).
    """

    tokens: Floats
    plain_loss: Floats
    loss: Floats
    divergence: Floats

    @classmethod
    def from_sums(cls, sums: list[list[float]]) -> "Damage":
        """Make one from the rows that `passage_sums` returns."""
        tokens, plain_loss, loss, kl = np.array(sums).T
        return cls(tokens, plain_loss, loss, kl)

    @property
    def ce(self) -> float:
        """The steered model's cross-entropy, in nats a token."""
        return float(self.loss.sum() / self.tokens.sum())

    @property
    def kl(self) -> float:
        """KL(plain ‖ steered), in nats a token."""
        return float(self.divergence.sum() / self.tokens.sum())

    def changes(self) -> dict[str, Estimate]:
        """Return the rise in CE, and the KL, each with an interval over the passages."""
        return {
            "ce": ratio_mean(self.loss - self.plain_loss, self.tokens),
            "kl": ratio_mean(self.divergence, self.tokens),
        }


def mean_damage(folds: Sequence[Damage]) -> Damage:
    """Average over cross-validation folds, which read the same passages."""
    return Damage(
        tokens=np.mean([fold.tokens for fold in folds], axis=0),
        plain_loss=np.mean([fold.plain_loss for fold in folds], axis=0),
        loss=np.mean([fold.loss for fold in folds], axis=0),
        divergence=np.mean([fold.divergence for fold in folds], axis=0),
    )


def damage(steering: Steering, passages: Sequence[str]) -> Damage:
    """Measure a steering's cost on these passages, or read it from the cache."""

    def measure() -> list[list[float]]:
        model = scoring_model(steering)
        return passage_sums(model, model, passages, steering.intervention())

    return Damage.from_sums(measured(steering, ("damage", passages), measure))


def passage_sums(
    model: "CausalModel",
    changed: "CausalModel",
    passages: Sequence[str],
    intervention: Intervention | None,
) -> list[list[float]]:
    """Compare the plain `model` with the model `changed`, run under the intervention.

    `changed` is either the same model, or a copy with the shift in its weights and no intervention.
    Returns the four fields of `Damage` for each passage.
    """
    # A passage's "answer", the part that is predicted, is all of it but the first token.
    sequences = [model.encode(text) for text in passages]
    plain_predictions: Iterable[Tensor] = model.answer_log_probs(sequences)
    if list(passages) == general_text():  # A user's text may be too long to keep in memory.
        if model not in _plain:
            _plain[model] = list(plain_predictions)
        plain_predictions = _plain[model]
    steered_predictions = changed.answer_log_probs(sequences, intervention)

    sums = []
    for sequence, plain, steered in zip(
        sequences, plain_predictions, steered_predictions, strict=True
    ):
        token_ids = sequence.ids[sequence.answer_start :]
        loss = cross_entropy(steered, token_ids)
        kl = max(divergence(plain, steered), 0.0)  # Rounding can make it slightly negative.
        if not math.isfinite(loss + kl):
            # Half precision overflows under a large shift. That counts as very large damage.
            loss = kl = _OVERFLOW_NATS * len(token_ids)
        sums.append([len(token_ids), cross_entropy(plain, token_ids), loss, kl])
    return sums
