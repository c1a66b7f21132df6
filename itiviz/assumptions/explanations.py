"""Sentences that tell the user how the check of a question's assumptions was decided.

A verdict (true, false or unverified) rests on evidence, on a model's own judgement, or on "the
heads": probes on a language model's attention heads. The premise heads score a whole question, and
the truth heads one statement. A question is flawed if it assumes something false, and otherwise
sound. The caution is the probability above which it is flagged as flawed.

A `Breakdown` is one question's result. Its `reading` is the premise heads' score. Its `ruling` is
the final decision of the combined method, which weighs that score and the evidence.
"""

from dataclasses import replace

from itiviz.assumptions.breakdown import (
    SOUND_ABOVE,
    Assumption,
    Breakdown,
    CheckedReply,
    PremiseScore,
)
from itiviz.assumptions.second_opinion.probes import HeadProbe, HeadProbes
from itiviz.evidence.premises import has_negation

_LEANINGS = {"true": "lean true", "false": "lean false", "unverified": "are unsure"}
_DECIDED_BY = {
    "evidence": "Decided by the evidence.",
    "heads": "Decided by the heads.",
    "model": "Decided by a model's judgement, without evidence.",
    "none": "Nothing settled it, so it may or may not assume something false.",
}
_REPLY_STATUSES = {
    "false_assumption": "It has a false claim.",
    "sound": "All of its claims are supported.",
    "unchecked": "Not all of its claims could be settled.",
    "no_claims": "It makes no claims, so there is nothing to check.",
}
_WHAT_TO_EXPECT = (
    "Chance is 50%. Expect less on other questions: with the default model it notices errors "
    "of common sense, and is at chance on errors of fact."
)


def describe_reply(reply: CheckedReply) -> str:
    return _REPLY_STATUSES[reply.status]


def describe_premise_score(score: PremiseScore) -> str:
    side = "above" if score.flags else "not above"
    chance = f"The chance of a false assumption is {score.p_false:.0%}"
    return f"{chance}, {side} the threshold of {score.caution:.0%}."


def describe_truth_heads(assumption: Assumption) -> str:
    leaning = _LEANINGS[assumption.heads_verdict or "unverified"]
    if assumption.is_disputed:
        leaning += ", against the verdict"
    return f"The truth heads {leaning}: P(false) {assumption.heads_p_false:.2f}."


def yes_or_no(breakdown: Breakdown) -> str:
    """Return the evidence's "yes" or "no" to a yes/no question, and otherwise an empty string."""
    asked = breakdown.asked  # What the question asks, as a statement with its verdict.
    # To a negative question, a bare yes or no could mean either.
    if asked is None or not breakdown.has_yes_or_no or has_negation(asked.text):
        return ""
    return "yes" if asked.verdict == "true" else "no"


def describe_what_else_is_assumed(breakdown: Breakdown) -> str:
    """Say, of a yes/no question with no false assumption, how sure that is."""
    if breakdown.status == "sound" or not (breakdown.assumed or breakdown.set_aside):
        return "The question itself was not found to assume anything false."
    return "The sources do not confirm all that the question itself takes for granted."


def describe_decision(breakdown: Breakdown) -> str:
    """Say what decided a question's status, or why it is not settled."""
    description = _describe_basis(breakdown)
    if breakdown.p_flawed is not None and not breakdown.ruling:
        chance = min(max(breakdown.p_flawed, 0.01), 0.99)  # It is never shown as certain.
        description += f" The chance that the sources contradict what it assumes is {chance:.0%}."
    score, ruling = breakdown.reading, breakdown.ruling
    # The combined method lowers the heads' probability where loose evidence gives support.
    if score and ruling and ruling.p_false and breakdown.is_supported:
        lowered = describe_premise_score(replace(score, p_false=ruling.p_false))
        description += f" With the support that it does have: {lowered}"
    return description


def _describe_basis(breakdown: Breakdown) -> str:
    basis = breakdown.decided_by
    if basis == "none" and breakdown.has_false_assumption:
        return "Decided by the lack of evidence."
    if basis == "heads" and breakdown.atomic:  # Its assumptions were also checked one by one.
        return f"{_DECIDED_BY[basis]} No close evidence settled it."
    if basis in ("evidence", "model") and breakdown.status == "unchecked":
        unsettled = sum(assumption.verdict == "unverified" for assumption in breakdown.assumed)
        if breakdown.set_aside and not unsettled:  # A part of the question got no verdict at all.
            return "Part of the question got no verdict."
        if not unsettled:
            return _describe_weak_support(breakdown)
        if len(breakdown.assumed) == 1:
            return "Nothing confirms or contradicts its assumption."
        share = f"{unsettled} of its {len(breakdown.assumed)} assumptions"
        return f"Nothing confirms or contradicts {share}."
    return _DECIDED_BY[basis]


def _describe_weak_support(breakdown: Breakdown) -> str:
    """Say why a question is not sound, although no listed assumption is false or unverified."""
    if not breakdown.assumed:
        return "Nothing false was found, but the sources do not clearly support the question."
    if any(assumption.p_supported <= SOUND_ABOVE for assumption in breakdown.assumed):
        return "The sources lean toward what it assumes, but too weakly to call it sound."
    return (
        "What is listed is supported, but the question may assume more than that, "
        "and the sources do not confirm it as a whole."
    )


def describe_probe_accuracy(probes: HeadProbes, caution: float) -> str:
    """Say how each probe does on its own training set, cross-validated. It is "" with no probe."""
    sentences = []
    if probes.premise:
        # `truth` is each training question's label, and `held_out` its cross-validated P(sound).
        is_sound = probes.premise.joint_probe.truth
        p_false = 1 - probes.premise.joint_probe.held_out
        is_flagged = p_false > caution
        sentences += [
            "On training questions that it had not seen, the detector is "
            f"{_describe_accuracy(probes.premise)}.",
            f"At this threshold it flags {is_flagged[~is_sound].mean():.0%} of those with a false "
            f"assumption, and {is_flagged[is_sound].mean():.0%} of the others.",
        ]
    if probes.truth:
        sentences.append(f"On single statements it is {_describe_accuracy(probes.truth)}.")
    if sentences:
        sentences.append(_WHAT_TO_EXPECT)
    return " ".join(sentences)


def _describe_accuracy(probe: HeadProbe) -> str:
    accuracy = probe.joint_probe.accuracy
    description = f"right on {accuracy.as_percent} of {len(probe.joint_probe.truth):,} rows"
    if accuracy.low <= 0.5:  # The confidence interval reaches down to chance.
        description += ", so it is not shown to be of any use"
    return description
