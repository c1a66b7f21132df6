"""One head's accuracy, and its lead on the floors, with intervals over questions."""

import numpy as np

from itiviz.core.arrays import Booleans, Floats
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.data.dataset import Dataset
from itiviz.probing.study.splits import Split


def head_estimates(
    logits: Floats, guesses: list[Booleans], dataset: Dataset, split: Split
) -> dict[str, Estimate]:
    """`validation`, `test`, and the `lead` on whichever of the floors' `guesses` tests best."""
    head = (logits > 0) == dataset.truth
    floors = [guess == dataset.truth for guess in guesses]
    rival = max(floors, key=lambda right: right[split.test].mean())
    samples = {
        "validation": (head, split.validation),
        "test": (head, split.test),
        "lead": (np.subtract(head, rival, dtype=float), split.test),
    }
    return {
        name: bootstrap_mean(values[rows], dataset.units[rows])
        for name, (values, rows) in samples.items()
    }
