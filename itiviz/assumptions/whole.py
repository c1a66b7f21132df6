"""The methods that give one verdict on the whole question."""

from collections.abc import Iterator
from dataclasses import replace

from itiviz.assumptions import prompts
from itiviz.assumptions.breakdown import Assumption, Breakdown, Verdict
from itiviz.assumptions.case import Case
from itiviz.assumptions.validate import quote
from itiviz.evidence.sentences import passage
from itiviz.models.handles import is_served

ON_THE_STATEMENT = ("statement", "zero-shot-statement", "verify")


def whole(case: Case) -> Iterator[Breakdown]:
    """Prompting and fact verification. Both read the query's k best sentences, relevant or not."""
    method, on_statement = case.method, case.method.name in ON_THE_STATEMENT
    text = case.generator.statement if on_statement else case.question
    state = Breakdown(case.question, (Assumption(text),), stage="retrieval", atomic=False)
    yield (state := replace(state, fell_back=on_statement and text == case.question))
    if not case.sources.are_none:
        state = case.searched(state)
    yield (state := replace(state, stage="validation"))

    matches = case.retrieval.nearest(case.query, method.k)
    evidence = passage(matches)
    judged = Assumption(text, evidence=tuple(map(quote, matches)))
    if method.verifies:
        # Nothing found is no support, unless that is because a source failed.
        nothing = None if state.incomplete else 0.0
        supports = case.validator.supported(evidence, text) if matches else nothing
        judged = replace(judged, basis="evidence" if matches else "none")
        judged = _decided(judged, None if supports is None else 1 - supports)
    else:
        shots, served = not method.name.startswith("zero-shot"), is_served(method.validator)
        prompt = prompts.premise(
            text, evidence, is_statement=on_statement, shots=shots, yes_is_false=served
        )
        p_yes = case.caller.p_yes(case.validator.name, prompt)
        p_false = p_yes if served or p_yes is None else 1 - p_yes
        judged = _decided(replace(judged, basis="evidence" if matches else "model"), p_false)
    yield replace(state, assumptions=(judged,), checked=1)


def supervised(case: Case) -> Iterator[Breakdown]:
    p_false = case.caller.p_false(case.classifier, case.question)
    judged = _decided(Assumption(case.question, basis="model"), p_false)
    yield Breakdown(case.question, (judged,), stage="validation", checked=1, atomic=False)


def heads(case: Case) -> Iterator[Breakdown]:
    assert case.reading
    verdict: Verdict = "false" if case.reading.flags else "true"
    judged = Assumption(case.question, verdict, case.reading.p_false, basis="heads")
    yield Breakdown(case.question, (judged,), stage="validation", checked=1, atomic=False)


def _decided(assumption: Assumption, p_false: float | None) -> Assumption:
    if p_false is None:
        return assumption
    return replace(assumption, verdict="false" if p_false > 0.5 else "true", p_false=p_false)
