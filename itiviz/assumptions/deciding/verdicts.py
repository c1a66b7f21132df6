"""Giving one statement its verdict: true, false or unverified.

With evidence, this also picks the sentence to show first, which corrects a false statement. Without
evidence, a language model may give its own judgement.

The statement is an `Assumption`, and the validator is the model that judges it. A `Match` is a
retrieved sentence with its search scores. A `Stance` holds the probabilities that the statement is
supported and contradicted. The caution is the threshold on the latter for calling it false.
"""

from collections.abc import Sequence
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Quote, Verdict
from itiviz.assumptions.deciding import verifier
from itiviz.assumptions.deciding.validator import NO_STANCE, Validator
from itiviz.evidence.ranking import Match, evidence_text
from itiviz.models.clients.messages import Stance

_CONFIDENT = 0.9
_CANDIDATE_SENTENCES = 5  # How many of the best matches may be the one that is shown first.


def judge_with_evidence(
    assumption: Assumption, matches: Sequence[Match], validator: Validator, caution: float
) -> Assumption:
    """Return the assumption with its verdict and evidence. The deciding sentence comes first."""
    if validator.is_verifier:
        reading = verifier.read(validator.caller, assumption.text, lambda _piece: matches)
        assert reading is not None
        return with_evidence(assumption, reading.stance, reading.matches, caution)

    # The sentences are judged together, because a model that is shown one sentence about something
    # else often calls it a contradiction.
    stance = validator.stance(evidence_text(matches), assumption.text)
    deciding = _deciding_sentence(assumption.text, stance, matches, validator)
    deciding_first = sorted(matches, key=lambda match: match != deciding)
    return with_evidence(assumption, stance, deciding_first, caution)


def _deciding_sentence(
    statement: str, stance: Stance, matches: Sequence[Match], validator: Validator
) -> Match:
    """Return the first sentence that alone gives the stance of them all, or else the best match."""
    if len(matches) == 1 or max(stance) <= 0.5:
        return matches[0]
    for match in matches[:_CANDIDATE_SENTENCES]:
        alone = validator.stance(evidence_text([match]), statement)
        if (alone.supports if stance.supports > 0.5 else alone.contradicts) > 0.5:
            return match
    return matches[0]


def with_evidence(
    assumption: Assumption, stance: Stance, matches: Sequence[Match], caution: float
) -> Assumption:
    """Record the stance that the matches led to. The first of them is the one that decided."""
    quotes = (to_quote(matches[0], stance), *(to_quote(match) for match in matches[1:]))
    assumption = replace(assumption, evidence=quotes, basis="evidence")
    return with_verdict(assumption, stance, false_above=caution)


def judge_without_evidence(
    assumption: Assumption, validator: Validator, caution: float
) -> Assumption:
    """Ask a language model for its own judgement, which counts only if it is confident."""
    stance = validator.stance("", assumption.text)
    if stance == NO_STANCE:
        return assumption
    false_above = max(caution, _CONFIDENT)
    assumption = with_verdict(assumption, stance, false_above=false_above, true_above=_CONFIDENT)
    return replace(assumption, basis="model")


def with_verdict(
    assumption: Assumption, stance: Stance, *, false_above: float, true_above: float = 0.5
) -> Assumption:
    """Return the assumption with the verdict, probabilities and correction of this stance."""
    verdict: Verdict
    if stance.contradicts > false_above:
        verdict = "false"
    elif stance.supports > true_above:
        verdict = "true"
    else:
        verdict = "unverified"
    is_refuted = verdict == "false" and assumption.evidence
    return replace(
        assumption,
        verdict=verdict,
        # The probability that the evidence leaves open counts half for each side. So this is
        # contradicts + (1 - supports - contradicts) / 2. `p_refuted` is without that half.
        p_false=(1 + stance.contradicts - stance.supports) / 2,
        p_refuted=stance.contradicts,
        correction=assumption.evidence[0].text if is_refuted else "",
    )


def to_quote(match: Match, stance: Stance | None = None) -> Quote:
    """Turn a retrieved sentence into the record that the user sees.

    `stance` is given for the sentence that decided a verdict.
    """
    excerpt = match.excerpt
    before, after = excerpt.surrounding_text()
    return Quote(
        text=excerpt.as_quote,
        source=excerpt.passage.source,
        url=excerpt.passage.url,
        supports=None if stance is None else stance.supports,
        contradicts=None if stance is None else stance.contradicts,
        section=" > ".join(heading.rstrip(":") for heading in excerpt.passage.section),
        page=excerpt.unit.page,
        title=excerpt.passage.cited_title,
        before=before,
        after=after,
    )
