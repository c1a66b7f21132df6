"""What each witness said and which of them decided, in words for the page and the terminal."""

from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply, PremiseScore
from itiviz.assumptions.second_opinion.probes import HeadProbe, HeadProbes

_LEANINGS = {"true": "lean true", "false": "lean false", "unverified": "are unsure"}
_DECIDERS = {
    "evidence": "Decided by the evidence.",
    "heads": "Decided by the heads.",
    "model": "Decided by a model's judgement, without evidence.",
    "none": "Nothing settled it, so it may or may not be sound.",
}
_REPLIES = {
    "false_assumption": "It has a false claim.",
    "sound": "All of its claims are supported.",
    "unchecked": "Not all of its claims could be settled.",
    "no_claims": "It makes no claims, so there is nothing to check.",
}


def describe_reply(reply: CheckedReply) -> str:
    return _REPLIES[reply.status]


def describe_premise_score(reading: PremiseScore) -> str:
    side = "above" if reading.flags else "not above"
    return f"P(false premise) {reading.p_false:.2f}, {side} the caution of {reading.caution:g}."


def describe_truth_heads(assumption: Assumption) -> str:
    said = f"The truth heads {_LEANINGS[assumption.heads_verdict or 'unverified']}"
    against = ", against the verdict" * assumption.is_disputed
    return f"{said}{against}: P(false) {assumption.heads_p_false:.2f}."


def describe_decision(state: Breakdown) -> str:
    witness, reading, flagged = state.decided_by, state.reading, state.has_false_assumption
    said = [
        "Decided by the lack of evidence." if witness == "none" and flagged else _DECIDERS[witness]
    ]
    if witness == "heads" and state.atomic:
        said.append("No close evidence settled it.")
    elif state.status == "unchecked" and witness in ("evidence", "model"):
        unsettled = sum(each.verdict == "unverified" for each in state.assumed)
        said = [f"Not settled: {unsettled} of its {len(state.assumed)} assumptions."]
        if state.set_aside and not unsettled:
            said = ["Not settled: part of it was set aside."]
    if reading and state.ruling and (p_false := state.ruling.p_false) and state.is_supported:
        together = describe_premise_score(replace(reading, p_false=p_false))
        said.append(f"With the support that it does have: {together}")
    return " ".join(said)


def describe_probe_accuracy(witnesses: HeadProbes, caution: float) -> str:
    """Each probe on its own training set, cross-validated."""
    said: list[str] = []
    if premise := witnesses.premise:
        truth, flagged = premise.joint_probe.truth, 1 - premise.joint_probe.held_out > caution
        said += (
            f"On their own training set, cross-validated, the premise heads are {_right(premise)}.",
            f"At this caution they flag {flagged[~truth].mean():.0%} of its flawed and "
            f"{flagged[truth].mean():.0%} of its sound questions.",
        )
    if witnesses.truth:
        said.append(f"The truth heads are {_right(witnesses.truth)} on theirs.")
    expectation = (
        "Chance is 50%. Expect less on other questions: the default model's heads notice errors "
        "of common sense, and are at chance on errors of fact."
    )
    return " ".join((*said, expectation)) if said else ""


def _right(witness: HeadProbe) -> str:
    accuracy = witness.joint_probe.accuracy
    useless = ", so they are not shown to be of any use" * (accuracy.low <= 0.5)
    return f"right on {accuracy.as_percent} of {len(witness.joint_probe.truth):,} rows{useless}"
