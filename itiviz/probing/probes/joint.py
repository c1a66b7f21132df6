"""One calibrated probe over the best heads of one or more studies of a model."""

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
from itiviz.probing.study.study import Study, rank_heads

MAX_ROWS = 5_000
FOLDS = 5
HEAD_COUNTS = (16, 32, 64)
_AS_GOOD = 0.005
_SHRINKAGE = 0.3


@dataclass(frozen=True, eq=False)
class JointProbe:
    """Fitted on all its rows. `held_out` is each row's P(true) from the fold that left it out.

    `units` are the rows' questions or minimal pairs.
    """

    key: str
    kernel: KernelProbe
    truth: Booleans
    units: Integers
    held_out: Floats

    def p_true(self, x: Floats) -> Floats:
        return sigmoid(self.kernel.logit(x))

    @property
    def accuracy(self) -> Estimate:
        """With the two classes weighted equally, as in the calibration. Chance is a half."""
        share = np.where(self.truth, self.truth.mean(), 1 - self.truth.mean())
        return bootstrap_mean(((self.held_out > 0.5) == self.truth) / (2 * share), self.units)


def _entry(studies: Sequence[Study]) -> Entry:
    settings = (MAX_ROWS, FOLDS, HEAD_COUNTS, GAMMA, PENALTY, _AS_GOOD, _SHRINKAGE)
    key = fingerprint([study.id for study in studies], settings)
    return studies[0].shared_entry(kinds.PROBES, f"joint-{key}.safetensors")


def is_fitted(studies: Sequence[Study]) -> bool:
    return _entry(studies).is_intact()


def joint_probe(studies: Sequence[Study], progress: Progress) -> JointProbe:
    """Fitted on first use, and kept with the first study."""
    entry = _entry(studies)
    arrays = entry.load_or_compute(lambda: _fitted(studies, progress))
    held = (arrays[name] for name in ("truth", "units", "held_out"))
    return JointProbe(entry.path.stem, KernelProbe.from_arrays(arrays), *held)


def separation(x: Floats, truth: Booleans) -> Floats:
    """(head,): the squared Mahalanobis distance between the two classes' means, with shrinkage.

    It ranks heads on all the training rows at once, with less noise than an accuracy has.
    """
    x = (x - x.mean(axis=1, keepdims=True)) / np.maximum(x.std(axis=1, keepdims=True), 1e-6)
    gap = (x[:, truth].mean(axis=1) - x[:, ~truth].mean(axis=1))[..., None]
    spread = x.transpose(0, 2, 1) @ x / len(truth) + _SHRINKAGE * np.eye(x.shape[-1])
    return np.asarray((gap * np.linalg.solve(spread, gap)).sum(axis=(1, 2)))


def _joined_units(studies: Sequence[Study]) -> Integers:
    """A unit for each row of all the studies. A question that is in two of them is one unit.

    Each study's units are posed as minimal pairs, which a premise set links by their questions.
    """
    every = (
        replace(row, pair=f"{study.id} {unit}", question=row.group.casefold())
        for study in studies
        for row, unit in zip(study.dataset.rows, study.dataset.units, strict=True)
    )
    return Dataset("premise", tuple(every)).units


def _fitted(studies: Sequence[Study], progress: Progress) -> Arrays:
    units = _joined_units(studies)
    # A unit's place in a random order gives both its fold and whether it is in the sample.
    place = np.random.default_rng(0).permutation(units.max() + 1)[units]
    rows = np.sort(np.argsort(place, kind="stable")[:MAX_ROWS])
    truth = np.concatenate([study.dataset.truth for study in studies])[rows]

    def read(layer: int) -> Floats:
        return np.concatenate([s.activations.read(layer) for s in studies], axis=1)[:, rows]

    layers = len(studies[0].accuracy)
    kernel, held_out = cross_validated(read, layers, truth, place[rows] % FOLDS, progress)
    kept = {"truth": truth, "units": units[rows], "held_out": held_out}
    return {**kernel.to_arrays(), **kept}


def cross_validated(
    read: Callable[[int], Floats], layers: int, truth: Booleans, fold: Integers, progress: Progress
) -> tuple[KernelProbe, Floats]:
    """The probe on all rows, and each row's held-out P(true). Each fold ranks its own heads.

    The held-out readings calibrate, and choose the fewest heads whose AUROC is about the best.
    Fewer heads usually need fewer layers.
    """
    from sklearn.metrics import roc_auc_score

    training = [fold != number for number in np.unique(fold)]
    parts = [*training, np.ones(len(truth), dtype=bool)]  # The last ranks the final probe's heads.
    scores = []
    for layer in range(layers):
        progress("Ranking heads", layer, layers)
        x = read(layer)
        scores.append([separation(x[:, part], truth[part]) for part in parts])
    rankings = [rank_heads(s)[: max(HEAD_COUNTS)] for s in np.swapaxes(scores, 0, 1)]
    logits = {k: np.zeros(len(truth)) for k in HEAD_COUNTS}
    for number, (part, heads) in enumerate(zip(training, rankings[:-1], strict=True)):
        progress("Fitting the probe", number, len(parts))
        x = gather_heads(read, heads)
        for k in HEAD_COUNTS:
            logits[k][~part] = fit_kernel(heads[:k], x[part, :k], truth[part]).logit(x[~part, :k])
    areas = {k: roc_auc_score(truth, logits[k]) for k in HEAD_COUNTS}
    k = next(k for k in HEAD_COUNTS if areas[k] >= max(areas.values()) - _AS_GOOD)
    heads, (slope, offset) = rankings[-1][:k], platt(logits[k], truth)
    kernel = fit_kernel(heads, gather_heads(read, heads), truth).rescaled(slope, offset)
    return kernel, sigmoid(slope * logits[k] + offset)
