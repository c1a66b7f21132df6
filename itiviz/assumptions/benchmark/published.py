"""Published results on three public sets of questions with false assumptions.

They come from tables 3, 4 and 6 of Wang and Blanco, "Identifying and Answering Questions with False
Assumptions: An Interpretable Approach". They are shown beside the user's own results on the same
set. itiviz measured none of them.
"""

from typing import NamedTuple

from itiviz.data.dataset import Family

NAMES = {"qaqa": "(QA)²", "crepe": "CREPE", "falseqa": "FalseQA"}
# The questions that the paper scored, in the order of the columns below.
SETS = {
    "qaqa": "all 570 (QA)² questions",
    "crepe": "CREPE's test set",
    "falseqa": "FalseQA's test set",
}

# A title names the model, the method and the evidence.
# - Methods: "question" asks the model about the whole question after a few examples, and
#   "zero-shot" without any. "atomic" checks each assumption. "verify" asks whether the evidence
#   supports the question as a statement. "supervised" is a fine-tuned classifier.
# - Evidence is "generated" by the model, "retrieved" by a search, or "gold": the passage that the
#   set's authors chose.
# None stands where the paper has no figure.
# Accuracy on (QA)², macro-F1 on CREPE and accuracy on FalseQA, in percent.
_FIGURES = {
    "GPT-4o · question · no evidence": (72.3, 62.6, 73.8),
    "GPT-4o · question · generated": (67.0, 61.2, 73.6),
    "GPT-4o · question · retrieved": (76.5, 69.2, 83.9),
    "GPT-4o · question · gold": (86.0, 74.1, None),
    "GPT-4o · atomic · retrieved": (73.9, 69.9, 86.0),
    "GPT-4o · atomic · gold": (83.8, 73.5, None),
    "o1 · zero-shot · no evidence": (75.1, 67.2, 80.8),
    "MiniCheck-7B · verify · retrieved": (73.3, 52.6, 70.9),
    "MiniCheck-7B · verify · gold": (75.7, 54.4, None),
    "RoBERTa-large · supervised": (56.1, 62.8, 73.6),
    "Mistral 7B · question · gold": (72.4, 58.4, None),
    "Mistral 7B · atomic · retrieved": (52.6, 31.8, 57.8),
    "Mistral 7B · atomic · gold": (61.6, 33.0, None),
}


class Published(NamedTuple):
    """One system's result. `metric` is "accuracy" or "macro_f1", and `value` is from 0 to 1."""

    title: str
    metric: str
    value: float


def published(family: Family) -> list[Published]:
    """Return the paper's results on the public set of this name. Other sets have none."""
    if family not in SETS:
        return []
    column = list(SETS).index(family)
    metric = "macro_f1" if family == "crepe" else "accuracy"
    results = []
    for title, row in _FIGURES.items():
        percent = row[column]
        if percent is not None:
            results.append(Published(title, metric, round(percent / 100, 3)))
    return results
