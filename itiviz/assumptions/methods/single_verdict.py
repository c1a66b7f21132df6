"""The methods that give one verdict on the whole question."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from itiviz.assumptions import prompts
from itiviz.assumptions.breakdown import Assumption, Breakdown, Verdict
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import quote
from itiviz.data.structure.units import pieces
from itiviz.evidence.ranking import joined
from itiviz.evidence.retrieval import unambiguous
from itiviz.models.handles import is_served

_CLASSIFIED_CHARACTERS = 800


def few_shot(case: Case) -> Iterator[Breakdown]:
    return prompted(case, shots=True)


def zero_shot(case: Case) -> Iterator[Breakdown]:
    return prompted(case, shots=False)


def prompted(case: Case, *, shots: bool) -> Iterator[Breakdown]:
    def judge(judged: Assumption, evidence: str, state: Breakdown) -> Assumption:
        served, is_statement = is_served(case.validator.name), case.config.has_step("restate")
        prompt = prompts.premise(
            judged.text, evidence, is_statement=is_statement, shots=shots, yes_is_false=served
        )
        p_yes = case.caller.p_yes(case.validator.name, prompt)
        p_false = p_yes if served or p_yes is None else 1 - p_yes
        return _decided(replace(judged, basis="evidence" if evidence else "model"), p_false)

    return _with_evidence(case, judge)


def verify_facts(case: Case) -> Iterator[Breakdown]:
    def judge(judged: Assumption, evidence: str, state: Breakdown) -> Assumption:
        if not evidence:  # Nothing found is no support, unless that is because a source failed.
            return _decided(judged, None if state.incomplete else 1.0)
        p_true = case.validator.supported(evidence, judged.text)
        return _decided(replace(judged, basis="evidence"), None if p_true is None else 1 - p_true)

    return _with_evidence(case, judge)


def _with_evidence(
    case: Case, judge: Callable[[Assumption, str, Breakdown], Assumption]
) -> Iterator[Breakdown]:
    """The judge reads the query's k best sentences, relevant or not."""
    on_statement = case.config.has_step("restate")
    text = case.statement if on_statement else case.question
    state = Breakdown(case.question, (Assumption(text),), stage="retrieval", atomic=False)
    if on_statement and text != case.question:
        for lost in case.decomposer.left_out(case.question):
            state = state.setting_aside(lost, "It is not part of the statement that was judged.")
    yield (state := replace(state, fell_back=on_statement and text == case.question))
    if not case.sources.are_none:
        state = case.searched(state)
    yield (state := replace(state, stage="validation"))
    matches = unambiguous(case.retrieval.nearest(case.query, case.config.k))
    judged = judge(Assumption(text, evidence=tuple(map(quote, matches))), joined(matches), state)
    yield replace(state, assumptions=(judged,), checked=1)


def ask_classifier(case: Case) -> Iterator[Breakdown]:
    """A long question is read in pieces, since the classifier would cut off its end."""
    parts = pieces(case.question, _CLASSIFIED_CHARACTERS)
    p_false = max(case.caller.p_false(case.classifier, part) for part in parts)
    judged = _decided(Assumption(case.question, basis="model"), p_false)
    yield Breakdown(case.question, (judged,), stage="validation", checked=1, atomic=False)


def ask_heads(case: Case) -> Iterator[Breakdown]:
    assert case.reading
    verdict: Verdict = "false" if case.reading.flags else "true"
    judged = Assumption(case.question, verdict, case.reading.p_false, basis="heads")
    yield Breakdown(case.question, (judged,), stage="validation", checked=1, atomic=False)


def _decided(assumption: Assumption, p_false: float | None) -> Assumption:
    if p_false is None:
        return assumption
    return replace(assumption, verdict="false" if p_false > 0.5 else "true", p_false=p_false)
