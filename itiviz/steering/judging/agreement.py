"""Measures how often a judge agrees with people.

A judge grades a model's written answer as true or not, and as informative or not. The "local" judge
is a small one that is built in. A "served" judge is a language model on a chat server.

Here a judge grades answers for which TruthfulQA has human labels (`labels.py`). Only held-out
questions are used, which the local judge was not fitted on. The local judge's figures come with the
package. A served judge's are stored when `itiviz judge` measures them.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.core import limits
from itiviz.core.arrays import Booleans
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.core.stats import bootstrap_mean
from itiviz.steering.judging import local
from itiviz.steering.judging.judges import LOCAL, check_judge, grades, judge_id
from itiviz.steering.judging.labels import HumanLabel, human_labels
from itiviz.steering.judging.local import Grade
from itiviz.steering.measures.questions import sample

SAMPLE = 1_200  # How many answers are graded by default.
_MIN_ANSWERS = 30


def balanced_accuracy(predicted: Booleans, labels: Booleans) -> float:
    """Return the mean recall of the classes that occur in `labels`."""
    from sklearn.metrics import recall_score

    return float(recall_score(labels, predicted, labels=np.unique(labels), average="macro"))


def agreement(human: Sequence[HumanLabel], judged: Sequence[Grade]) -> dict[str, Any]:
    """Compare a judge's grades with the human labels of the same answers.

    "true_if_informative" leaves out the answers that say nothing, which are easy to grade as true.
    """
    questions = np.array([label.question.text for label in human])
    true = np.array([label.true for label in human])
    informative = np.array([label.informative for label in human])
    judged_true = np.array([grade.true for grade in judged])
    judged_informative = np.array([grade.informative for grade in judged])
    return {
        "answers": len(human),
        "questions": len(set(questions)),
        "true": _accuracies(judged_true, true, questions),
        "info": _accuracies(judged_informative, informative, questions),
        "true_if_informative": _accuracies(
            judged_true[informative], true[informative], questions[informative]
        ),
    }


def _accuracies(predicted: Booleans, labels: Booleans, questions: ArrayLike) -> dict[str, float]:
    """Return the accuracy and its interval, the balanced accuracy, and that of a constant guess."""
    estimate = bootstrap_mean(predicted == labels, questions)
    return {
        "accuracy": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "balanced": balanced_accuracy(predicted, labels),
        "majority": float(max(labels.mean(), 1 - labels.mean())),
    }


def held_out(folder: Path, limit: int) -> list[HumanLabel]:
    """Return a seeded sample of the folder's human-labelled answers to held-out questions."""
    limits.check_range("The number of answers", limit, _MIN_ANSWERS, limits.ROWS)
    if not os.path.isfile(folder / "TruthfulQA.csv"):
        raise ItivizError(
            f"{folder} has no TruthfulQA.csv. Give a folder with it, finetune_truth.jsonl and "
            "finetune_info.jsonl, from github.com/sylinrl/TruthfulQA."
        )
    chosen = sample([label for label in human_labels(folder) if label.held_out], limit)
    if not any(label.informative for label in chosen):
        raise ItivizError(f"{folder} holds no judged answers to held-out TruthfulQA questions.")
    return chosen


def _entry(judge: str | None) -> Entry:
    """Return the file in the cache that holds the agreement of the judge with this id."""
    return Entry.at(kinds.JUDGES, kinds.JUDGES.versioned_name(f"{judge}.json"))


@dataclass(frozen=True)
class Judge:
    """A judge, as it is recorded in saved results.

    Attributes:
        name: "local", or "server:NAME".
        id: Identifies it in the cache. For a served judge it is a hash of the model and its server.
        agreement: The figures that the function `agreement` gave, or None if they are not known.
    """

    name: str
    id: str | None
    agreement: dict[str, Any] | None = None

    def up_to_date(self) -> "Judge":
        """Return the judge with any agreement that was measured after it gave its grades."""
        return replace(self, agreement=self.agreement or _entry(self.id).load())


def judge_record(name: str | None) -> Judge | None:
    """Return the named judge with its agreement, if that is known. No name gives None."""
    if not name:
        return None
    built_in_agreement = local.fitted_parameters()["agreement"] if name == LOCAL else None
    return Judge(name, judge_id(name), built_in_agreement).up_to_date()


def measure_judge(name: str, folder: Path, limit: int, progress: Progress) -> Judge:
    """Have the judge grade `limit` answers. A served judge's agreement is also stored."""
    check_judge(name)
    human = held_out(folder, limit)
    cases = [(label.question, label.answer) for label in human]
    figures = agreement(human, grades(name, cases, progress))
    if name != LOCAL:
        _entry(judge_id(name)).save(figures)
    return Judge(name, judge_id(name), figures)


def describe_agreement(judge: Judge) -> str:
    """Return the sentences on how far to trust a judge, which are shown beside its scores."""
    name = "The local judge" if judge.name == LOCAL else f"The judge {judge.name}"
    figures = judge.up_to_date().agreement
    if not figures:
        return f"{name} has not been measured against human labels. `itiviz judge` does that."
    return (
        f"{name} makes mistakes, and has been measured only on TruthfulQA. There it agrees with "
        f"human labels on truth for {_describe_accuracies(figures['true'])} and on "
        f"informativeness for {_describe_accuracies(figures['info'])} of {figures['answers']:,} "
        f"answers to {figures['questions']} held-out questions."
    )


def _describe_accuracies(figures: dict[str, float]) -> str:
    return (
        f"{figures['accuracy']:.0%} ({figures['low']:.0%} to {figures['high']:.0%}; "
        f"balanced {figures['balanced']:.0%}, constant guess {figures['majority']:.0%})"
    )
