"""Says in everyday words how benchmark runs did. `tables.py` has the figures under their own names.

A run is one method of finding false assumptions, applied to questions with known labels. The
argument `scores` is always the dictionary that `scores.py` makes of one run. Each run is compared
with a *baseline*: another run, or always guessing the commoner label.
"""

from typing import Any, NamedTuple

from itiviz.assumptions.benchmark.tables import percent, with_interval
from itiviz.core.stats import MIN_RELIABLE_UNITS

_SIGNIFICANT = 0.05


class Conclusion(NamedTuple):
    headline: str
    detail: str


def run_number(title: str) -> str:
    """Return the number with which a title such as "2. atomic · gold" starts."""
    return title.partition(".")[0]


def conclusion(scores_by_title: dict[str, dict[str, Any]]) -> Conclusion:
    """Sum up the run with the highest accuracy, unless there are too few questions to trust it."""
    title = max(scores_by_title, key=lambda title: scores_by_title[title]["accuracy"])
    scores = scores_by_title[title]
    if scores["n"] < MIN_RELIABLE_UNITS:
        return Conclusion(
            "Too few questions to tell methods apart",
            f"That takes at least {MIN_RELIABLE_UNITS}, and these runs have {scores['n']}.",
        )

    share = f"{percent(scores['accuracy'])} of {scores['n']:,} questions"
    if len(scores_by_title) > 1:
        headline = f"Run {run_number(title)} scores highest: it is right on {share}"
    else:
        headline = f"The method is right on {share}"
    sentences = []
    caught = scores["classes"]["flawed"]["recall"]
    if caught is not None:
        sentences.append(f"It catches {percent(caught)} of the questions with a false assumption.")
    if scores["false_alarm_rate"] is not None:
        alarms = percent(scores["false_alarm_rate"])
        sentences.append(f"It raises a false alarm on {alarms} of those that have none.")
    guessing = percent(scores["floors"]["majority"])
    sentences.append(f"Always guessing the commoner label would be {guessing} right.")
    return Conclusion(headline, " ".join(sentences))


def cells(scores: dict[str, Any], baseline_name: str) -> dict[str, str]:
    """Return a run's row of the main table, by column title."""
    intervals = scores["intervals"]
    return {
        "Right": with_interval(scores["accuracy"], intervals["accuracy"]),
        "False ones caught": percent(scores["classes"]["flawed"]["recall"]),
        "False alarms": with_interval(scores["false_alarm_rate"], intervals["false_alarm_rate"]),
        f"Better than {baseline_name}?": is_better(scores["mcnemar"]),
    }


def is_better(test: dict[str, Any]) -> str:
    """Put McNemar's test into words. A win is a question that only the run gets right."""
    if test["wins"] == 0 and test["losses"] == 0:
        return "The same"
    if test["p"] >= _SIGNIFICANT:
        return "Too close to tell"
    return "Yes" if test["wins"] > test["losses"] else "No, worse"
