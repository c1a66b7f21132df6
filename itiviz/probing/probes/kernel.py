"""A probe that reads several attention heads at once, by kernel ridge regression.

A probe is a classifier that tells true texts from false ones by the heads' outputs (activations).
Those are concatenated and standardised. With a Gaussian (RBF) kernel, a new row then scores much as
the training rows near it do, so the boundary need not be a straight line.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.probing.study.study import Head

GAMMA = 0.5  # How fast the kernel falls with distance.
PENALTY = 0.5  # The ridge penalty.


@dataclass(frozen=True, eq=False)
class KernelProbe:
    """A fitted kernel ridge regression. It is stored under these field names.

    Attributes:
        heads: The heads that it reads, in order.
        mean, spread: Each coordinate's mean and standard deviation over the training rows.
        support: The standardised training rows, as (example, head × head_dim).
        dual: A coefficient for each training row.
        offset: The intercept, as an array of one number.
    """

    heads: tuple[Head, ...]
    mean: Floats
    spread: Floats
    support: Floats
    dual: Floats
    offset: Floats

    def logit(self, x: Floats) -> Floats:
        """Score (example, head, head_dim) activations of `heads`. Above zero means true."""
        standardised = (x.reshape(len(x), -1) - self.mean) / self.spread
        return np.asarray(gaussian_kernel(standardised, self.support) @ self.dual + self.offset)

    def rescaled(self, slope: float, offset: float) -> "KernelProbe":
        """Return the probe whose logit is `slope` times this one's, plus `offset`."""
        return replace(self, dual=self.dual * slope, offset=self.offset * slope + offset)

    def to_arrays(self) -> Arrays:
        return {field.name: np.array(getattr(self, field.name)) for field in fields(self)}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "KernelProbe":
        return KernelProbe(
            heads=tuple(Head(layer, head) for layer, head in arrays["heads"].tolist()),
            mean=arrays["mean"],
            spread=arrays["spread"],
            support=arrays["support"],
            dual=arrays["dual"],
            offset=arrays["offset"],
        )


def gaussian_kernel(a: Floats, b: Floats) -> Floats:
    """Return exp(−GAMMA × the mean squared difference), for each row of `a` with each of `b`."""
    # |a − b|² = |a|² + |b|² − 2·a·b. Rounding can make that slightly negative, so it is clipped.
    a_squared = np.einsum("ij,ij->i", a, a)
    b_squared = np.einsum("ij,ij->i", b, b)
    squared_distances = (a_squared[:, None] + b_squared - 2 * (a @ b.T)).clip(min=0)
    return np.asarray(np.exp(-GAMMA / a.shape[1] * squared_distances))


def fit_kernel(heads: Sequence[Head], x: Floats, truth: Booleans) -> KernelProbe:
    """Fit (example, head, head_dim) activations of these heads to +1 for true and −1 for false."""
    from scipy.linalg import solve

    features = x.reshape(len(x), -1)
    mean = features.mean(axis=0)
    std = np.maximum(features.std(axis=0), 1e-6)
    support = (features - mean) / std

    # Adding 1 to the kernel gives the regression an intercept: the sum of the coefficients.
    gram = gaussian_kernel(support, support).astype(np.float64) + 1
    targets = np.where(truth, 1.0, -1.0)
    # Kernel ridge regression solves (gram + penalty·I)·dual = targets.
    dual = solve(gram + PENALTY * np.eye(len(x)), targets, assume_a="pos")
    return KernelProbe(tuple(heads), mean, std, support, dual, offset=dual.sum(keepdims=True))
