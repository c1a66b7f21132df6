"""How far a checker's `sound` and its flags can be trusted, here and among real questions.

Test sets are about half flawed, while far fewer real questions are. There a larger share of the
flags are false alarms, and a smaller share of the questions that are called sound are flawed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from itiviz.assumptions.breakdown import Status
from itiviz.core.stats import wilson

REAL_RATE = 0.13  # About this share of real questions have a false assumption.


def trust_scores(statuses: Sequence[Status], labels: Sequence[bool]) -> dict[str, Any] | None:
    """Score each question's status against its label, which is true if it is flawed.

    Returns None unless there are both flawed and sound questions.
    """
    is_flawed = np.array(labels, dtype=bool)
    if is_flawed.all() or not is_flawed.any():
        return None
    is_flagged = np.array(statuses) == "false_assumption"
    is_called_sound = np.array(statuses) == "sound"

    # Each of these is a share of all questions, if `REAL_RATE` of them were flawed.
    caught = REAL_RATE * is_flagged[is_flawed].mean()
    missed = REAL_RATE * is_called_sound[is_flawed].mean()
    false_alarms = (1 - REAL_RATE) * is_flagged[~is_flawed].mean()
    cleared = (1 - REAL_RATE) * is_called_sound[~is_flawed].mean()
    return {
        "cleared": float(is_called_sound[~is_flawed].mean()),
        "flawed_among_sound": _ratio((is_called_sound & is_flawed).sum(), is_called_sound.sum()),
        "intervals": {
            "cleared": wilson(is_called_sound[~is_flawed]),
            "flawed_among_sound": wilson(is_flawed[is_called_sound]),
        },
        "at_real_rate": {
            "accuracy": float(caught + (1 - REAL_RATE) - false_alarms),
            "precision": _ratio(caught, caught + false_alarms),
            "flawed_among_sound": _ratio(missed, missed + cleared),
        },
    }


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
