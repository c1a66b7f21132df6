"""The confidence probe, which gives the probability that a finished answer is right.

It is fitted on a model's own answers, right against wrong, so no style of writing tells the two
apart. It reads the answer's *own words*: those that are not the question's, and so can be wrong.

1. A ridge regression on the attention heads' mean output over the own words gives a *head score*.
2. A logistic regression turns that score, and the model's token probabilities for the own words,
   into a probability. It is fitted on cross-validated head scores, which calibrates it.
3. A second logistic regression has the token probabilities alone. It shows what the heads add.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from itiviz.cache import tensors
from itiviz.confidence.features import OwnWords
from itiviz.core.arrays import Arrays, Booleans, Floats, Integers
from itiviz.probing.probes.linear import sigmoid

DEFAULT_THRESHOLD = 0.5  # An answer is withheld if it is more likely wrong than right.
_PENALTY = 1.0  # The ridge penalty, for each coordinate.
_FOLDS = 10


class Reading(NamedTuple):
    """What the probe makes of one answer.

    Attributes:
        confidence: The probability that it is right.
        token_confidence: The same from token probabilities alone, without the heads.
        doubts: For each of its tokens, from 0 to 1, how much it is doubted.
    """

    confidence: float
    token_confidence: float
    doubts: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class ConfidenceProbe:
    """A fitted probe. It is stored under these field names.

    Attributes:
        layers: The layers whose heads it reads.
        head_weight: (layer × head × head_dim,). It gives the head score.
        joint: The coefficients of the head score and the token features, and then an intercept.
        token_only: The same without the head score.
        threshold: The confidence below which an answer is withheld by default, as an array of one.
    """

    layers: Integers
    head_weight: Floats
    joint: Floats
    token_only: Floats
    threshold: Floats

    @property
    def default_threshold(self) -> float:
        return float(self.threshold[0])

    def confidence(self, words: OwnWords) -> float:
        head_score = words.mean_heads @ self.head_weight
        return float(sigmoid(self.joint @ [head_score, *words.token_features, 1]))

    def read(self, words: OwnWords, token_count: int) -> Reading:
        """Read an answer of `token_count` tokens, of which `words` are its own words."""
        confidence = self.confidence(words)
        token_confidence = float(sigmoid(self.token_only @ [*words.token_features, 1]))
        doubts = np.zeros(token_count)
        for index, tokens in enumerate(words.tokens):
            # The doubt is 0 for a word that alone would be more likely right than wrong. It is
            # scaled by how much the word counts.
            doubt = max(0, 1 - 2 * self.confidence(words.only(index)))
            doubts[tokens] = doubt * words.weights[index]
        return Reading(confidence, token_confidence, tuple(doubts.tolist()))

    @property
    def key(self) -> str:
        """A checksum of its contents, for cache keys."""
        return tensors.checksum(self.to_arrays())

    def is_same_fit(self, other: "ConfidenceProbe") -> bool:
        """Return whether the two differ at most in their thresholds."""
        return np.array_equal(self.head_weight, other.head_weight)

    def to_arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "ConfidenceProbe":
        names = [field.name for field in fields(ConfidenceProbe)]
        return ConfidenceProbe(**{name: arrays[name] for name in names})


class Example(NamedTuple):
    """One answer to fit on. Answers to the same `question` stay in one cross-validation fold."""

    question: str
    mean_heads: Floats
    token_features: Floats
    is_right: bool


def fit_probe(examples: Sequence[Example], layers: Integers) -> ConfidenceProbe:
    """Follow the module's three steps. Both right and wrong answers must be among the examples."""
    heads = np.stack([example.mean_heads for example in examples])
    token_features = np.stack([example.token_features for example in examples])
    is_right = np.array([example.is_right for example in examples])
    head_weight, head_scores = fit_ridge(
        heads, is_right, [example.question for example in examples]
    )
    return ConfidenceProbe(
        layers=layers,
        head_weight=head_weight,
        joint=fit_logistic(np.column_stack([head_scores, token_features]), is_right),
        token_only=fit_logistic(token_features, is_right),
        threshold=np.array([DEFAULT_THRESHOLD]),
    )


def fit_ridge(
    x: Floats, labels: Booleans, groups: Sequence[object], penalty: float = _PENALTY
) -> tuple[Floats, Floats]:
    """Fit a ridge regression to (example, coordinate) rows, which it standardises in place.

    Returns the weights for raw rows, and each row's score from the fold that left its group out.
    Those scores are on the scale of `row @ weights`.
    """
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    mean = x.mean(axis=0)
    std = x.std(axis=0)
    std[std < 1e-4] = np.inf  # A coordinate that never changes gets no weight.
    x -= mean
    x /= std
    # There are more coordinates than rows, so it is solved on the rows' inner products.
    gram = x @ x.T / x.shape[1]
    targets = (labels - labels.mean()).astype(np.float32)
    ridge = KernelRidge(alpha=penalty, kernel="precomputed")
    folds = GroupKFold(min(_FOLDS, len(set(groups))))
    held_out = cross_val_predict(ridge, gram, targets, groups=groups, cv=folds)
    weight = ridge.fit(gram, targets).dual_coef_ @ x / x.shape[1] / std
    return weight.astype(np.float32), held_out + mean @ weight


def fit_logistic(x: Floats, labels: Booleans) -> Floats:
    """Fit a logistic regression. Return the coefficients of `x`'s columns, and the intercept."""
    from sklearn.linear_model import LogisticRegression

    mean = x.mean(axis=0)
    std = np.maximum(x.std(axis=0), 1e-6)
    regression = LogisticRegression(max_iter=1_000).fit((x - mean) / std, labels)
    coefficients = regression.coef_[0] / std
    return np.append(coefficients, regression.intercept_[0] - coefficients @ mean)
