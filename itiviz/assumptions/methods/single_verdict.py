"""The methods that give one verdict on a whole question, without splitting it into assumptions.

All but the last are from Wang and Blanco, "Identifying and Answering Questions with False
Assumptions: An Interpretable Approach".

- `few_shot` and `zero_shot` ask a language model whether the question assumes something false.
- `verify_facts` calls the question flawed unless the evidence supports it.
- `ask_classifier` asks an encoder that was fine-tuned on labelled questions.
- `ask_heads` asks a probe on a language model's attention heads.

Each takes a `Case`, the question with its settings, models and evidence, and yields its result, a
`Breakdown`, as it grows. The one "assumption" in it is the question itself or, if the method has
the "restate" step, the question rewritten as a statement. The verdict "false" means that the
question is flawed: it assumes something false. The validator is the model that is asked.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from itiviz.assumptions import prompts
from itiviz.assumptions.breakdown import Assumption, Breakdown, Verdict
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import to_quote
from itiviz.data.structure.units import pieces
from itiviz.evidence.ranking import evidence_text
from itiviz.evidence.retrieval import without_possible_myths
from itiviz.models.handles import is_served

_CLASSIFIER_CHARACTERS = 800  # The fine-tuned encoder reads a longer question in pieces.
_NOT_IN_STATEMENT = "It is not part of the statement that was judged."

# Gives a text its verdict, from the evidence as one string and the breakdown so far.
_Judge = Callable[[Assumption, str, Breakdown], Assumption]


def few_shot(case: Case) -> Iterator[Breakdown]:
    return _ask_language_model(case, with_examples=True)


def zero_shot(case: Case) -> Iterator[Breakdown]:
    return _ask_language_model(case, with_examples=False)


def _ask_language_model(case: Case, *, with_examples: bool) -> Iterator[Breakdown]:
    """Ask the validator a yes/no question, and take its probability of "Yes"."""

    def judge(assumption: Assumption, evidence: str, breakdown: Breakdown) -> Assumption:
        # A model behind a server is asked whether something false is assumed. A small local one
        # says "Yes" to whatever is true, so it is asked the opposite question.
        yes_is_false = is_served(case.validator.name)
        prompt = prompts.false_premise(
            assumption.text,
            evidence,
            is_statement=case.config.has_step("restate"),
            with_examples=with_examples,
            yes_is_false=yes_is_false,
        )
        p_yes = case.caller.p_yes(case.validator.name, prompt)
        assumption = replace(assumption, basis="evidence" if evidence else "model")
        if p_yes is None:  # The model said neither yes nor no.
            return assumption
        return _with_verdict(assumption, p_yes if yes_is_false else 1 - p_yes)

    return _retrieve_and_judge(case, judge)


def verify_facts(case: Case) -> Iterator[Breakdown]:
    """Call the question flawed unless the evidence supports it."""

    def judge(assumption: Assumption, evidence: str, breakdown: Breakdown) -> Assumption:
        if not evidence:
            # Finding nothing counts as no support, unless that is because a source failed.
            return assumption if breakdown.incomplete else _with_verdict(assumption, p_false=1.0)
        p_supported = case.validator.p_supported(evidence, assumption.text)
        assumption = replace(assumption, basis="evidence")
        if p_supported is None:
            return assumption
        return _with_verdict(assumption, 1 - p_supported)

    return _retrieve_and_judge(case, judge)


def _retrieve_and_judge(case: Case, judge: _Judge) -> Iterator[Breakdown]:
    """Judge the question or its statement on the query's k best sentences, relevant or not."""
    restates = case.config.has_step("restate")
    text = case.statement if restates else case.question
    breakdown = Breakdown(case.question, (Assumption(text),), stage="retrieval", atomic=False)
    if restates and text == case.question:  # The question could not be rewritten.
        breakdown = replace(breakdown, fell_back=True)
    elif restates:
        # Tell the user of any part of the question that the statement does not cover.
        for left_out in case.decomposer.left_out_of_statement(case.question):
            breakdown = breakdown.with_set_aside(left_out, _NOT_IN_STATEMENT)
    yield breakdown

    if not case.sources.are_none:
        breakdown = case.with_search_results(breakdown)
    breakdown = replace(breakdown, stage="validation")
    yield breakdown

    # Items of a list such as "Common myths" may be false, so they are no evidence.
    matches = without_possible_myths(case.retrieval.nearest(case.query, case.config.k))
    assumption = Assumption(text, evidence=tuple(to_quote(match) for match in matches))
    assumption = judge(assumption, evidence_text(matches), breakdown)
    yield replace(breakdown, assumptions=(assumption,), checked=1)


def ask_classifier(case: Case) -> Iterator[Breakdown]:
    """Classify the question. A long one is read in pieces, since its end would be cut off."""
    parts = pieces(case.question, _CLASSIFIER_CHARACTERS)
    p_false = max(case.caller.p_false(case.classifier, part) for part in parts)
    assumption = _with_verdict(Assumption(case.question, basis="model"), p_false)
    yield Breakdown(case.question, (assumption,), stage="validation", checked=1, atomic=False)


def ask_heads(case: Case) -> Iterator[Breakdown]:
    """Call the question flawed if the probe's probability is above the user's threshold."""
    score = case.premise_score
    assert score is not None
    verdict: Verdict = "false" if score.flags else "true"
    assumption = Assumption(case.question, verdict, score.p_false, basis="heads")
    yield Breakdown(case.question, (assumption,), stage="validation", checked=1, atomic=False)


def _with_verdict(assumption: Assumption, p_false: float) -> Assumption:
    return replace(assumption, verdict="false" if p_false > 0.5 else "true", p_false=p_false)
