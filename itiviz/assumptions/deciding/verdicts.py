"""Giving one statement its verdict: true, false or unverified.

With evidence, this also picks the sentence to show first, and corrects a false statement. Without
evidence, a language model may give its own judgement.

The statement is an `Assumption`, and the validator is the model that judges it. A `Match` is a
retrieved sentence with its search scores. A `Stance` holds the probabilities that the statement is
supported and contradicted. The caution is the threshold on the latter for calling it false.
`Signals` runs the validator on the evidence and keeps the results, and `decide` weighs them.
"""

from collections.abc import Sequence
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Quote, Verdict
from itiviz.assumptions.deciding.decision import decide
from itiviz.assumptions.deciding.signals import Signals
from itiviz.assumptions.deciding.validator import NO_STANCE, Validator
from itiviz.evidence.ranking import Match
from itiviz.models.clients.messages import Stance

_CONFIDENT = 0.9
_CANDIDATE_SENTENCES = 5  # How many of the best matches may be the one that is shown first.


def judge_with_evidence(
    assumption: Assumption, matches: Sequence[Match], validator: Validator, caution: float
) -> Assumption:
    """Return the assumption with its verdict and evidence. The deciding sentence comes first."""
    signals = Signals(assumption.text, matches, validator)
    assumption = _with_verdict(assumption, decide(signals), false_above=caution, true_above=0.5)

    deciding = matches[0]
    if assumption.verdict == "true" and len(matches) > 1:
        deciding = _supporting_sentence(signals)
    elif assumption.verdict == "false":
        deciding, correction = _refuting_sentence(signals)
        assumption = replace(assumption, correction=correction)

    deciding_first = sorted(matches, key=lambda match: match != deciding)
    quotes = tuple(to_quote(match, signals.single_stances.get(match)) for match in deciding_first)
    return replace(assumption, evidence=quotes, basis="evidence")


def judge_without_evidence(
    assumption: Assumption, validator: Validator, caution: float
) -> Assumption:
    """Ask a language model for its own judgement, which counts only if it is confident."""
    stance = validator.stance("", assumption.text)
    if stance == NO_STANCE:
        return assumption
    false_above = max(caution, _CONFIDENT)
    assumption = _with_verdict(assumption, stance, false_above=false_above, true_above=_CONFIDENT)
    return replace(assumption, basis="model")


def _with_verdict(
    assumption: Assumption, stance: Stance, *, false_above: float, true_above: float
) -> Assumption:
    verdict: Verdict
    if stance.contradicts > false_above:
        verdict = "false"
    elif stance.supports > true_above:
        verdict = "true"
    else:
        verdict = "unverified"
    # The probability that the evidence leaves open counts half for each side. So this is
    # contradicts + (1 - supports - contradicts) / 2. `p_refuted` is without that half.
    p_false = (1 + stance.contradicts - stance.supports) / 2
    return replace(assumption, verdict=verdict, p_false=p_false, p_refuted=stance.contradicts)


def _supporting_sentence(signals: Signals) -> Match:
    """Return the first sentence that supports the statement alone, or else the best match."""
    for match in signals.matches[:_CANDIDATE_SENTENCES]:
        if signals.single_stance(match).supports > 0.5:
            return match
    return signals.matches[0]


def _refuting_sentence(signals: Signals) -> tuple[Match, str]:
    """Return the sentence that tells most against the statement, and the correction.

    The correction is the statement with the right name, date or number, where the evidence clearly
    gives one. Otherwise it is the sentence itself.
    """
    # The statement with a name, date or number replaced by the one that the evidence has.
    substitution = signals.substitution
    if (
        substitution
        and substitution.supports > _CONFIDENT
        and signals.single_stance(substitution.match).contradicts > 0.5
    ):
        return substitution.match, substitution.text

    candidates = signals.matches[:_CANDIDATE_SENTENCES]
    strongest = max(candidates, key=lambda match: _refutation_rank(signals, match))
    return strongest, strongest.excerpt.as_quote


def _refutation_rank(signals: Signals, match: Match) -> tuple[int, float, float]:
    """Rank a sentence by how strongly it contradicts the statement, in coarse grades.

    The model can be sure from its own knowledge, whatever the sentence says. So within a grade,
    the sentence that shares more of the statement's words wins.
    """
    p_contradicts = signals.single_stance(match).contradicts
    if p_contradicts > 0.8:
        grade = 3
    elif p_contradicts > 0.5:
        grade = 2
    elif signals.adds_negation(match):
        grade = 1
    else:
        grade = 0
    return grade, match.coverage, p_contradicts * match.cosine


def to_quote(match: Match, stance: Stance | None = None) -> Quote:
    """Turn a retrieved sentence into the record that the user sees.

    `stance` is given if the validator has judged this sentence alone.
    """
    excerpt = match.excerpt
    before, after = excerpt.surrounding_text()
    return Quote(
        text=excerpt.as_quote,
        source=excerpt.passage.source,
        url=excerpt.passage.url,
        supports=None if stance is None else stance.supports,
        contradicts=None if stance is None else stance.contradicts,
        section=" > ".join(excerpt.passage.section),
        page=excerpt.unit.page,
        before=before,
        after=after,
    )
