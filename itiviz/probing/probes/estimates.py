"""One probe's accuracy, and its lead over the baselines, with 95% bootstrap intervals.

A probe is a classifier that tells true texts from false ones by one attention head's output. A
baseline guesses the same labels without the model, for example from the words alone (`floors.py`).
"""

import numpy as np

from itiviz.core.arrays import Booleans, Floats
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.data.dataset import Dataset
from itiviz.probing.study.splits import Split


def head_estimates(
    logits: Floats, guesses: list[Booleans], dataset: Dataset, split: Split
) -> dict[str, Estimate]:
    """Return the probe's "validation" accuracy, its "test" accuracy and its "lead" on test rows.

    `logits` has the probe's output for every row, and `guesses` has each baseline's predicted
    labels. The lead is the paired gain over whichever baseline does best on the test rows.
    """
    probe_right = (logits > 0) == dataset.truth
    baselines_right = [guess == dataset.truth for guess in guesses]
    best_baseline_right = max(baselines_right, key=lambda right: right[split.test].mean())
    gain = np.subtract(probe_right, best_baseline_right, dtype=float)

    # Each row's question number. Its rows are not independent, so a question is resampled whole.
    questions = dataset.units
    return {
        "validation": bootstrap_mean(probe_right[split.validation], questions[split.validation]),
        "test": bootstrap_mean(probe_right[split.test], questions[split.test]),
        "lead": bootstrap_mean(gain[split.test], questions[split.test]),
    }
