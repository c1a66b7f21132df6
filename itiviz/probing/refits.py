"""A study fitted again on another split of the same activations: folds, and less data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itiviz.cache import tensors
from itiviz.core.progress import Progress
from itiviz.probing.activations import by_layer
from itiviz.probing.splits import Split, fold_split, shrunk_split
from itiviz.probing.study import ARRAYS, Study


@dataclass(frozen=True, eq=False, repr=False)
class Refit(Study):
    """Has its own accuracies, directions and σ, so it can be steered, but not its own floors."""

    place: Path

    @property
    def folder(self) -> Path:
        return self.place


def fold(study: Study, number: int, progress: Progress) -> Refit:
    """Fold 0 or 1. Each is tested on the questions that the other is fitted on."""
    split = fold_split(study.dataset, study.recipe.seed, number)
    return _refit(study, f"fold-{number}", split, progress)


def with_less_data(study: Study, share: float, progress: Progress) -> Refit:
    split = shrunk_split(study.dataset, study.split, share)
    return _refit(study, f"share-{share:g}", split, progress)


def _refit(study: Study, name: str, split: Split, progress: Progress) -> Refit:
    def fit() -> dict[str, NDArray[Any]]:
        from itiviz.probing.fitting import fit_for_steering

        labels, rng = study.dataset.truth, np.random.default_rng(study.recipe.seed)
        arrays = by_layer(
            study.activations,
            lambda x: fit_for_steering(x, labels, split, rng),
            "Fitting probes",
            progress,
        )
        return {**arrays, "split": split.part}

    refit = Refit(study.id, study._manifest, study.folder / "refits" / name)
    tensors.kept(refit.folder / ARRAYS, fit)
    return refit
