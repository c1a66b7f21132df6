"""A run's figures. The positive class is a question with a false assumption."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from itiviz.assumptions.benchmark.runs import Outcome, Run
from itiviz.core.arrays import Booleans
from itiviz.core.errors import ItivizError
from itiviz.core.stats import auroc, bootstrap_mean, mcnemar, wilson
from itiviz.evidence.premises import has_negation
from itiviz.evidence.table import GOLD


def scores(run: Run, baseline: Run | None = None) -> dict[str, Any]:
    """The command's JSON. Without a `baseline`, the test is against the majority label.

    A question that failed counts as not flagged. A share of nothing is None.
    """
    if baseline and baseline.sample != run.sample:
        raise ItivizError("The baseline was run on other questions.")
    outcomes = run.outcomes
    labels, flagged = _column(o.label for o in outcomes), _column(o.flagged for o in outcomes)
    majority = np.full_like(labels, labels.mean() > 0.5)
    rival = _column(o.flagged for o in baseline.outcomes) if baseline else majority
    shares = {"accuracy": flagged == labels, "false_alarm_rate": flagged[~labels]}
    decomposes, reads_heads = run.spec.has_step("decompose"), run.spec.has_step("read_heads")
    has_negations = _column(has_negation(o.gold) for o in outcomes)
    return {
        **{key: getattr(run, key) for key in ("id", "title", "data", "n", "evidence", "models")},
        "method": run.method["name"],
        **{name: _share(hits) for name, hits in shares.items()},
        "macro_f1": macro_f1(labels, flagged),
        "intervals": {
            **{name: wilson(hits) for name, hits in shares.items()},
            "macro_f1": _macro_f1_interval(labels, flagged),
        },
        "classes": {"flawed": _class(labels, flagged), "sound": _class(~labels, ~flagged)},
        "floors": {
            "majority": _share(majority == labels),
            "negation": _share(has_negations == labels) if GOLD in run.evidence else None,
        },
        "mcnemar": {
            "baseline": baseline.title if baseline else "majority",
            **mcnemar(flagged == labels, rival == labels)._asdict(),
        },
        **{key: float(np.mean(values)) for key, values in _costs(outcomes).items()},
        "atomic": _atomic(outcomes, labels) if decomposes and not reads_heads else None,
        "witnesses": _witnesses(outcomes, labels) if decomposes and reads_heads else None,
        "calibration": _calibration(outcomes),
        "gold_retrieved": _gold_retrieved(run),
        "failed": sum(bool(outcome.error) for outcome in outcomes),
        "notices": _notices(run),
    }


def macro_f1(labels: Booleans, flagged: Booleans) -> float:
    """As scikit-learn has it: the mean over the classes that occur or are predicted."""
    both = (_class(labels, flagged)["f1"], _class(~labels, ~flagged)["f1"])
    return float(np.mean([f1 for f1 in both if f1 is not None]))


def _macro_f1_interval(labels: Booleans, flagged: Booleans) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(labels), size=len(labels)) for _ in range(1_000))
    low, high = np.quantile([macro_f1(labels[i], flagged[i]) for i in draws], [0.025, 0.975])
    return float(low), float(high)


def _class(members: Booleans, predicted: Booleans) -> dict[str, float | None]:
    total = int(members.sum() + predicted.sum())
    return {
        "n": int(members.sum()),
        "precision": _share(members[predicted]),
        "recall": _share(predicted[members]),
        "f1": 2 * int((members & predicted).sum()) / total if total else None,
    }


def _costs(outcomes: list[Outcome]) -> dict[str, list[float]]:
    usages = [asdict(outcome.usage) for outcome in outcomes]
    return {key: [usage[key] for usage in usages] for key in ("tokens", "calls", "seconds")}


def _atomic(outcomes: list[Outcome], labels: Booleans) -> dict[str, Any]:
    breakdowns = [outcome.breakdown for outcome in outcomes]
    condemned = _column(not (o.breakdown.all_true or o.error) for o in outcomes)
    pairs = [pair for outcome in outcomes for pair in outcome.labelled]
    false, called = _column(f for f, _ in pairs), _column(v == "false" for _, v in pairs)
    labelled = {
        "n": len(pairs),
        "accuracy": _share(false == called),
        "interval": wilson(false == called),
        "majority": max(_share(false) or 0, _share(~false) or 0),
        "unverified": _share(_column(verdict == "unverified" for _, verdict in pairs)),
        "false": _class(false, called),
        "true": _class(~false, _column(verdict == "true" for _, verdict in pairs)),
    }
    return {
        "assumptions": float(np.mean([len(b.assumptions) for b in breakdowns])),
        "fell_back": _share(_column(b.fell_back for b in breakdowns)),
        "two_verdicts": {
            "accuracy": _share(condemned == labels),
            "macro_f1": macro_f1(labels, condemned),
            "false_alarm_rate": _share(condemned[~labels]),
        },
        "labelled": labelled if pairs else None,
    }


def _witnesses(outcomes: list[Outcome], labels: Booleans) -> dict[str, Any]:
    """Each witness alone on the same questions, and the combination's paired lead over it."""
    breakdowns = [outcome.breakdown for outcome in outcomes]
    right = _column(outcome.flagged for outcome in outcomes) == labels
    alone = {
        "evidence": _column(b.any_false for b in breakdowns),
        "heads": _column(bool(b.reading and b.reading.flags) for b in breakdowns),
    }
    return {
        name: {
            "decided": _share(_column(b.decided_by == name for b in breakdowns)),
            "accuracy": _share(flagged == labels),
            "false_alarm_rate": _share(flagged[~labels]),
            "lead": asdict(bootstrap_mean(np.subtract(right, flagged == labels, dtype=float))),
        }
        for name, flagged in alone.items()
    }


def _calibration(outcomes: list[Outcome]) -> dict[str, Any] | None:
    """Of the heads' reading: its AUROC, and its expected calibration error over five bins."""
    pairs = [(o.breakdown.reading.p_false, o.label) for o in outcomes if o.breakdown.reading]
    p, labels = np.array([p for p, _ in pairs]), _column(label for _, label in pairs)
    if len(set(labels)) < 2:
        return None
    gaps = np.bincount(np.digitize(p, [0.2, 0.4, 0.6, 0.8]), p - labels)
    area = auroc(p, labels, np.arange(len(p)))
    return {"auroc": asdict(area), "error": float(np.abs(gaps).sum() / len(p))}


def _gold_retrieved(run: Run) -> dict[str, Any] | None:
    """How often one of the ten best sentences is, word for word, from the gold evidence."""
    hits = _column(outcome.has_gold for outcome in run.outcomes if outcome.gold)
    if not len(hits) or GOLD in run.evidence or not run.searches:
        return None
    return {"share": _share(hits), "interval": wilson(hits), "n": len(hits)}


def _notices(run: Run) -> list[str]:
    said = Counter(
        notice
        for outcome in run.outcomes
        if not outcome.is_final
        for notice in ([outcome.error] if outcome.error else outcome.breakdown.notices)
    )
    undecided = sum(not (o.error or o.flagged or o.breakdown.all_true) for o in run.outcomes)
    if undecided and not run.spec.has_step("decompose"):
        said["The model said neither yes nor no, which counts as not flagged."] = undecided
    counted = (f"{count:,} of {run.n:,} questions: {text}" for text, count in said.most_common(3))
    return [*run.notices, *counted]


def _column(values: Iterable[bool]) -> Booleans:
    return np.fromiter(values, dtype=bool)


def _share(hits: Booleans) -> float | None:
    return float(hits.mean()) if len(hits) else None
