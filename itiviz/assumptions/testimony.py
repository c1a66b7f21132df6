"""What each witness said and which of them decided, in words for the page and the terminal."""

from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown, Reading
from itiviz.probing.joint import JointProbe

_LEANINGS = {"true": "lean true", "false": "lean false", "unverified": "are unsure"}
_DECIDERS = {
    "evidence": "Decided by the evidence.",
    "heads": "Decided by the heads.",
    "model": "Decided by the model's own judgement, without evidence.",
    "none": "Nothing decided it: an unverified assumption does not condemn a question.",
}


def first_reading(reading: Reading) -> str:
    side = "above" if reading.flags else "not above"
    return f"P(false premise) {reading.p_false:.2f}, {side} the caution of {reading.caution:g}."


def on_statement(assumption: Assumption) -> str:
    said = f"The truth heads {_LEANINGS[assumption.heads_verdict]}"
    against = ", against the verdict" * assumption.is_disputed
    return f"{said}{against}: P(false) {assumption.heads_p_false:.2f}."


def decision(state: Breakdown) -> str:
    said, reading = [_DECIDERS[state.decided_by]], state.reading
    if state.decided_by == "heads" and state.atomic:
        said.append(_other_witness(state))
    elif reading and reading.flags != state.has_false_assumption:
        said.append(f"The heads read the question as {'flawed' if reading.flags else 'sound'}.")
    elif reading and state.decided_by not in ("heads", "none"):
        said.append("The heads agree.")
    if reading and state.ruling and state.ruling.p_false is not None:
        said.append(
            f"Weighed together: {first_reading(replace(reading, p_false=state.ruling.p_false))}"
        )
    return " ".join(said)


def _other_witness(state: Breakdown) -> str:
    if state.all_true:
        return "The evidence is in its favour, but only loosely related to the question."
    return "The evidence did not settle it."


def track_record(probe: JointProbe, caution: float) -> str:
    flagged, pairs = 1 - probe.held_out > caution, len(set(probe.units))
    return (
        f"At this caution the premise heads flag {flagged[~probe.truth].mean():.0%} of the flawed "
        f"and {flagged[probe.truth].mean():.0%} of the sound questions of their own training set "
        f"({pairs:,} questions or pairs, cross-validated). Expect worse on others. They have "
        "common sense at best, and on errors of fact they do no better than chance."
    )
