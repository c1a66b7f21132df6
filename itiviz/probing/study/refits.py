"""A study fitted again on another split of the same activations: folds, and less data."""

from dataclasses import replace

import numpy as np

from itiviz.core.arrays import Arrays
from itiviz.core.progress import Progress
from itiviz.probing.study.activations import by_layer
from itiviz.probing.study.splits import Split, fold_split, shrunk_split
from itiviz.probing.study.study import ARRAYS, Study


def fold(study: Study, number: int, progress: Progress) -> Study:
    """Fold 0 or 1. Each is tested on the questions that the other is fitted on."""
    split = fold_split(study.dataset, study.recipe.seed, number)
    return _refit(study, f"fold-{number}", split, progress)


def with_less_data(study: Study, share: float, progress: Progress) -> Study:
    split = shrunk_split(study.dataset, study.split, share)
    return _refit(study, f"share-{share:g}", split, progress)


def _refit(study: Study, name: str, split: Split, progress: Progress) -> Study:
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

    (refit := replace(study, refit=name)).kept(ARRAYS, fit)
    return refit


def unfitted_folds(study: Study) -> list[Study]:
    """For looking up what is kept with the folds, without fitting them."""
    return [replace(study, refit=f"fold-{number}") for number in (0, 1)]
