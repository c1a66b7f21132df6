"""What a steering costs on general text: next-token loss, and KL from the plain model."""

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
from itiviz.models.pool import pool
from itiviz.steering.measures.measurements import measured
from itiviz.steering.measures.metrics import cross_entropy, divergence
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from torch import Tensor

    from itiviz.models.causal.model import CausalModel

_OVERFLOW_NATS = 100.0

_plain: "WeakKeyDictionary[CausalModel, list[Tensor]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Damage:
    """Each is (passage,): the tokens predicted, and nats summed over them."""

    tokens: Floats
    plain_loss: Floats
    loss: Floats
    divergence: Floats

    @property
    def ce(self) -> float:
        return float(self.loss.sum() / self.tokens.sum())

    @property
    def kl(self) -> float:
        return float(self.divergence.sum() / self.tokens.sum())

    def changes(self) -> dict[str, Estimate]:
        return {
            "ce": ratio_mean(self.loss - self.plain_loss, self.tokens),
            "kl": ratio_mean(self.divergence, self.tokens),
        }


def mean_damage(each: Sequence[Damage]) -> Damage:
    """Over folds, which read the same passages."""
    return Damage(*np.mean([list(vars(one).values()) for one in each], axis=0))


def damage(steering: Steering, passages: Sequence[str]) -> Damage:
    """Every position is steered."""

    def measure() -> list[list[float]]:
        model = pool.causal(steering.model)
        return passage_sums(model, model, passages, steering.intervention())

    return Damage(*np.array(measured(steering, ("damage", passages), measure)).T)


def passage_sums(
    model: "CausalModel",
    changed: "CausalModel",
    passages: Sequence[str],
    intervention: Intervention | None,
) -> list[list[float]]:
    """The fields of `Damage` for each passage, when `changed` reads it under the intervention."""
    sequences = [model.encode(text) for text in passages]
    predictions: Iterable[Tensor] = model.answer_log_probs(sequences)
    if list(passages) == general_text():  # A user's text may be too long to keep in memory.
        predictions = _plain[model] = _plain.get(model) or list(predictions)
    sums = []
    for sequence, plain, steered in zip(
        sequences, predictions, changed.answer_log_probs(sequences, intervention), strict=True
    ):
        tokens = sequence.ids[sequence.answer_start :]
        costs = [cross_entropy(steered, tokens), max(divergence(plain, steered), 0.0)]
        # Half precision overflows under a large shift; the text is then as far off as it can be.
        costs = costs if math.isfinite(sum(costs)) else [_OVERFLOW_NATS * len(tokens)] * 2
        sums.append([len(tokens), cross_entropy(plain, tokens), *costs])
    return sums
