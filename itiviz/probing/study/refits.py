"""A study fitted again on another split of the same activations: folds, and less data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from itiviz.core.arrays import Arrays
from itiviz.core.progress import Progress
from itiviz.probing.study.activations import by_layer
from itiviz.probing.study.splits import Split, fold_split, shrunk_split
from itiviz.probing.study.study import ARRAYS, Study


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
    def fit() -> Arrays:
        from itiviz.probing.probes.fitting import fit_for_steering

        labels, rng = study.dataset.truth, np.random.default_rng(study.recipe.seed)
        arrays = by_layer(
            study.activations,
            lambda x: fit_for_steering(x, labels, split, rng),
            "Fitting probes",
            progress,
        )
        return {**arrays, "split": split.part}

    (refit := _place(study, name)).kept(ARRAYS, fit)
    return refit


def _place(study: Study, name: str) -> Refit:
    return Refit(study.id, study._manifest, study.folder / "refits" / name)


def unfitted_folds(study: Study) -> list[Study]:
    """For looking up what is kept with the folds, without fitting them."""
    return [_place(study, f"fold-{number}") for number in (0, 1)]
