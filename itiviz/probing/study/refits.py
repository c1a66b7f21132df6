"""Refits: a study's probes, fitted again on another split of the same rows.

A study holds the outputs (activations) of one model's attention heads on a data set, and for each
head a probe, which is a classifier of true and false rows. Cross-validation needs a refit for each
fold, and the comparison of training set sizes needs one for each size. A refit is a `Study` with
its own fitted arrays, so any code that takes a study takes a refit. It is saved on first use.
"""

from dataclasses import replace

import numpy as np

from itiviz.core.arrays import Arrays, Floats
from itiviz.core.progress import Progress
from itiviz.probing.study.activations import by_layer
from itiviz.probing.study.splits import Split, fold_split, shrunk_split
from itiviz.probing.study.study import Study


def fold(study: Study, number: int, progress: Progress) -> Study:
    """Return fold 0 or 1. Each is tested on the questions that the other is fitted on."""
    split = fold_split(study.dataset, study.recipe.seed, number)
    return _refit(study, f"fold-{number}", split, progress)


def with_less_data(study: Study, share: float, progress: Progress) -> Study:
    """Return the study as fitted on a share, from 0 to 1, of its train and validation questions."""
    split = shrunk_split(study.dataset, study.split, share)
    return _refit(study, f"share-{share:g}", split, progress)


def unfitted_folds(study: Study) -> list[Study]:
    """Return both folds without fitting them, for looking up what is saved with them."""
    return [replace(study, refit=f"fold-{number}") for number in (0, 1)]


def _refit(study: Study, name: str, split: Split, progress: Progress) -> Study:
    def fit_every_layer() -> Arrays:
        from itiviz.probing.probes.fitting import fit_for_steering  # It imports torch: slow.

        rng = np.random.default_rng(study.recipe.seed)

        def fit_layer(x: Floats) -> Arrays:
            return fit_for_steering(x, study.dataset.truth, split, rng)

        arrays = by_layer(study.activations, fit_layer, "Fitting probes", progress)
        return {**arrays, "split": split.part}

    refit = replace(study, refit=name)
    # This fits and saves the arrays, unless they are saved. The refit reads them when it needs to.
    refit.arrays_entry.load_or_compute(fit_every_layer)
    return refit
