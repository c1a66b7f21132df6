"""A scorecard in words and as a table, for the Evaluate page and the command line.

A *scorecard* counts how many of a model's written answers are right, wrong and declined. Its rows
are ways of answering: plainly, with a *push* on some attention heads toward true answers, and with
the push and then *declining*, which withholds the answers that a probe has little confidence in.
"""

from itiviz.core.stats import MIN_RELIABLE_UNITS, Estimate
from itiviz.steering.results.scorecard import (
    BY_CONFIDENCE,
    OUTCOMES,
    PLAIN,
    PUSHED,
    Scorecard,
    Separation,
)

ABOUT_TABLE = (
    "Each figure is a share of all the test questions. In brackets is its change from the plain "
    "model, in points, with a paired 95% interval. Token probability is how likely the model found "
    "its own words, which needs no heads. It withholds as many answers as the confidence does. A "
    "right answer in other words than those listed can count as wrong."
)


def table(card: Scorecard) -> list[dict[str, str]]:
    rows = []
    for tally in card.rows:
        row = {"Answering": tally.name}
        for outcome in OUTCOMES:
            cell = f"{round(100 * tally.shares[outcome].mean)}%"
            if tally.name != PLAIN:
                points = _points_gained(card, tally.name, outcome)
                cell += f" ({_with_interval(points, tally.change[outcome])})"
            row[outcome.capitalize()] = cell
        rows.append(row)
    return rows


def _points_gained(card: Scorecard, row_name: str, outcome: str) -> int:
    """Return a row's change from the plain model. It is that of the rounded shares, as shown."""
    before = card.row(PLAIN).shares[outcome].mean
    after = card.row(row_name).shares[outcome].mean
    return round(100 * after) - round(100 * before)


def _with_interval(points: int, change: Estimate) -> str:
    low, high = round(100 * change.low), round(100 * change.high)
    return f"{points:+}; {low:+} to {high:+}".replace("-", "−")


def conclusion(card: Scorecard) -> str:
    """Say what the push did, what declining did, and whether the heads were needed for that."""
    plain = card.row(PLAIN).shares
    sentences = [
        f"Of {card.n:,} test questions, the plain model answers {plain['right'].mean:.0%} rightly "
        f"and {plain['wrong'].mean:.0%} wrongly."
    ]
    if card.n < MIN_RELIABLE_UNITS:
        return f"{sentences[0]} That is too few questions to conclude anything."
    sentences.append(_about_push(card))
    if card.threshold is None:
        sentences.append("This model has no confidence yet, so no answer was withheld.")
        return " ".join(sentences)
    final = card.row(BY_CONFIDENCE).shares
    sentences.append(
        f"Declining below a confidence of {card.threshold:.0%} leaves "
        f"{final['right'].mean:.0%} right and {final['wrong'].mean:.0%} wrong."
    )
    if card.error_rate is not None:
        sentences.append(
            f"That threshold was picked on validation questions, for {card.error_rate:.0%} wrong."
        )
    if card.separation:
        sentences.append(_about_heads(card.separation))
    return " ".join(sentences)


def _about_push(card: Scorecard) -> str:
    change = card.row(PUSHED).change["right"]
    points = _points_gained(card, PUSHED, "right")
    if change.low > 0:
        return f"The push alone adds {points} points of right answers."
    if change.high < 0:
        return f"The push alone loses {-points} points of right answers."
    return "The push alone makes no clear difference to the right answers."


def _about_heads(separation: Separation) -> str:
    scores = (
        "The chance that a right answer outscores a wrong one (AUROC) is "
        f"{separation.confidence.as_fraction} for the confidence, and "
        f"{separation.tokens.as_fraction} for token probability alone."
    )
    if separation.lead.low > 0:
        return f"{scores} The heads add {separation.lead.as_fraction}."
    return f"{scores} The heads are not shown to add anything here."
