"""The premise gate, which decides whether a steered answer opens by objecting to its question.

The built-in steering teaches a model to answer "Actually, …" when a question assumes something
false. A fixed push is poor at telling when to do so. So a linear classifier (a probe) reads the
unsteered model's attention heads at the prompt's last token. If it finds the question flawed, the
answer must open with "Actually". Otherwise it must not.

CAST (Lee et al. 2024) makes steering conditional on such a reading too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from itiviz.cache import tensors
from itiviz.core.arrays import Arrays, Floats
from itiviz.probing.probes.linear import sigmoid

LOWEST_ALPHA = 0.5  # Under a weaker push, the model has not learned how an objection goes on.


@dataclass(frozen=True, eq=False)
class PremiseGate:
    """A probe for false premises, with what it needs to act.

    Attributes:
        weight: (layer, head, head_dim). It is zero for the heads that are not read.
        intercept: Added to the weighted sum, to give the logit that the question is flawed.
        threshold: The probability from which the answer objects.
        token: The id of the token that opens an objection.
        prompt_end: The tokens with which the chat template ends a prompt. The probe was fitted on
            such prompts, and is not used on any other.
    """

    weight: Floats
    intercept: float
    threshold: float
    token: int
    prompt_end: tuple[int, ...]

    def applies_to(self, prompt: Sequence[int]) -> bool:
        return tuple(prompt[-len(self.prompt_end) :]) == self.prompt_end

    def p_flawed(self, prompt_heads: Floats) -> float:
        """Return the probability of a false premise, from (layer, head, head_dim) activations."""
        return float(sigmoid(float((prompt_heads * self.weight).sum()) + self.intercept))

    @property
    def key(self) -> str:
        """A checksum of its contents, for cache keys."""
        return tensors.checksum(self.to_arrays())

    def to_arrays(self) -> Arrays:
        layers = np.flatnonzero(self.weight.any(axis=(1, 2)))  # Only these are stored.
        return {
            "layers": layers,
            "weight": self.weight[layers].astype(np.float32),
            "intercept": np.array([self.intercept]),
            "threshold": np.array([self.threshold]),
            "token": np.array([self.token]),
            "prompt_end": np.array(self.prompt_end),
        }

    @staticmethod
    def from_arrays(arrays: Arrays, shape: tuple[int, ...]) -> "PremiseGate":
        """Read what `to_arrays` wrote. `shape` is the model's (layers, heads, head_dim)."""
        weight = np.zeros(shape, dtype=np.float32)
        weight[arrays["layers"]] = arrays["weight"]
        return PremiseGate(
            weight=weight,
            intercept=float(arrays["intercept"][0]),
            threshold=float(arrays["threshold"][0]),
            token=int(arrays["token"][0]),
            prompt_end=tuple(arrays["prompt_end"].tolist()),
        )
