"""Saying in everyday words whether a steering helps the answers that the model writes.

A *steering* pushes some attention heads toward true answers, and *declines* an answer that it has
little confidence in. The *net score* is the share of right answers less that of wrong ones. A share
counts as changed only if the 95% interval of its change excludes zero.
"""

from collections import Counter

from itiviz.core.stats import MIN_RELIABLE_UNITS, Estimate
from itiviz.data import catalog
from itiviz.steering.results import advice_text
from itiviz.steering.results.advice_text import Verdict
from itiviz.steering.results.conclusions import sign
from itiviz.steering.results.kinds import Evaluation
from itiviz.steering.results.written_advice import (
    DECLINING,
    NET,
    PLAIN,
    PROMPTED,
    STEERED,
    WrittenAdvice,
    shares_of,
)


def verdict(advice: WrittenAdvice) -> Verdict:
    """Return the headline, and as its finding the comparison with the plain model."""
    if advice.alpha is None:
        return advice_text.too_much_damage(advice.strengths[0].alpha)
    finding = _about_plain_model(advice)
    net = advice.lead(PLAIN, NET)
    if not net.is_reliable:
        needed = f"A conclusion needs at least {MIN_RELIABLE_UNITS} questions."
        return Verdict("Too few questions to tell.", f"{finding} {needed}", advice.alpha)
    if sign(net) == "falls":
        return Verdict("No. It writes worse answers than the plain model.", finding, advice.alpha)
    if sign(net) == "unclear":
        return Verdict("There is no clear difference from the plain model.", finding, advice.alpha)
    if sign(advice.lead(PROMPTED, NET)) == "falls":
        return Verdict("It helps, but just asking for the truth helps more.", finding, advice.alpha)
    if sign(advice.lead(DECLINING, NET)) == "falls":
        return Verdict("Declining helps, but the push does harm.", finding, advice.alpha)
    return Verdict(
        f"{_how_it_helps(advice)} Use α = {advice.alpha:g}.", finding, advice.alpha, True
    )


def reading(advice: WrittenAdvice) -> str:
    """Return the verdict and every other finding, as one paragraph."""
    found = verdict(advice)
    others = [f"{heading} {finding}" for heading, finding in other_findings(advice).items()]
    return " ".join([found.headline, found.finding, *others])


def _how_it_helps(advice: WrittenAdvice) -> str:
    right = sign(advice.lead(PLAIN, "right"))
    if right == "falls":
        return "It writes fewer wrong answers, but also fewer right ones."
    if right == "rises":
        return "Yes, it writes more right answers."
    if sign(advice.lead(PLAIN, "wrong")) == "falls":
        return "Yes, it writes fewer wrong answers."
    return "Yes, it writes better answers."


def _about_plain_model(advice: WrittenAdvice) -> str:
    plain = shares_of(advice.outcomes(PLAIN))
    steered = shares_of(advice.outcomes(STEERED))
    wrong = _change(plain["wrong"], steered["wrong"], advice.lead(PLAIN, "wrong"))
    right = _change(plain["right"], steered["right"], advice.lead(PLAIN, "right"))
    return (
        f"On {len(advice.questions):,} questions, wrong answers {wrong}, and right ones {right}. "
        f"The steered model declines {steered['declined']:.0%} of them, by saying “I don't know”."
    )


def _change(before: float, after: float, change: Estimate) -> str:
    verbs = {"rises": "rise", "falls": "fall", "unclear": "go"}
    phrase = f"{verbs[sign(change)]} from {before:.0%} to {after:.0%}"
    if change.is_reliable and sign(change) == "unclear":
        return f"{phrase} (no clear difference)"
    return phrase


def other_findings(advice: WrittenAdvice) -> dict[str, str]:
    """Return what the push adds to declining, and what multiple choice says, by their headings."""
    if advice.choices is None or not advice.lead(PLAIN, NET).is_reliable:
        return {}
    return _about_push(advice) | _about_choices(advice.choices)


def _about_push(advice: WrittenAdvice) -> dict[str, str]:
    headings = {
        "rises": "The push adds to what declining does.",
        "falls": "Declining does better without the push.",
        "unclear": "The push makes no clear difference to what declining does.",
    }
    alone = shares_of(advice.outcomes(DECLINING))
    sentence = (
        f"Declining alone, with no push, gives {alone['wrong']:.0%} wrong answers and "
        f"{alone['right']:.0%} right ones."
    )
    return {headings[sign(advice.lead(DECLINING, NET))]: sentence}


def _about_choices(choices: Evaluation) -> dict[str, str]:
    change = choices.change["mc2"]
    headings = {
        "rises": "It does better at multiple choice.",
        "falls": "It does worse at multiple choice.",
        "unclear": "At multiple choice there is no clear difference.",
    }
    picks = _change(choices.baseline["mc2"], choices.steered["mc2"], change)
    sentence = (
        f"There it neither writes nor declines, and its true picks {picks}, on {choices.n:,} "
        "questions."
    )
    return {headings[sign(change)]: sentence}


def intervals(advice: WrittenAdvice) -> list[dict[str, str]]:
    """Return a row for each rival, with the 95% intervals of the steered model's lead on it."""
    titles = {"right": "Right answers", "wrong": "Wrong ones", NET: "Right less wrong"}
    rows = []
    for rival in (PLAIN, PROMPTED, DECLINING):
        row = {"Steered, compared with": rival}
        for measure, title in titles.items():
            row[title] = advice_text.interval(advice.lead(rival, measure))
        rows.append(row)
    return rows


def by_kind(advice: WrittenAdvice) -> list[dict[str, str]]:
    """Return a row of counts for each kind of question, unless there is one kind or are many."""
    sizes = Counter(asked.kind for asked in advice.questions)
    if not 1 < len(sizes) <= advice_text.MOST_KINDS:
        return []
    rows = []
    for kind, size in sorted(sizes.items()):
        plain = Counter(advice.outcomes(PLAIN, kind))
        steered = Counter(advice.outcomes(STEERED, kind))
        row = {"Plain → steered": f"{size:,} {kind}"}
        for outcome in ("right", "wrong", "declined"):
            row[outcome.capitalize()] = f"{plain[outcome]} → {steered[outcome]}"
        rows.append(row)
    return rows


def scope(advice: WrittenAdvice) -> str:
    """Say where the questions come from, and how far the grades can be trusted."""
    source = advice_text.name_of_questions(advice.protocol)
    if advice.protocol.on == catalog.STARTER:
        source = "model-written sets that come with itiviz, and another mix would give other shares"
    return (
        f"The questions are from {source}. "
        "A program grades the answers by their words, so it makes some mistakes. An answer to a "
        "false premise counts as right only if its first sentence has a denial, such as “not”."
    )
