"""Projects the outputs (activations) of attention heads to two dimensions, for scatter plots.

They come from a study, which holds one model's activations on a data set, and for each head a
probe: a linear classifier of true and false rows. Only validation and test rows are shown, since
the probes were fitted on the others. There are three methods:

- "probe": for one head, along θ (its probe's weight, scaled to length 1) and θ′ (the same for the
  best probe that is orthogonal to θ).
- "pca": the first two principal components of one or more heads.
- "umap": a nonlinear embedding of one or more heads.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from itiviz.core.arrays import Floats, Integers
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset, Row
from itiviz.probing.study.study import Head, Study

ProjectionName = Literal["probe", "pca", "umap"]
PROJECTIONS: tuple[ProjectionName, ...] = get_args(ProjectionName)
MAX_POINTS = 2_000
PROBE_AXES = ("θ, the best direction", "θ′, the next best direction")


@dataclass(frozen=True, eq=False)
class Projection:
    """Examples as points in a plane.

    Attributes:
        heads: The heads whose activations were projected.
        examples: The rows behind the points.
        points: (example, 2).
        axes: The titles of the two axes.
        basis: (2, head × head_dim). The two axes as vectors, or None for UMAP.
        boundary: Where on the first axis the probe turns from false to true, if that axis is θ.
    """

    heads: tuple[Head, ...]
    examples: Dataset
    points: Floats
    axes: tuple[str, str]
    basis: Floats | None = None
    boundary: float | None = None

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.examples.rows

    def displacement(self, shift: Floats) -> Floats | None:
        """Return how far the points move if `shift` is added to the activations.

        `shift` is (layer, head, head_dim). UMAP is not linear, so its points would not all move
        alike, and it gives None.
        """
        if self.basis is None:
            return None
        shift_of_heads = np.concatenate([shift[head] for head in self.heads])
        return np.asarray(self.basis @ shift_of_heads)


def project(
    study: Study, heads: Sequence[Head], method: ProjectionName = "probe", most: int | None = None
) -> Projection:
    """Project at most `most` held-out rows. The activations of several heads are concatenated."""
    if method not in PROJECTIONS:
        raise ItivizError(
            f"The projection must be one of {', '.join(PROJECTIONS)}, not {method!r}."
        )
    heads = tuple(study.checked(head) for head in heads)
    rows = shown_rows(study, most)
    examples = replace(study.dataset, rows=tuple(study.dataset.rows[row] for row in rows))
    x = _concatenated_activations(study, heads, rows)

    if method == "umap":
        return Projection(heads, examples, _umap(x), ("UMAP 1", "UMAP 2"))

    if method == "pca":
        basis, variance_shares = _principal_axes(x)
        axes = (f"PC 1 ({variance_shares[0]:.0%} of variance)", f"PC 2 ({variance_shares[1]:.0%})")
        points = (x - x.mean(axis=0)) @ basis.T
        return Projection(heads, examples, points, axes, basis)

    if len(heads) != 1:
        raise ItivizError("θ and θ′ belong to one head. Use PCA or UMAP for several.")
    basis = probe_axes(study)[heads[0]]
    threshold = float(boundaries(study)[heads[0]])
    boundary = threshold if np.isfinite(threshold) else None
    return Projection(heads, examples, x @ basis.T, PROBE_AXES, basis, boundary)


def probe_axes(study: Study) -> Floats:
    """Return every head's θ and θ′, as (layer, head, 2, head_dim)."""
    return np.stack([study.array("direction.probe"), study.array("theta_prime")], axis=2)


def boundaries(study: Study) -> Floats:
    """Return where along θ each probe turns from false to true, as (layer, head).

    The logit at position t along θ is |weight|·t + intercept, which is zero at −intercept/|weight|.
    That is not finite for a head whose activation never varies, as its weight is zero.
    """
    weight_lengths = np.linalg.norm(study.array("weight"), axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(-study.array("intercept") / weight_lengths)


def layer_points(study: Study, layer: int, most: int | None = None) -> Floats:
    """Return the "probe" projection for each head of a layer, as (head, example, 2)."""
    x = study.activations.read(layer, rows=shown_rows(study, most))
    return np.asarray(x @ probe_axes(study)[layer].mT)


def shown_rows(study: Study, most: int | None = None) -> Integers:
    """Return the indices of the held-out rows in order, or of a seeded sample of `most` of them."""
    held_out = np.flatnonzero(~study.split.train)
    shuffled = np.random.default_rng(0).permutation(held_out)
    return np.sort(shuffled[: most or MAX_POINTS])


def _concatenated_activations(study: Study, heads: Sequence[Head], rows: Integers) -> Floats:
    """Return these rows of these heads, as (example, head × head_dim)."""
    # `read` gives (head, example, head_dim), here with a single head.
    per_head = [study.activations.read(head.layer, head.head, rows)[0] for head in heads]
    return np.concatenate(per_head, axis=1)


def _principal_axes(x: Floats) -> tuple[Floats, Floats]:
    """Return the first two principal axes, and the share of the variance that each explains."""
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore"):  # A head that never varies has no variance to share.
        pca = PCA(2, random_state=0).fit(x)
    return pca.components_, np.nan_to_num(pca.explained_variance_ratio_)


def _umap(x: Floats) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        # 15 neighbours is UMAP's default, but a point cannot have more than there are other points.
        reducer = UMAP(n_neighbors=min(15, len(x) - 1), init="pca", random_state=0)
        return np.asarray(reducer.fit_transform(x))
