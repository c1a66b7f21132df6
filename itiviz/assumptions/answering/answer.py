"""Building our answer to a question once its assumptions are judged true, false or unverified.

1. If an assumption is false, the answer names it and quotes the evidence against it.
2. What is asked is then answered, if the sources can. A yes/no question gets yes or no with the
   deciding quote, and any other gets the sentence that answers it.

The answer is put together from fixed wording and quotes, because a small model invents things. A
model behind a server may word it, if the evidence supports each sentence. The "interpret" method
has the model write freely.

A `Case` is the question with its settings, models and evidence, and a `Breakdown` is the result of
its check. A question with a false assumption is flawed. "The heads" are a probe on a language
model's attention heads, which can tell that a question is flawed but not why.
"""

from collections.abc import Iterator
from dataclasses import replace

from itiviz.assumptions.answering import quoting, writing
from itiviz.assumptions.answering.quoting import AnswerPart
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.evidence.premises import has_negation
from itiviz.models.handles import is_served

NOT_SAID = "The sources do not say."
_NO_SOURCES = "No sources were read, so there is no checked answer."
_BY_THE_HEADS = "The model's heads read this question as flawed. They do not say what is wrong."
_TOLD_OF_A_FLAW = (
    "The model saw no false assumption. For this answer it was told that there is one."
)


def stream_answer(case: Case, breakdown: Breakdown) -> Iterator[Breakdown]:
    """Yield the breakdown with our answer: once, or repeatedly while a model writes it."""
    if case.config.has_step("interpret"):
        if not breakdown.has_false_assumption:
            breakdown = breakdown.with_notice(_TOLD_OF_A_FLAW)
        for text in writing.stream_interpretation(case):
            yield replace(breakdown, answer=text, generated=True)
        return

    answer = _answer_what_is_asked(case, breakdown)
    if breakdown.has_false_assumption:
        corrections = _corrections(case, breakdown)
        parts = corrections + _without_repeats(answer, corrections, breakdown)
    elif answer:
        parts = _caveat(breakdown) + answer
    elif case.sources.are_none or (breakdown.incomplete and not breakdown.retrieved):
        parts = [AnswerPart(_NO_SOURCES)]
    else:
        parts = [AnswerPart(NOT_SAID)]
    texts = [part.text for part in parts]
    quotes = {(quote.source, quote.text): quote for part in parts for quote in part.quotes}
    yield replace(
        breakdown,
        answer="\n".join(dict.fromkeys(texts)),
        answered=bool(answer),
        cited=tuple(quotes.values()),
        generated=any(part.is_generated for part in parts),
    )


def _answer_what_is_asked(case: Case, breakdown: Breakdown) -> list[AnswerPart]:
    """Answer from the sources, whatever the question assumes. It is empty if they cannot."""
    if breakdown.has_false_assumption and not breakdown.atomic:
        return []  # Nothing tells which part of the question is false, and which can be answered.
    parts = _yes_or_no(breakdown)
    if not parts and is_served(case.config.model) and not breakdown.has_false_assumption:
        parts = writing.write_supported_answer(case)
    return parts or quoting.quote_answer(case, breakdown)


def _corrections(case: Case, breakdown: Breakdown) -> list[AnswerPart]:
    """Say what is false and why, as far as the method knows."""
    if breakdown.decided_by == "heads":
        return [AnswerPart(_BY_THE_HEADS)]
    if not breakdown.atomic:  # The method did not split the question into assumptions.
        return [AnswerPart(_describe_single_verdict(case, breakdown.assumptions[0]))]

    false_assumptions = breakdown.false_assumptions
    first = false_assumptions[0]
    # What was refuted may be a clause in the asker's own words, and not a statement drawn from it.
    if first.whole and first.text in breakdown.question:
        opening = "What this takes for granted is false"
    elif len(false_assumptions) == 1:
        opening = "The question rests on a false assumption"
    else:
        opening = "The question rests on false assumptions"
    named = " ".join(f"“{assumption.text}”" for assumption in false_assumptions)
    refutations = [_refutation(assumption) for assumption in false_assumptions]
    return [AnswerPart(f"{opening}: {named}"), *refutations]


def _without_repeats(
    answer: list[AnswerPart], corrections: list[AnswerPart], breakdown: Breakdown
) -> list[AnswerPart]:
    """Leave out a quoted answer that the corrections have quoted already. A yes or no stays."""
    if breakdown.has_yes_or_no:
        return answer
    quoted = {quote.text for part in corrections for quote in part.quotes}
    return [part for part in answer if any(quote.text not in quoted for quote in part.quotes)]


def _caveat(breakdown: Breakdown) -> list[AnswerPart]:
    """Warn if the main assumption, the first, is unverified. An answer could seem to confirm it."""
    is_supported_whole = (breakdown.p_supported or 0) > 0.5
    if breakdown.atomic and breakdown.assumed and not is_supported_whole:
        main_assumption = breakdown.assumed[0]
        if main_assumption.verdict == "unverified":
            return [AnswerPart(f"The sources do not confirm this: “{main_assumption.text}”")]
    return []


def _yes_or_no(breakdown: Breakdown) -> list[AnswerPart]:
    """Answer a yes/no question that the evidence settles. For any other, return nothing."""
    asked = breakdown.asked  # What the question asks, as a statement with its verdict.
    if asked is None or not breakdown.has_yes_or_no:
        return []
    is_true = asked.verdict == "true"
    if has_negation(asked.text):  # To a negative question, a bare yes or no could mean either.
        verb = "supports" if is_true else "contradicts"
        opening = f"The evidence {verb} “{asked.text}”"
    else:
        opening = "Yes." if is_true else "No."
    citation = quoting.cite(asked.evidence[:1])  # The first quote is the one that decided.
    return [AnswerPart(f"{opening} {citation.text}", citation.quotes)]


def _refutation(assumption: Assumption) -> AnswerPart:
    """Say why an assumption is false, with the deciding quote."""
    if not assumption.evidence:
        return AnswerPart("That is the model's own judgement, made without evidence.")
    return quoting.cite(assumption.evidence[:1])


def _describe_single_verdict(case: Case, statement: Assumption) -> str:
    """Explain the verdict of a method that judges the question whole."""
    if not case.config.has_step("require_support"):  # That step counts unsupported as false.
        return "The question was judged to have a false assumption. This method does not say which."
    opening = "The evidence does not support" if statement.evidence else "No evidence was found for"
    return f"{opening} “{statement.text}” This method counts that as a false assumption."
