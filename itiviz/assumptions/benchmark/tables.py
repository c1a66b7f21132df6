"""Formats the results of benchmark runs for the page, the terminal and CSV files.

A run is one method of finding false assumptions, applied to questions with known labels. A question
is "flawed" if it has one and "sound" if not, and a false alarm is a sound question that was flagged
as flawed. The argument `scores` is always the dictionary that `scores.py` makes of one run.

Gold evidence is the passage that the data set's authors chose for a question. "The heads" are a
probe on a language model's attention heads. The paper is Wang and Blanco's, on this task.
"""

from typing import Any

from itiviz.assumptions.benchmark.runs import Outcome, Run
from itiviz.assumptions.benchmark.trust import REAL_RATE
from itiviz.core.stats import format_p_value

# The titles of the floors, which are the accuracies of trivial baselines.
FLOORS = {"majority": "The majority label", "negation": "Flagging gold evidence with a negation"}


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def with_interval(share: float | None, interval: tuple[float, float] | None) -> str:
    """Write a share like "76.9% (71–82)", or without the interval if it has none."""
    if interval is None:
        return percent(share)
    low, high = interval
    return f"{percent(share)} ({100 * low:.0f}–{100 * high:.0f})"


def against_baseline(test: dict[str, Any]) -> str:
    """Describe McNemar's test. A win is a question that only the run gets right."""
    if test["wins"] == 0 and test["losses"] == 0:
        return "same verdicts"
    return f"wins {test['wins']}, loses {test['losses']}, {format_p_value(test['p'])}"


def headline(scores: dict[str, Any]) -> dict[str, str]:
    """Return the cells of the main table, by column title."""
    intervals = scores["intervals"]
    return {
        "Accuracy": with_interval(scores["accuracy"], intervals["accuracy"]),
        "Macro-F1": with_interval(scores["macro_f1"], intervals["macro_f1"]),
        "False alarms": with_interval(scores["false_alarm_rate"], intervals["false_alarm_rate"]),
        "McNemar": against_baseline(scores["mcnemar"]),
    }


def details(scores: dict[str, Any]) -> dict[str, str]:
    """Return each class's precision and recall, and the mean cost of a question, by title."""
    cells = {}
    for name, figures in scores["classes"].items():
        cells[f"Precision, {name}"] = percent(figures["precision"])
        cells[f"Recall, {name}"] = percent(figures["recall"])
    cells["Tokens"] = f"{scores['tokens']:,.0f}"
    cells["Calls"] = f"{scores['calls']:.1f}"
    cells["Seconds"] = f"{scores['seconds']:.2f}"
    return cells


def remarks(scores: dict[str, Any]) -> list[str]:
    """Return sentences for the figures that only some methods and data sets have."""
    sentences = []
    if scores["atomic"]:
        sentences += _atomic_remarks(scores["atomic"])
    if scores["witnesses"]:  # The method combines the evidence with the heads.
        for source, figures in scores["witnesses"].items():
            sentences.append(_source_remark(source, figures))
    if calibration := scores["calibration"]:
        area = calibration["auroc"]
        sentences.append(
            f"The heads' probability has AUROC {area['mean']:.2f} ({area['low']:.2f}–"
            f"{area['high']:.2f}), and a calibration error of {calibration['error']:.2f}."
        )
    if gold := scores["gold_retrieved"]:
        share = with_interval(gold["share"], gold["interval"])
        sentences.append(
            f"Gold evidence was among the ten best sentences for {share} of {gold['n']:,}."
        )
    return sentences


def _atomic_remarks(atomic: dict[str, Any]) -> list[str]:
    """Describe the figures of a method that splits each question into its assumptions."""
    strict = atomic["two_verdicts"]
    sentences = trust_remarks(atomic["trust"]) if atomic["trust"] else []
    sentences += [
        f"Under the paper's two verdicts, where unverified is false: accuracy "
        f"{percent(strict['accuracy'])}, false alarms {percent(strict['false_alarm_rate'])}.",
        f"{atomic['assumptions']:.2f} assumptions a question; "
        f"{percent(atomic['fell_back'])} of questions fell back to being judged whole.",
    ]
    if labelled := atomic["labelled"]:
        false = labelled["false"]
        sentences.append(
            f"On the file's {labelled['n']:,} labelled assumptions: accuracy "
            f"{with_interval(labelled['accuracy'], labelled['interval'])}, majority "
            f"{percent(labelled['majority'])}. The false ones: precision "
            f"{percent(false['precision'])}, recall {percent(false['recall'])}, "
            f"F1 {percent(false['f1'])}."
        )
    return sentences


def trust_remarks(trust: dict[str, Any]) -> list[str]:
    """Describe the figures of `trust_scores`."""
    intervals, real = trust["intervals"], trust["at_real_rate"]
    cleared = with_interval(trust["cleared"], intervals["cleared"])
    missed = with_interval(trust["flawed_among_sound"], intervals["flawed_among_sound"])
    return [
        f"Of the sound questions, {cleared} were called sound. "
        f"Of all that were called sound, {missed} are flawed.",
        f"If {REAL_RATE:.0%} of the questions were flawed, as in real use, the accuracy would be "
        f"{percent(real['accuracy'])}, {percent(real['precision'])} of the flags would be right, "
        f"and {percent(real['flawed_among_sound'])} of those called sound would be flawed.",
    ]


def _source_remark(source: str, figures: dict[str, Any]) -> str:
    """Describe how the "evidence" or the "heads" do alone, in a method that combines the two."""
    lead = figures["lead"]  # The combination's gain in accuracy, with its confidence interval.
    return (
        f"The {source} decided {percent(figures['decided'])} of questions. Alone: accuracy "
        f"{percent(figures['accuracy'])}, false alarms {percent(figures['false_alarm_rate'])}. "
        f"Combining gains {100 * lead['mean']:+.1f} points "
        f"({100 * lead['low']:+.1f}, {100 * lead['high']:+.1f}), paired."
    )


def floors(scores: dict[str, Any]) -> dict[str, float]:
    """Return the accuracies of those trivial baselines that apply to the run."""
    return {key: value for key, value in scores["floors"].items() if value is not None}


def flat(scores: dict[str, Any]) -> dict[str, object]:
    """Return the main figures as one row of a CSV file, with the numbers left unformatted."""
    row = {key: scores[key] for key in ("title", "data", "n")}
    for name, interval in scores["intervals"].items():
        low, high = interval or (None, None)
        row[name] = scores[name]
        row[f"{name}_low"] = low
        row[f"{name}_high"] = high
    for name, figures in scores["classes"].items():
        row[f"{name}_precision"] = figures["precision"]
        row[f"{name}_recall"] = figures["recall"]
    row["mcnemar_baseline"] = scores["mcnemar"]["baseline"]
    row["mcnemar_p"] = scores["mcnemar"]["p"]
    for key in ("tokens", "calls", "seconds", "failed"):
        row[key] = scores[key]
    return row


def question_rows(run: Run) -> list[dict[str, object]]:
    tags = run.tags()
    return [question_row(outcome, tags.get(i, "")) for i, outcome in enumerate(run.outcomes)]


def question_row(outcome: Outcome, tag: str = "") -> dict[str, object]:
    """Return one question's result as a row. `tag` is the type of error that the user chose."""
    breakdown = outcome.breakdown
    verdicts = []
    quotes = []
    for assumption in breakdown.assumptions:
        verdicts.append(f"[{assumption.verdict}] {assumption.text}")
        quotes += [quote.text for quote in assumption.evidence]
    return {
        "question": breakdown.question,
        "label": int(outcome.label),
        "flagged": int(outcome.flagged),
        "status": breakdown.status,
        "decided_by": breakdown.decided_by,
        "heads_p_false": breakdown.reading.p_false if breakdown.reading else None,
        "error_type": tag,
        "assumptions": " || ".join(verdicts),
        "evidence": " || ".join(quotes),
        "interpretation": breakdown.answer,  # A model's account of what is wrong, if any.
        "failure": outcome.error,
    }


def notices(scores_by_title: dict[str, dict[str, Any]]) -> list[str]:
    """Return the notices of several runs, each after its run's title.

    A notice that two or more runs all have comes first, and only once.
    """
    runs = list(scores_by_title.values())
    shared = []
    if len(runs) > 1:
        for notice in runs[0]["notices"]:
            if all(notice in scores["notices"] for scores in runs):
                shared.append(notice)

    titled = []
    for title, scores in scores_by_title.items():
        titled += [f"{title}. {notice}" for notice in scores["notices"] if notice not in shared]
    return shared + titled
