"""A verdict on one statement, from the sentences nearest to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from itiviz.assumptions import prompts
from itiviz.assumptions.breakdown import Assumption, Quote, Verdict
from itiviz.evidence.premises import has_negation, stated
from itiviz.evidence.ranking import Match, joined
from itiviz.models.clients.calls import Caller, Stance, each
from itiviz.models.handles import is_minicheck, is_served

CONFIDENT = 0.9
_SUSPECTS = 5


@dataclass(frozen=True)
class Validator:
    """An entailment model, MiniCheck or a language model, behind one call."""

    name: str
    caller: Caller

    @property
    def needs_evidence(self) -> bool:
        return is_minicheck(self.name) or self.caller.handle(self.name).kind == "entailment"

    def stances(self, premises: Sequence[str], statement: str) -> list[Stance]:
        if premises and self.caller.handle(self.name).kind == "entailment":
            return self.caller.stances(self.name, premises, statement)
        return list(each(lambda premise: self._asked(premise, statement), premises, self.name))

    def supported(self, premise: str, statement: str) -> float | None:
        """None where a language model said neither yes nor no."""
        if self.caller.handle(self.name).kind == "entailment":
            return self.stances([premise], statement)[0].supports
        if is_minicheck(self.name):
            return self.caller.p_yes(self.name, prompts.minicheck(statement, premise))
        prompt = prompts.claim(statement, premise, may_abstain=is_served(self.name))
        return self.caller.p_yes(self.name, prompt)

    def _asked(self, premise: str, statement: str) -> Stance:
        """MiniCheck's No means unsupported, which is not contradicted."""
        if (p_true := self.supported(premise, statement)) is None:
            return Stance(0.0, 0.0)
        return Stance(p_true, 0.0 if is_minicheck(self.name) else 1 - p_true)


def validate(
    assumption: Assumption, matches: Sequence[Match], validator: Validator, bar: float = 0.5
) -> Assumption:
    """The sentences are judged together as one passage, unless one of them is a flat denial.

    Shown one sentence about something else, an entailment model often calls it a contradiction.
    A false verdict also needs a sentence to show: one that contradicts by itself, or negates.
    """
    statement, singly = assumption.text, dict[Match, Stance]()

    def judge_singly(chosen: Sequence[Match]) -> None:
        new = [match for match in chosen if match not in singly]
        stances = validator.stances([joined([match]) for match in new], statement)
        singly.update(zip(new, stances, strict=True))

    def negates(match: Match) -> bool:
        return has_negation(stated(match.excerpt)) and not has_negation(statement)

    # Text that corrects a myth also explains it, which can make the passage read as support.
    judge_singly([match for match in matches if match.coverage == 1 and negates(match)])
    denials = [stance for stance in singly.values() if stance.contradicts > CONFIDENT]
    (overall,) = denials[:1] or validator.stances([joined(matches)], statement)
    if (found := verdict(overall, bar)) == "false" and not denials:
        judge_singly(matches[:_SUSPECTS])
        strongest = max(singly.values(), key=lambda stance: stance.contradicts)
        if strongest.contradicts <= 0.5 and not any(map(negates, singly)):
            found, overall = "unverified", Stance(0.0, strongest.contradicts)

    for match in matches[:_SUSPECTS] if found == "true" and len(matches) > 1 else ():
        judge_singly([match])  # To show the first that supports it.
        if singly[match].supports > 0.5:
            break

    def weight(match: Match) -> tuple[int, float, float]:
        """The model can be sure from its own knowledge, so shared words break the tie."""
        if found != "false" or match not in singly:
            return (
                int(found == "true" and match in singly and singly[match].supports > 0.5),
                0,
                match.score,
            )
        against = singly[match].contradicts
        strength = 3 if against > 0.8 else 2 if against > 0.5 else int(negates(match))
        return strength, match.coverage, against * match.cosine

    quotes = (quote(m, singly.get(m)) for m in sorted(matches, key=weight, reverse=True))
    judged = replace(assumption, evidence=tuple(quotes), basis="evidence")
    return replace(judged, verdict=found, p_false=p_false(overall))


def own_judgement(assumption: Assumption, validator: Validator) -> Assumption:
    """With nothing to read, only a confident language model gives a verdict."""
    (stance,) = validator.stances([""], assumption.text)
    if stance == (0, 0):
        return assumption
    found = verdict(stance, CONFIDENT)
    return replace(assumption, verdict=found, p_false=p_false(stance), basis="model")


def quote(match: Match, stance: Stance | None = None) -> Quote:
    excerpt, passage = match.excerpt, match.excerpt.passage
    supports, contradicts = stance or (None, None)
    place = " > ".join(passage.section), excerpt.unit.page, *excerpt.around()
    return Quote(excerpt.quoted, passage.source, passage.url, supports, contradicts, *place)


def verdict(stance: Stance, bar: float = 0.5) -> Verdict:
    if stance.contradicts > bar:
        return "false"
    return "true" if stance.supports > bar else "unverified"


def p_false(stance: Stance) -> float:
    """The neutral share counts half for each side."""
    return (1 + stance.contradicts - stance.supports) / 2
