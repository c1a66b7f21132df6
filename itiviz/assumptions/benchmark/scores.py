"""Scores a benchmark run: one checking method applied to questions with known labels.

A question is "flawed" if it rests on a false assumption, and "sound" if not. Flawed is the positive
class, and the method "flags" the questions that it takes to be flawed. A question on which the
method failed counts as not flagged. A share whose denominator is zero is None.

An `Outcome` is one question's result. Its `breakdown` has a verdict on each assumption: true, false
or unverified. Gold evidence is the passage that the data set's authors chose as settling a
question. Some methods "decompose" a question into its assumptions, and some "read_heads": they ask
a probe on a language model's attention heads, whose score is `breakdown.reading`.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from itiviz.assumptions.benchmark.runs import Outcome, Run
from itiviz.assumptions.benchmark.trust import trust_scores
from itiviz.core.arrays import Booleans, Floats, Integers
from itiviz.core.errors import ItivizError
from itiviz.core.stats import auroc, bootstrap, bootstrap_mean, mcnemar, wilson
from itiviz.evidence.premises import has_negation
from itiviz.evidence.table import GOLD


def scores(run: Run, baseline: Run | None = None) -> dict[str, Any]:
    """Return all of a run's figures, under the keys of `itiviz benchmark --json`.

    McNemar's test compares the run with the `baseline` run, or else with the majority label.
    """
    if baseline and baseline.sample != run.sample:
        raise ItivizError("The baseline was run on other questions.")
    outcomes = run.outcomes
    labels = _booleans(outcome.label for outcome in outcomes)
    flagged = _booleans(outcome.flagged for outcome in outcomes)
    is_right = flagged == labels
    false_alarms = flagged[~labels]

    majority = np.full_like(labels, labels.mean() > 0.5)
    if baseline:
        baseline_flagged = _booleans(outcome.flagged for outcome in baseline.outcomes)
    else:
        baseline_flagged = majority

    decomposes = run.spec.has_step("decompose")
    reads_heads = run.spec.has_step("read_heads")
    return {
        "id": run.id,
        "title": run.title,
        "data": run.data,
        "n": run.n,
        "evidence": run.evidence,
        "models": run.models,
        "method": run.method["name"],
        "accuracy": _share(is_right),
        "false_alarm_rate": _share(false_alarms),
        "macro_f1": macro_f1(labels, flagged),
        "intervals": {
            "accuracy": wilson(is_right),  # Wilson's confidence interval for a proportion.
            "false_alarm_rate": wilson(false_alarms),
            "macro_f1": _macro_f1_interval(labels, flagged),
        },
        "classes": {
            "flawed": _class_scores(labels, flagged),
            "sound": _class_scores(~labels, ~flagged),
        },
        "floors": {  # The accuracies of trivial baselines.
            "majority": _share(majority == labels),
            "negation": _negation_baseline(run, labels),
        },
        "mcnemar": {
            "baseline": baseline.title if baseline else "majority",
            **mcnemar(is_right, baseline_flagged == labels)._asdict(),
        },
        "tokens": float(np.mean([outcome.usage.tokens for outcome in outcomes])),
        "calls": float(np.mean([outcome.usage.calls for outcome in outcomes])),
        "seconds": float(np.mean([outcome.usage.seconds for outcome in outcomes])),
        "atomic": _atomic_scores(outcomes, labels) if decomposes and not reads_heads else None,
        # For the method that uses both the evidence and the probe, how each does alone.
        "witnesses": _scores_by_source(outcomes, labels) if decomposes and reads_heads else None,
        "calibration": _calibration(outcomes),
        "gold_retrieved": _gold_retrieved(run),
        "failed": sum(bool(outcome.error) for outcome in outcomes),
        "notices": _notices(run),
    }


def macro_f1(labels: Booleans, flagged: Booleans) -> float:
    """Return the mean F1 of the classes that occur or are predicted.

    It equals scikit-learn's `f1_score`, which a test checks. That is not used because the bootstrap
    makes 1,000 calls, which would take 0.9 s in place of 0.05 s each time a run is shown.
    """
    f1_scores = []
    for members, predicted in ((labels, flagged), (~labels, ~flagged)):
        total = int(members.sum() + predicted.sum())
        if total:
            # F1 = 2 TP / (2 TP + FP + FN), and that denominator is `total`.
            f1_scores.append(2 * int((members & predicted).sum()) / total)
    return float(np.mean(f1_scores))


def calibration_error(probabilities: Floats, labels: Booleans) -> float:
    """Return the expected calibration error, over five bins of equal width."""
    bins = np.digitize(probabilities, [0.2, 0.4, 0.6, 0.8])
    # A bin's size times its mean gap between probability and label is the sum of its gaps.
    gap_by_bin = np.bincount(bins, weights=probabilities - labels)
    return float(np.abs(gap_by_bin).sum() / len(labels))


def _macro_f1_interval(labels: Booleans, flagged: Booleans) -> tuple[float, float]:
    def macro_f1_of(drawn: Integers) -> float:
        return macro_f1(labels[drawn], flagged[drawn])

    estimate = bootstrap(macro_f1_of, len(labels), resamples=1_000)
    return estimate.low, estimate.high


def _class_scores(members: Booleans, predicted: Booleans) -> dict[str, float | None]:
    """Return one class's size `n`, and its precision, recall and F1."""
    from sklearn.metrics import precision_recall_fscore_support

    precision, recall, f1, _ = precision_recall_fscore_support(
        members, predicted, average="binary", zero_division=np.nan
    )
    figures: dict[str, float | None] = {"n": int(members.sum())}
    for name, value in (("precision", precision), ("recall", recall), ("f1", f1)):
        figures[name] = None if np.isnan(value) else float(value)
    return figures


def _negation_baseline(run: Run, labels: Booleans) -> float | None:
    """Return the accuracy of flagging every question whose gold evidence contains a negation.

    Only runs that used the gold evidence get a figure.
    """
    if GOLD not in run.evidence:
        return None
    flagged = _booleans(has_negation(outcome.gold) for outcome in run.outcomes)
    return _share(flagged == labels)


def _atomic_scores(outcomes: list[Outcome], labels: Booleans) -> dict[str, Any]:
    """Return the extra figures of a method that splits each question into its assumptions.

    "two_verdicts" scores it as Wang and Blanco's paper does, where an unverified assumption counts
    as false. "fell_back" is the share of questions from which no assumptions could be drawn.
    """
    breakdowns = [outcome.breakdown for outcome in outcomes]
    strictly_flagged = _booleans(
        not outcome.error and not outcome.breakdown.all_true for outcome in outcomes
    )
    return {
        "assumptions": float(np.mean([len(breakdown.assumptions) for breakdown in breakdowns])),
        "fell_back": _share(_booleans(breakdown.fell_back for breakdown in breakdowns)),
        "two_verdicts": {
            "accuracy": _share(strictly_flagged == labels),
            "macro_f1": macro_f1(labels, strictly_flagged),
            "false_alarm_rate": _share(strictly_flagged[~labels]),
        },
        "labelled": _labelled_assumption_scores(outcomes),
        "trust": trust_scores([breakdown.status for breakdown in breakdowns], labels.tolist()),
    }


def _labelled_assumption_scores(outcomes: list[Outcome]) -> dict[str, Any] | None:
    """Score the verdicts on single assumptions, or return None if the data labels none."""
    pairs = [pair for outcome in outcomes for pair in outcome.labelled]
    if not pairs:
        return None
    is_false = _booleans(label for label, _ in pairs)
    verdicts = np.array([verdict for _, verdict in pairs])
    judged_false = verdicts == "false"
    is_right = is_false == judged_false
    return {
        "n": len(pairs),
        "accuracy": _share(is_right),
        "interval": wilson(is_right),
        "majority": float(max(is_false.mean(), (~is_false).mean())),
        "unverified": _share(verdicts == "unverified"),
        "false": _class_scores(is_false, judged_false),
        "true": _class_scores(~is_false, verdicts == "true"),
    }


def _scores_by_source(outcomes: list[Outcome], labels: Booleans) -> dict[str, Any]:
    """Score the evidence alone and the attention heads alone, for a method that combines them.

    "decided" is the share of questions that the source decided. "lead" is the combination's paired
    gain in accuracy over the source alone.
    """
    breakdowns = [outcome.breakdown for outcome in outcomes]
    combination_right = _booleans(outcome.flagged for outcome in outcomes) == labels
    flagged_by_source = {
        "evidence": _booleans(breakdown.any_false for breakdown in breakdowns),
        "heads": _booleans(
            breakdown.reading is not None and breakdown.reading.flags for breakdown in breakdowns
        ),
    }
    figures = {}
    for source, flagged in flagged_by_source.items():
        source_right = flagged == labels
        gain = np.subtract(combination_right, source_right, dtype=float)
        decided = _booleans(breakdown.decided_by == source for breakdown in breakdowns)
        figures[source] = {
            "decided": _share(decided),
            "accuracy": _share(source_right),
            "false_alarm_rate": _share(flagged[~labels]),
            "lead": asdict(bootstrap_mean(gain)),
        }
    return figures


def _calibration(outcomes: list[Outcome]) -> dict[str, Any] | None:
    """Score the probability of a false assumption that was read from the attention heads.

    Returns None unless both flawed and sound questions have one.
    """
    pairs = [
        (outcome.breakdown.reading.p_false, outcome.label)
        for outcome in outcomes
        if outcome.breakdown.reading
    ]
    p_false = np.array([probability for probability, _ in pairs])
    labels = _booleans(label for _, label in pairs)
    if len(set(labels)) < 2:
        return None
    # The interval resamples `groups`, and here each question is a group of its own.
    area = auroc(p_false, labels, groups=np.arange(len(labels)))
    return {"auroc": asdict(area), "error": calibration_error(p_false, labels)}


def _gold_retrieved(run: Run) -> dict[str, Any] | None:
    """Return how often one of the search's ten best sentences is quoted from the gold evidence."""
    hits = _booleans(outcome.has_gold for outcome in run.outcomes if outcome.gold)
    if len(hits) == 0 or GOLD in run.evidence or not run.searches:
        return None
    return {"share": _share(hits), "interval": wilson(hits), "n": len(hits)}


def _notices(run: Run) -> list[str]:
    """Return the run's own notices, and the three commonest problems with single questions."""
    problems: Counter[str] = Counter()
    undecided = 0
    for outcome in run.outcomes:
        if outcome.error:
            problems[outcome.error] += 1
            continue
        if not outcome.is_final:
            problems.update(outcome.breakdown.notices)
        if not outcome.flagged and not outcome.breakdown.all_true:
            undecided += 1
    if undecided and not run.spec.has_step("decompose"):
        problems["The model said neither yes nor no, which counts as not flagged."] = undecided

    notices = list(run.notices)
    for problem, count in problems.most_common(3):
        notices.append(f"{count:,} of {run.n:,} questions: {problem}")
    return notices


def _booleans(values: Iterable[bool]) -> Booleans:
    return np.fromiter(values, dtype=bool)


def _share(hits: Booleans) -> float | None:
    return float(hits.mean()) if len(hits) else None
