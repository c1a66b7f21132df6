"""One calibrated probe that reads many attention heads together, to give P(true) for a text.

A probe is a classifier of the heads' outputs (activations). This one is fitted on the rows of one
or more studies. A study holds one model's activations on one data set of true and false texts.

1. Split the rows into five folds. The rows of one question, and of near copies of it, form a
   "unit", which stays within one fold.
2. For each fold, rank the heads on the other folds, by how well they separate true from false.
3. Fit a kernel probe (`kernel.py`) on the best 16, 32 and 64 heads, and score the held-out fold.
4. Take the fewest heads whose held-out AUROC is about the best. They usually need fewer layers.
5. Fit the final probe on all rows, and calibrate it on the held-out scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Arrays, Booleans, Floats, Integers
from itiviz.core.progress import Progress
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.data.dataset import Dataset
from itiviz.probing.probes.kernel import GAMMA, PENALTY, KernelProbe, fit_kernel
from itiviz.probing.probes.linear import gather_heads, platt, sigmoid
from itiviz.probing.study.study import Head, Study, rank_heads

MAX_ROWS = 5_000
FOLDS = 5
HEAD_COUNTS = (16, 32, 64)
_AUROC_TOLERANCE = 0.005  # How far below the best AUROC still counts as about the best.
_SHRINKAGE = 0.3  # Added to the diagonal of the covariance in `separation`.


@dataclass(frozen=True, eq=False)
class JointProbe:
    """A fitted probe, with what is needed to say how accurate it is.

    Attributes:
        key: Names the studies and settings that it was fitted with.
        kernel: The calibrated probe, fitted on all the rows.
        truth: Each row's label.
        units: Each row's question number. Near copies with opposite labels share one.
        held_out: Each row's P(true), from the fold that left it out.
    """

    key: str
    kernel: KernelProbe
    truth: Booleans
    units: Integers
    held_out: Floats

    def p_true(self, x: Floats) -> Floats:
        """Return P(true) from the (example, head, head_dim) activations of `kernel.heads`."""
        return sigmoid(self.kernel.logit(x))

    @property
    def accuracy(self) -> Estimate:
        """The held-out accuracy, with both classes weighted equally, so that chance is a half."""
        is_right = (self.held_out > 0.5) == self.truth
        class_share = np.where(self.truth, self.truth.mean(), 1 - self.truth.mean())
        # Weighted by 1 / (2 × its class's share of the rows), each class makes up half the mean.
        return bootstrap_mean(is_right / (2 * class_share), self.units)


def _entry(studies: Sequence[Study]) -> Entry:
    """Return the probe's file in the cache, which is named by a hash of all that it depends on."""
    settings = (MAX_ROWS, FOLDS, HEAD_COUNTS, GAMMA, PENALTY, _AUROC_TOLERANCE, _SHRINKAGE)
    key = fingerprint([study.id for study in studies], settings)
    return studies[0].shared_entry(kinds.PROBES, f"joint-{key}.safetensors")


def is_fitted(studies: Sequence[Study]) -> bool:
    """Return whether `joint_probe` has a stored probe for these studies."""
    return _entry(studies).is_intact()


def joint_probe(studies: Sequence[Study], progress: Progress) -> JointProbe:
    """Return these studies' probe. It is fitted on first use, and stored with the first study."""
    entry = _entry(studies)
    arrays = entry.load_or_compute(lambda: _fit_to_studies(studies, progress))
    return JointProbe(
        key=entry.path.stem,
        kernel=KernelProbe.from_arrays(arrays),
        truth=arrays["truth"],
        units=arrays["units"],
        held_out=arrays["held_out"],
    )


def separation(x: Floats, truth: Booleans) -> Floats:
    """Return each head's squared Mahalanobis distance between the true and the false mean.

    `x` is (head, example, head_dim), and the covariance is shrunk toward the identity. This ranks
    heads on all the training rows at once, with less noise than an accuracy has.
    """
    std = np.maximum(x.std(axis=1, keepdims=True), 1e-6)
    x = (x - x.mean(axis=1, keepdims=True)) / std
    mean_difference = (x[:, truth].mean(axis=1) - x[:, ~truth].mean(axis=1))[..., None]
    covariance = x.transpose(0, 2, 1) @ x / len(truth) + _SHRINKAGE * np.eye(x.shape[-1])
    # The squared distance is dᵀC⁻¹d, for the difference d and the covariance C.
    whitened = np.linalg.solve(covariance, mean_difference)
    return np.asarray((mean_difference * whitened).sum(axis=(1, 2)))


def cross_validated(
    read_layer: Callable[[int], Floats],
    layer_count: int,
    truth: Booleans,
    fold: Integers,
    progress: Progress,
) -> tuple[KernelProbe, Floats]:
    """Run steps 2 to 5. Return the final probe, and each row's held-out P(true).

    `read_layer` gives a layer's activations as (head, example, head_dim). `fold` has each row's
    fold number.
    """
    from sklearn.metrics import roc_auc_score

    train_masks = [fold != number for number in np.unique(fold)]
    all_rows = np.ones(len(truth), dtype=bool)
    rankings = _best_heads(read_layer, layer_count, truth, [*train_masks, all_rows], progress)
    final_ranking = rankings.pop()  # That on all rows, which leaves one ranking for each fold.

    held_out_logits = {k: np.zeros(len(truth)) for k in HEAD_COUNTS}
    for number, (train, heads) in enumerate(zip(train_masks, rankings, strict=True)):
        progress("Fitting the probe", number, len(train_masks) + 1)
        x = gather_heads(read_layer, heads)
        for k in HEAD_COUNTS:
            probe = fit_kernel(heads[:k], x[train, :k], truth[train])
            held_out_logits[k][~train] = probe.logit(x[~train, :k])

    aurocs = {k: roc_auc_score(truth, held_out_logits[k]) for k in HEAD_COUNTS}
    good_enough = max(aurocs.values()) - _AUROC_TOLERANCE
    best_k = min(k for k in HEAD_COUNTS if aurocs[k] >= good_enough)

    heads = final_ranking[:best_k]
    # Platt scaling finds the slope and offset that turn the scores into calibrated logits.
    slope, offset = platt(held_out_logits[best_k], truth)
    probe = fit_kernel(heads, gather_heads(read_layer, heads), truth)
    held_out_p_true = sigmoid(slope * held_out_logits[best_k] + offset)
    return probe.rescaled(slope, offset), held_out_p_true


def _best_heads(
    read_layer: Callable[[int], Floats],
    layer_count: int,
    truth: Booleans,
    row_masks: Sequence[Booleans],
    progress: Progress,
) -> list[tuple[Head, ...]]:
    """Return the best heads by `separation` for each set of rows, reading every layer once."""
    scores = []  # (layer, set of rows, head)
    for layer in range(layer_count):
        progress("Ranking heads", layer, layer_count)
        x = read_layer(layer)
        scores.append([separation(x[:, rows], truth[rows]) for rows in row_masks])
    scores_by_mask = np.swapaxes(scores, 0, 1)
    return [rank_heads(head_scores)[: max(HEAD_COUNTS)] for head_scores in scores_by_mask]


def _fit_to_studies(studies: Sequence[Study], progress: Progress) -> Arrays:
    """Fit the probe to at most `MAX_ROWS` of the studies' rows, and return the arrays to store."""
    units = _joined_units(studies)
    # The units are put in a random order, and each row gets its unit's place in it. The rows with
    # the lowest places are the sample, and the places are dealt out to the folds in turn.
    place = np.random.default_rng(0).permutation(units.max() + 1)[units]
    rows = np.sort(np.argsort(place, kind="stable")[:MAX_ROWS])
    fold = place[rows] % FOLDS
    truth = np.concatenate([study.dataset.truth for study in studies])[rows]

    def read_layer(layer: int) -> Floats:
        per_study = [study.activations.read(layer) for study in studies]
        return np.concatenate(per_study, axis=1)[:, rows]

    layer_count = len(studies[0].accuracy)  # That array is (layer, head).
    kernel, held_out = cross_validated(read_layer, layer_count, truth, fold, progress)
    return {**kernel.to_arrays(), "truth": truth, "units": units[rows], "held_out": held_out}


def _joined_units(studies: Sequence[Study]) -> Integers:
    """Number the rows of all the studies by unit: the rows that must stay in one fold.

    Rows share a unit if they do so in their own study, or if they have the same question in two
    studies. A `Dataset` of the kind "premise" joins rows that have the same `pair` or the same
    `question` into one unit, so a temporary one does the numbering.
    """
    rows = []
    for study in studies:
        for row, unit in zip(study.dataset.rows, study.dataset.units, strict=True):
            question = row.group.casefold()  # `group` is the question, or a statement's own text.
            rows.append(replace(row, pair=f"{study.id} {unit}", question=question))
    return Dataset("premise", tuple(rows)).units
