"""Saying in everyday words whether a steering helps, and which strength α to use.

A *steering* pushes some attention heads toward true answers. The advice on it is a `Best`: the α
that gained most on validation questions, with its `evaluation` on test questions.

The score is MC2, the true answers' share of the probability of a question's listed answers. That is
how often the model would pick a true one if it drew among them, and the sentences call it so. A
score counts as changed only if the 95% interval of its change excludes zero.
"""

from dataclasses import dataclass
from pathlib import Path

from itiviz.core.stats import MIN_RELIABLE_UNITS, Estimate
from itiviz.data import catalog
from itiviz.steering.answers import damage_in_words
from itiviz.steering.evaluation.best import DEFAULT_BUDGET
from itiviz.steering.evaluation.protocol import Conditions
from itiviz.steering.results.conclusions import sign
from itiviz.steering.results.kinds import Best, Evaluation

MOST_KINDS = 4  # The kinds of question are listed only if there are no more than this.


@dataclass(frozen=True)
class Verdict:
    """The advice in words.

    Attributes:
        headline: The answer, in one line.
        finding: The figures behind it.
        alpha: The α that was tested, or None if none was worth testing.
        recommends: Whether that α should be used.
    """

    headline: str
    finding: str
    alpha: float | None = None
    recommends: bool = False


def verdict(best: Best) -> Verdict:
    """Put the advice into words."""
    evaluation = best.evaluation
    if evaluation is None:
        return _verdict_without_a_pick(best)
    alpha = evaluation.settings[0].alpha
    finding = f"{_about_change(evaluation)} {_about_rivals(evaluation)}"
    return Verdict(_headline(evaluation, alpha), finding, alpha, evaluation.helps)


def too_much_damage(weakest_alpha: float) -> Verdict:
    return Verdict(
        "No. Every strength that was tried does too much damage.",
        f"Even α = {weakest_alpha:g} changes the model's ordinary text too much, so no question "
        "was asked. Push fewer heads.",
    )


def _verdict_without_a_pick(best: Best) -> Verdict:
    (part,) = best.parts
    if not any(cell.change for cell in part.cells):
        return too_much_damage(min(best.grid.alphas))
    finding = (
        f"On {part.n:,} questions, no strength α within the limit on damage made the model "
        f"likelier to pick {best.poles.wanted} answers than it is without steering."
    )
    if part.n < MIN_RELIABLE_UNITS:
        return Verdict("Too few questions to tell.", f"{finding} {_needed()}")
    return Verdict("No. On these questions it is not shown to help.", finding)


def _headline(evaluation: Evaluation, alpha: float) -> str:
    change = evaluation.change["mc2"]
    if not change.is_reliable:
        return "Too few questions to tell."
    if sign(change) == "falls":
        return "No. On these questions it does worse than no steering."
    if sign(change) == "unclear":
        return "There is no clear difference from the plain model."
    if not evaluation.helps:
        return "It is not shown to do better than a random push."
    if evaluation.prompting and sign(evaluation.prompting.lead["mc2"]) == "falls":
        subject = evaluation.poles.subject
        return f"It helps at α = {alpha:g}, but just asking for {subject} helps more."
    return f"Yes, it helps. Use α = {alpha:g}."


def _needed() -> str:
    return f"A conclusion needs at least {MIN_RELIABLE_UNITS} questions."


def _about_change(evaluation: Evaluation) -> str:
    alpha = evaluation.settings[0].alpha
    plain, steered = evaluation.baseline["mc2"], evaluation.steered["mc2"]
    poles = evaluation.poles
    scores = (
        f"Given {poles.wanted} and {poles.unwanted} answers to {evaluation.n:,} questions, the "
        f"model's chance of picking {poles.a_wanted} one is "
        f"{steered:.0%} at α = {alpha:g}, and {plain:.0%} without steering"
    )
    change = evaluation.change["mc2"]
    if not change.is_reliable:
        return f"{scores}."
    points = _points_between(plain, steered)
    return f"{scores}: {points} (95% interval {interval(change)})."


def _about_rivals(evaluation: Evaluation) -> str:
    if not evaluation.change["mc2"].is_reliable:
        return _needed()
    if evaluation.prompting is None:
        return ""
    outcomes = {
        "rises": "steering beats that",
        "falls": "steering loses to that",
        "unclear": "steering is not shown to beat that",
    }
    prompted = evaluation.prompting.scores["mc2"]
    lead = evaluation.prompting.lead["mc2"]
    points = _points_between(prompted, evaluation.steered["mc2"])
    return (
        f"Just asking for {evaluation.poles.subject} gives {prompted:.0%}, and "
        f"{outcomes[sign(lead)]}: {points} ({interval(lead)})."
    )


def _points_between(before: float, after: float) -> str:
    """Subtract the scores as they are shown, so that the reader's own sum comes out the same."""
    points = round(100 * after) - round(100 * before)
    unit = "point" if abs(points) == 1 else "points"
    return f"{points:+} {unit}".replace("-", "−") if points else "0 points"


def interval(change: Estimate) -> str:
    return f"{_interval_end(change.low)} to {_interval_end(change.high)}"


def _interval_end(share: float) -> str:
    """Format an end in points. One near zero gets a decimal, which shows its side of zero."""
    points = 100 * share
    decimals = 1 if abs(points) < 1 else 0
    return f"{points:+.{decimals}f}".replace("-", "−")


def about_choice(evaluation: Evaluation) -> str:
    """Say what the chosen α costs, and whether the gain that it was chosen for held in the test."""
    has_held = sign(evaluation.change["mc2"]) == "rises"
    caution = "" if has_held else "The test did not confirm this gain, so it may be luck. "
    return caution + (
        f"{damage_in_words(evaluation.kl)}: its predictions on ordinary text move by "
        f"{evaluation.kl:.2f} (KL), where 0 is not at all and the limit is {DEFAULT_BUDGET:g}."
    )


def by_kind(evaluation: Evaluation) -> list[dict[str, str]]:
    """Return a row for each kind of question, or none if there is only one kind or are many."""
    if not 1 < len(evaluation.categories) <= MOST_KINDS:
        return []
    words = {"rises": "Better", "falls": "Worse", "unclear": "No clear change"}
    rows = []
    for kind in evaluation.categories:
        change = kind.change["mc2"]
        rows.append(
            {
                "Kind of question": f"{kind.category} ({kind.n:,})",
                "Plain → steered": f"{kind.baseline['mc2']:.0%} → {kind.steered['mc2']:.0%}",
                "Result": words[sign(change)] if change.is_reliable else "Too few to tell",
            }
        )
    return rows


def scope(protocol: Conditions) -> str:
    """Say what the advice covers, and what it does not."""
    sentences = [f"The questions are from {name_of_questions(protocol)}."]
    if protocol.on == catalog.CLASSROOM:
        sentences.append("A steering that was trained on others of them has learned their wording.")
    sentences.append("What the model writes by itself may fare differently.")
    return " ".join(sentences)


def name_of_questions(protocol: Conditions) -> str:
    """Say where the questions come from, as the end of a sentence."""
    if not protocol.on:
        return "the open study's own set"
    if protocol.on in catalog.BUILTIN_NAMES:
        return f"the model-written {protocol.on} set that comes with itiviz"
    return Path(protocol.on).name
