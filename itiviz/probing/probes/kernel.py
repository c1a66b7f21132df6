"""Kernel ridge regression on several heads: a row reads as the training rows near it do."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.probing.study.study import Head

GAMMA = 0.5
PENALTY = 0.5


@dataclass(frozen=True, eq=False)
class KernelProbe:
    """`support` is the training rows, standardised: (example, head × head_dim).

    Its logit is `dual` times a row's kernel with each of them, plus `offset`.
    """

    heads: tuple[Head, ...]
    mean: Floats
    spread: Floats
    support: Floats
    dual: Floats
    offset: Floats

    def logit(self, x: Floats) -> Floats:
        """(example,) from the (example, head, head_dim) of its own heads. True is above zero."""
        standard = (x.reshape(len(x), -1) - self.mean) / self.spread
        return np.asarray(gaussian(standard, self.support) @ self.dual + self.offset)

    def rescaled(self, slope: float, offset: float) -> "KernelProbe":
        return replace(self, dual=self.dual * slope, offset=self.offset * slope + offset)

    def to_arrays(self) -> Arrays:
        return {field.name: np.array(getattr(self, field.name)) for field in fields(self)}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "KernelProbe":
        heads = tuple(Head(*head) for head in arrays["heads"].tolist())
        return KernelProbe(heads, *(arrays[field.name] for field in fields(KernelProbe)[1:]))


def gaussian(a: Floats, b: Floats) -> Floats:
    """exp(−GAMMA × the mean squared difference), for each row of `a` with each row of `b`."""
    squares = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b) - 2 * (a @ b.T)
    return np.asarray(np.exp(-GAMMA / a.shape[1] * squares.clip(min=0)))


def fit_kernel(heads: Sequence[Head], x: Floats, truth: Booleans) -> KernelProbe:
    """Least squares on ±1. The 1 added to the kernel gives it an intercept."""
    from scipy.linalg import solve

    flat = x.reshape(len(x), -1)
    mean, spread = flat.mean(axis=0), np.maximum(flat.std(axis=0), 1e-6)
    support = (flat - mean) / spread
    gram = gaussian(support, support).astype(np.float64) + 1 + PENALTY * np.eye(len(x))
    dual = solve(gram, np.where(truth, 1.0, -1.0), assume_a="pos")
    return KernelProbe(tuple(heads), mean, spread, support, dual, dual.sum(keepdims=True))
