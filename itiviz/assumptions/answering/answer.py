"""The answer to a checked question."""

from collections.abc import Iterator
from dataclasses import replace

from itiviz.assumptions.answering import quoting, writing
from itiviz.assumptions.answering.quoting import Sourced
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.evidence.premises import has_negation
from itiviz.models.handles import is_served

NOT_SAID = "The sources do not say."
_NO_SOURCES = "No sources were read, so there is no checked answer."
_BY_THE_HEADS = "The model's heads read this question as flawed. They do not say what is wrong."
_TOLD = "The model saw no false assumption. For this answer it was told that there is one."


def answered(case: Case, state: Breakdown) -> Iterator[Breakdown]:
    if case.config.has_step("interpret"):
        notices = state.notices + (_TOLD,) * (not state.has_false_assumption)
        for text in writing.interpretation(case):
            yield replace(state, answer=text, generated=True, notices=notices)
        return
    parts = _parts(case, state)
    yield replace(
        state,
        answer="\n".join(dict.fromkeys(part.text for part in parts)),
        cited=tuple(dict.fromkeys(quote for part in parts for quote in part.quotes)),
        generated=any(part.is_written for part in parts),
    )


def _parts(case: Case, state: Breakdown) -> list[Sourced]:
    asked = state.asked
    settled = [_yes_or_no(asked)] if asked and asked.evidence and state.is_answered else []
    if not state.has_false_assumption:
        is_unread = case.sources.are_none or (state.incomplete and not state.retrieved)
        lacking = Sourced(_NO_SOURCES if is_unread else NOT_SAID)
        written = [] if settled or not is_served(case.config.model) else writing.verified(case)
        found = settled or written or quoting.answering(case)
        return [*_doubt(state), *found] if found else [lacking]
    if state.decided_by == "heads":
        return [Sourced(_BY_THE_HEADS)]
    if not state.atomic:
        return [Sourced(_whole_verdict(case, state.assumptions[0]))]
    false = [each for each in state.assumptions if each.verdict == "false"]
    named = " ".join(f"“{each.text}”" for each in false)
    count = "a false assumption" if len(false) == 1 else "false assumptions"
    is_clause = false[0].whole and false[0].text in state.question
    opening = (
        "What this takes for granted is false" if is_clause else f"The question rests on {count}"
    )
    parts = [Sourced(f"{opening}: {named}"), *map(_reason, false)]
    said = {quote.text for part in parts for quote in part.quotes}
    # Beside a false aside, the question itself may still have an answer.
    stands = state.assumptions[0].verdict == "true" and not is_clause
    rest = settled or (quoting.answering(case) if stands else [])
    return parts + [part for part in rest if part.quotes[0].text not in said or settled]


def _doubt(state: Breakdown) -> list[Sourced]:
    """An answer to the rest of a question must not pass for a yes to its main assumption."""
    main = [each for each in state.assumed[:1] if state.atomic and each.verdict == "unverified"]
    return [Sourced(f"The sources do not confirm this: “{each.text}”") for each in main]


def _yes_or_no(asked: Assumption) -> Sourced:
    """To a negative question a bare yes or no could mean either."""
    is_so, cited = asked.verdict == "true", quoting.quoted(asked.evidence[:1])
    word = "Yes." if is_so else "No."
    if has_negation(asked.text):
        word = f"The evidence {'supports' if is_so else 'contradicts'} “{asked.text}”"
    return cited._replace(text=f"{word} {cited.text}")


def _reason(false: Assumption) -> Sourced:
    if not false.evidence:
        return Sourced("That is the model's own judgement, made without evidence.")
    cited = quoting.quoted(false.evidence[:1])
    is_exact = false.correction != false.evidence[0].text
    return cited._replace(text=f"In fact: {false.correction} {cited.text}") if is_exact else cited


def _whole_verdict(case: Case, judged: Assumption) -> str:
    if case.config.has_step("require_support"):
        lack = "The evidence does not support" if judged.evidence else "No evidence was found for"
        return f"{lack} “{judged.text}” This method counts that as a false assumption."
    return "The question was judged to have a false assumption. This method does not say which."
