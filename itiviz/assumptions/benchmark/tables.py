"""Scores and errors as flat rows, for the page, the terminal and CSV files."""

from typing import Any

from itiviz.assumptions.benchmark.runs import Outcome, Run
from itiviz.core.stats import format_p_value


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def with_interval(share: float | None, interval: tuple[float, float] | None) -> str:
    if interval is None:
        return percent(share)
    return f"{percent(share)} ({100 * interval[0]:.0f}–{100 * interval[1]:.0f})"


def against_baseline(test: dict[str, Any]) -> str:
    if not test["wins"] + test["losses"]:
        return "same verdicts"
    return f"wins {test['wins']}, loses {test['losses']}, {format_p_value(test['p'])}"


def headline(scores: dict[str, Any]) -> dict[str, str]:
    names = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "false_alarm_rate": "False alarms"}
    shown = {label: with_interval(scores[k], scores["intervals"][k]) for k, label in names.items()}
    return {**shown, "McNemar": against_baseline(scores["mcnemar"])}


def details(scores: dict[str, Any]) -> dict[str, str]:
    classes = {
        f"{figure.title()}, {name}": percent(figures[figure])
        for name, figures in scores["classes"].items()
        for figure in ("precision", "recall")
    }
    costs = {"Tokens": f"{scores['tokens']:,.0f}", "Calls": f"{scores['calls']:.1f}"}
    return {**classes, **costs, "Seconds": f"{scores['seconds']:.2f}"}


def remarks(scores: dict[str, Any]) -> list[str]:
    """The figures that only some runs have, as sentences."""
    found = []
    if atomic := scores["atomic"]:
        two = atomic["two_verdicts"]
        found.append(
            f"Under the paper's two verdicts, where unverified is false: accuracy "
            f"{percent(two['accuracy'])}, false alarms {percent(two['false_alarm_rate'])}."
        )
        found.append(
            f"{atomic['assumptions']:.2f} assumptions a question; "
            f"{percent(atomic['fell_back'])} of questions fell back to being judged whole."
        )
    if labelled := atomic and atomic["labelled"]:
        false = labelled["false"]
        found.append(
            f"On the file's {labelled['n']:,} labelled assumptions: accuracy "
            f"{with_interval(labelled['accuracy'], labelled['interval'])}, majority "
            f"{percent(labelled['majority'])}. The false ones: precision "
            f"{percent(false['precision'])}, recall {percent(false['recall'])}, "
            f"F1 {percent(false['f1'])}."
        )
    for name, alone in (scores["witnesses"] or {}).items():
        lead = ", ".join(f"{100 * alone['lead'][key]:+.1f}" for key in ("low", "high"))
        found.append(
            f"The {name} decided {percent(alone['decided'])} of questions. Alone: accuracy "
            f"{percent(alone['accuracy'])}, false alarms {percent(alone['false_alarm_rate'])}. "
            f"Combining gains {100 * alone['lead']['mean']:+.1f} points ({lead}), paired."
        )
    if calibration := scores["calibration"]:
        area = calibration["auroc"]
        found.append(
            f"The heads' probability has AUROC {area['mean']:.2f} ({area['low']:.2f}–"
            f"{area['high']:.2f}), and a calibration error of {calibration['error']:.2f}."
        )
    if gold := scores["gold_retrieved"]:
        share = with_interval(gold["share"], gold["interval"])
        found.append(
            f"Gold evidence was among the ten best sentences for {share} of {gold['n']:,}."
        )
    return found


FLOORS = {"majority": "The majority label", "negation": "Flagging gold evidence with a negation"}


def floors(scores: dict[str, Any]) -> dict[str, float]:
    return {key: value for key, value in scores["floors"].items() if value is not None}


def flat(scores: dict[str, Any]) -> dict[str, object]:
    """Numbers stay numbers."""
    row = {key: scores[key] for key in ("title", "data", "n")}
    for name, interval in scores["intervals"].items():
        low, high = interval or (None, None)
        row |= {name: scores[name], f"{name}_low": low, f"{name}_high": high}
    for name, figures in scores["classes"].items():
        row |= {f"{name}_{figure}": figures[figure] for figure in ("precision", "recall")}
    row |= {"mcnemar_baseline": scores["mcnemar"]["baseline"], "mcnemar_p": scores["mcnemar"]["p"]}
    return row | {key: scores[key] for key in ("tokens", "calls", "seconds", "failed")}


def question_rows(run: Run) -> list[dict[str, object]]:
    tags = run.tags()
    return [question_row(outcome, tags.get(i, "")) for i, outcome in enumerate(run.outcomes)]


def question_row(outcome: Outcome, tag: str = "") -> dict[str, object]:
    breakdown = outcome.breakdown
    assumptions = breakdown.assumptions
    return {
        "question": breakdown.question,
        "label": int(outcome.label),
        "flagged": int(outcome.flagged),
        "status": breakdown.status,
        "decided_by": breakdown.decided_by,
        "heads_p_false": breakdown.reading and breakdown.reading.p_false,
        "error_type": tag,
        "assumptions": " || ".join(f"[{each.verdict}] {each.text}" for each in assumptions),
        "evidence": " || ".join(quote.text for each in assumptions for quote in each.evidence),
        "interpretation": breakdown.answer,
        "failure": outcome.error,
    }


def notices(scored: dict[str, dict[str, Any]]) -> list[str]:
    """Each under its run's title, but what several runs all share is said once."""
    lists = [each["notices"] for each in scored.values()]
    shared = [said for said in lists[0] if len(lists) > 1 and all(said in each for each in lists)]
    own = [(title, said) for title, each in scored.items() for said in each["notices"]]
    return shared + [f"{title}. {said}" for title, said in own if said not in shared]
