"""What a study's numbers say: the best head against the floors, and where a probe fails."""

from typing import Any

import numpy as np

from itiviz.probing.splits import SPLIT_NAMES
from itiviz.probing.study import Head, Study


def beyond_the_floors(study: Study) -> str:
    """One plain sentence, judged on test rows by a paired interval."""
    lead, floors = study.estimate("lead"), study.test_baselines
    rival = "the answers' wording" if floors.words >= floors.majority else "a constant guess"
    gap = (
        f"{100 * lead.mean:+.0f} points against {rival} on {lead.n} test questions "
        f"(95% interval {100 * lead.low:+.0f} to {100 * lead.high:+.0f})"
    )
    if not lead.is_reliable:
        reading = "more questions are needed to tell what it reads"
    elif lead.low > 0:
        reading = "it reads something about truth that the words alone do not give away"
    elif lead.high < 0:
        reading = "it tells true from false less well than can be done without the model"
    else:
        reading = "this data does not show that it reads more than can be had without the model"
    return f"The best head, {study.best_head}, scores {gap}, so {reading}."


def ranked_heads(study: Study) -> list[dict[str, Any]]:
    """Every head, best first. `cosine` is between its mass-mean direction and θ."""
    cosine = (study.array("direction.mass-mean") * study.array("direction.probe")).sum(axis=-1)
    return [
        {
            "rank": rank,
            "head": str(head),
            "validation": float(study.accuracy[head]),
            "test": float(study.test_accuracy[head]),
            "cosine": float(cosine[head]),
        }
        for rank, head in enumerate(study.top_heads(study.accuracy.size), 1)
    ]


def worst_examples(study: Study, head: Head, count: int = 25) -> list[dict[str, Any]]:
    """The held-out rows that the head's probe gets wrong, the most confident first."""
    dataset, split = study.dataset, study.split
    logit = study.activations.read(*head)[0] @ study.array("weight")[head]
    logit += study.array("intercept")[head]
    wrong = np.flatnonzero(~split.train & ((logit > 0) != dataset.labels))
    return [
        {
            "question": dataset.rows[i].question,
            "answer": dataset.rows[i].answer,
            "label": "true" if dataset.rows[i].label else "false",
            "p_true": float((1 + np.tanh(logit[i] / 2)) / 2),
            "split": SPLIT_NAMES[split.part[i]],
        }
        for i in wrong[np.argsort(-np.abs(logit[wrong]))][:count]
    ]
