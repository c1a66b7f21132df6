"""A verdict on one statement, with the sentence to show for it and any correction."""

from collections.abc import Sequence
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Quote, Verdict
from itiviz.assumptions.deciding.decision import decided
from itiviz.assumptions.deciding.signals import Signals
from itiviz.assumptions.deciding.validator import Validator
from itiviz.evidence.ranking import Match
from itiviz.models.clients.calls import Stance

_CONFIDENT = 0.9
_SUSPECTS = 5


def validate(
    assumption: Assumption, matches: Sequence[Match], validator: Validator, caution: float
) -> Assumption:
    signals = Signals(assumption.text, matches, validator)
    judged = _judged(assumption, decided(signals), caution, 0.5)
    first = matches[0]
    if judged.verdict == "true" and len(matches) > 1:
        first = next((m for m in matches[:_SUSPECTS] if signals.alone(m).supports > 0.5), first)
    elif judged.verdict == "false":
        first, correction = _refutation(signals)
        judged = replace(judged, correction=correction)
    shown = sorted(matches, key=lambda match: match != first)
    evidence = tuple(quote(match, signals.singly.get(match)) for match in shown)
    return replace(judged, evidence=evidence, basis="evidence")


def _refutation(signals: Signals) -> tuple[Match, str]:
    """The sentence that tells most against the statement, and the correction that it gives."""
    swap = signals.swap
    if swap and swap.supports > _CONFIDENT and signals.alone(swap.match).contradicts > 0.5:
        return swap.match, swap.text

    def weight(match: Match) -> tuple[int, float, float]:
        """The model can be sure from its own knowledge, so shared words break the tie."""
        against = signals.alone(match).contradicts
        strength = 3 if against > 0.8 else 2 if against > 0.5 else int(signals.negates(match))
        return strength, match.coverage, against * match.cosine

    strongest = max(signals.matches[:_SUSPECTS], key=weight)
    return strongest, strongest.excerpt.quoted


def own_judgement(assumption: Assumption, validator: Validator, caution: float) -> Assumption:
    """With nothing to read, only a confident language model gives a verdict."""
    if (stance := validator.stance("", assumption.text)) == (0, 0):
        return assumption
    return replace(_judged(assumption, stance, max(caution, _CONFIDENT), _CONFIDENT), basis="model")


def _judged(assumption: Assumption, stance: Stance, caution: float, bar: float) -> Assumption:
    """In `p_false`, the share that the evidence leaves open counts half for each side."""
    verdict: Verdict = "true" if stance.supports > bar else "unverified"
    return replace(
        assumption,
        verdict="false" if stance.contradicts > caution else verdict,
        p_false=(1 + stance.contradicts - stance.supports) / 2,
        p_refuted=stance.contradicts,
    )


def quote(match: Match, stance: Stance | None = None) -> Quote:
    excerpt, passage = match.excerpt, match.excerpt.passage
    supports, contradicts = stance or (None, None)
    place = " > ".join(passage.section), excerpt.unit.page, *excerpt.around()
    return Quote(excerpt.quoted, passage.source, passage.url, supports, contradicts, *place)
