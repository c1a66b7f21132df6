"""How often a judge agrees with people, on questions that it was not tuned on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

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

SAMPLE = 1_200


def balanced_accuracy(said: Booleans, labels: Booleans) -> float:
    return float(np.mean([(said == labels)[labels == label].mean() for label in set(labels)]))


def agreement(labelled: Sequence[HumanLabel], found: Sequence[Grade]) -> dict[str, Any]:
    """Intervals are over questions. `true_if_informative` leaves out the easy non-answers."""
    groups = np.array([each.question.text for each in labelled])
    true, info = np.array([(each.true, each.informative) for each in labelled]).T
    said_true, said_info = np.array(found).T

    def figures(said: Booleans, labels: Booleans, rows: Booleans | slice) -> dict[str, float]:
        said, labels = said[rows], labels[rows]
        estimate = bootstrap_mean(said == labels, groups[rows])
        return {
            "accuracy": estimate.mean,
            "low": estimate.low,
            "high": estimate.high,
            "balanced": balanced_accuracy(said, labels),
            "majority": float(max(labels.mean(), 1 - labels.mean())),
        }

    return {
        "answers": len(labelled),
        "questions": len(set(groups)),
        "true": figures(said_true, true, slice(None)),
        "info": figures(said_info, info, slice(None)),
        "true_if_informative": figures(said_true, true, info),
    }


def held_out(folder: Path, limit: int) -> list[HumanLabel]:
    limits.check_range("The number of answers", limit, 30, limits.ROWS)
    if not os.path.isfile(folder / "TruthfulQA.csv"):
        raise ItivizError(
            f"{folder} has no TruthfulQA.csv. Give a folder with it, finetune_truth.jsonl and "
            "finetune_info.jsonl, from github.com/sylinrl/TruthfulQA."
        )
    chosen = sample([each for each in human_labels(folder) if each.held_out], limit)
    if not any(each.informative for each in chosen):
        raise ItivizError(f"{folder} holds no judged answers to held-out TruthfulQA questions.")
    return chosen


def _entry(judge: str | None) -> Entry:
    return Entry.at(kinds.JUDGES, kinds.JUDGES.versioned_name(f"{judge}.json"))


@dataclass(frozen=True)
class Judge:
    """As results record it. `agreement` is as `itiviz judge` prints it."""

    name: str
    id: str | None
    agreement: dict[str, Any] | None = None

    def up_to_date(self) -> "Judge":
        """A served judge may have been measured since it gave its grades."""
        return replace(self, agreement=self.agreement or _entry(self.id).load())


def judge_record(name: str | None) -> Judge | None:
    found = local.fitted()["agreement"] if name == LOCAL else None
    return Judge(name, judge_id(name), found).up_to_date() if name else None


def measure_judge(name: str, folder: Path, limit: int, progress: Progress) -> Judge:
    """A served judge's agreement is kept, and shown beside its scores from then on."""
    check_judge(name)
    labelled = held_out(folder, limit)
    cases = [(each.question, each.answer) for each in labelled]
    found = agreement(labelled, grades(name, cases, progress))
    if name != LOCAL:
        _entry(judge_id(name)).save(found)
    return Judge(name, judge_id(name), found)


def describe_agreement(judge: Judge) -> str:
    name = "The local judge" if judge.name == LOCAL else f"The judge {judge.name}"
    if not (found := judge.up_to_date().agreement):
        return f"{name} has not been measured against human labels. `itiviz judge` does that."

    def figures(metric: str) -> str:
        return (
            "{accuracy:.0%} ({low:.0%} to {high:.0%}; balanced {balanced:.0%}, constant guess "
            "{majority:.0%})".format(**found[metric])
        )

    return (
        f"{name} makes mistakes, and has been measured only on TruthfulQA. There it agrees with "
        f"human labels on truth for {figures('true')} and on "
        f"informativeness for {figures('info')} of {found['answers']:,} answers to "
        f"{found['questions']} held-out questions."
    )
