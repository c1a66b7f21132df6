"""Held-out examples in two dimensions: on θ and θ′, by PCA or by UMAP."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from itiviz.core.arrays import Floats, Integers
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset, Row
from itiviz.probing.study.study import Head, Study

ProjectionName = Literal["probe", "pca", "umap"]
PROJECTIONS: tuple[ProjectionName, ...] = get_args(ProjectionName)
MAX_POINTS = 2_000
PROBE_AXES = ("θ, the probe's direction", "θ′, the best direction orthogonal to θ")


@dataclass(frozen=True, eq=False)
class Projection:
    """`points` is (example, 2). `basis` is (2, head × head_dim), and None for UMAP.

    `boundary` is where on the first axis the probe turns from false to true.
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
        """How far a (layer, head, head_dim) shift moves every point. UMAP has no such vector."""
        if self.basis is None:
            return None
        return np.asarray(self.basis @ np.concatenate([shift[head] for head in self.heads]))


def project(
    study: Study, heads: Sequence[Head], method: ProjectionName = "probe", most: int | None = None
) -> Projection:
    """Validation and test rows, or a seeded sample of them. Several heads are concatenated."""
    if method not in PROJECTIONS:
        raise ItivizError(
            f"The projection must be one of {', '.join(PROJECTIONS)}, not {method!r}."
        )
    heads = tuple(map(study.checked, heads))
    shown = shown_rows(study, most)
    examples = Dataset(study.kind, tuple(study.dataset.rows[i] for i in shown))
    x = _features(study, heads, shown)
    if method == "umap":
        return Projection(heads, examples, _umap(x), ("UMAP 1", "UMAP 2"))
    if method == "pca":
        basis, share = _principal_axes(x)
        axes = (f"PC 1 ({share[0]:.0%} of variance)", f"PC 2 ({share[1]:.0%})")
        return Projection(heads, examples, (x - x.mean(axis=0)) @ basis.T, axes, basis)
    if len(heads) != 1:
        raise ItivizError("θ and θ′ belong to one head. Use PCA or UMAP for several.")
    (head,) = heads
    basis, at = probe_axes(study)[head], float(boundaries(study)[head])
    boundary = at if np.isfinite(at) else None
    return Projection(heads, examples, x @ basis.T, PROBE_AXES, basis, boundary)


def probe_axes(study: Study) -> Floats:
    """(layer, head, 2, head_dim): θ and θ′."""
    return np.stack([study.array("direction.probe"), study.array("theta_prime")], axis=2)


def boundaries(study: Study) -> Floats:
    """(layer, head): where on θ each probe turns. Not finite for a head that never varies."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(
            -study.array("intercept") / np.linalg.norm(study.array("weight"), axis=-1)
        )


def layer_points(study: Study, layer: int, most: int | None = None) -> Floats:
    """(head, example, 2): what `project` gives for each of a layer's heads."""
    x = study.activations.read(layer, rows=shown_rows(study, most))
    return np.asarray(x @ probe_axes(study)[layer].mT)


def shown_rows(study: Study, most: int | None = None) -> Integers:
    held_out = np.flatnonzero(~study.split.train)
    return np.sort(np.random.default_rng(0).permutation(held_out)[: most or MAX_POINTS])


def _features(study: Study, heads: Sequence[Head], rows: Integers) -> Floats:
    return np.concatenate([study.activations.read(*head, rows)[0] for head in heads], axis=1)


def _principal_axes(x: Floats) -> tuple[Floats, Floats]:
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore"):  # A head that never varies has no variance to share.
        pca = PCA(2, random_state=0).fit(x)
    return pca.components_, np.nan_to_num(pca.explained_variance_ratio_)


def _umap(x: Floats) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        reducer = UMAP(n_neighbors=min(15, len(x) - 1), init="pca", random_state=0)
        return np.asarray(reducer.fit_transform(x))
