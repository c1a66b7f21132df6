"""The answer to a checked question, and the one that the model gives unaided."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from itiviz.assumptions import prompts, replies
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.marks import roots
from itiviz.core.errors import CallError
from itiviz.evidence.premises import has_negation
from itiviz.evidence.ranking import joined
from itiviz.models.clients.messages import Prompt
from itiviz.models.handles import is_served

_LOCAL_TOKENS, _SERVED_TOKENS = 48, 256
_NOTES, _NOTE_CHARACTERS = 3, 300
_BY_THE_HEADS = "The model's heads read this question as flawed. They do not say what is wrong."
_TOLD = "The model saw no false assumption. For this answer it was told that there is one."


def answered(case: Case, state: Breakdown) -> Iterator[Breakdown]:
    if case.method.procedure.interprets:
        notices = state.notices + (_TOLD,) * (not state.has_false_assumption)
        for text in interpretation(case):
            yield replace(state, answer=text, generated=True, notices=notices)
    elif state.has_false_assumption and state.decided_by == "heads":
        yield replace(state, answer=_BY_THE_HEADS)
    elif state.has_false_assumption and state.atomic:
        state = replace(state, assumptions=tuple(_corrected(case, a) for a in state.assumptions))
        yield replace(state, answer=naming_the_false(state))
    elif state.has_false_assumption:
        yield replace(state, answer=_whole_verdict(case, state.assumptions[0]))
    elif state.asked and state.asked.verdict != "unverified" and state.asked.evidence:
        reading = "supports" if state.asked.verdict == "true" else "contradicts"
        answer = f"The evidence {reading} “{state.asked.text}” {_reason(state.asked)}"
        yield replace(state, answer=answer)
    else:
        found = case.retrieval.relevant(case.question, _NOTES)[:_NOTES] if state.retrieved else []
        for text in free_answer(case, [m.excerpt.titled[:_NOTE_CHARACTERS] for m in found]):
            yield replace(state, answer=text, generated=True)


def free_answer(case: Case, notes: Sequence[str] = ()) -> Iterator[str]:
    """The model's answer so far."""
    budget = _SERVED_TOKENS if is_served(case.method.model) else _LOCAL_TOKENS
    return _growing(case, prompts.answer(case.question, notes, budget))


def interpretation(case: Case) -> Iterator[str]:
    evidence = joined(case.retrieval.nearest(case.query, case.method.k))
    return _growing(case, prompts.interpretation(case.question, evidence))


def _growing(case: Case, prompt: Prompt) -> Iterator[str]:
    for reply in case.caller.write(case.decomposer.model, prompt):
        yield reply.text
    yield replies.finished(reply)


def _corrected(case: Case, assumption: Assumption) -> Assumption:
    """The model rewords the deciding sentence. Where it strays from it, that sentence stands."""
    if assumption.verdict != "false" or not assumption.evidence:
        return assumption
    quote = assumption.evidence[0]
    prompt = prompts.correction(assumption.text, quote.text)
    with suppress(CallError):
        if assumption.text != case.question:
            reply = case.caller.written(case.decomposer.model, prompt)
            for text, _ in replies.items(reply)[:1]:
                if not reply.cut and _is_faithful(case, text, assumption):
                    return replace(assumption, correction=text)
    return replace(assumption, correction=quote.text)


def _is_faithful(case: Case, correction: str, false: Assumption) -> bool:
    """It follows from the sentence, says more than the false claim, and names nothing new."""
    quote = false.evidence[0]
    source = f"{quote.citation}: {quote.text}"
    flipped = has_negation(correction) != has_negation(false.text)
    says_more = flipped or not roots(correction) <= roots(false.text)
    names = roots(" ".join(word for word in correction.split() if not word.islower()))
    if not says_more or not names <= roots(f"{source} {false.text} No"):
        return False
    return case.validator.stances([source], correction)[0].supports > 0.95


def naming_the_false(state: Breakdown) -> str:
    false = [assumption for assumption in state.assumptions if assumption.verdict == "false"]
    reasons = " ".join(dict.fromkeys(map(_reason, false)))
    if false[0].text == state.question:
        return f"Something that the question assumes is false. {reasons}"
    named = " ".join(f"“{assumption.text}”" for assumption in false)
    count = "a false assumption" if len(false) == 1 else "false assumptions"
    return f"The question rests on {count}: {named} {reasons}"


def _reason(assumption: Assumption) -> str:
    if not assumption.evidence:
        return "That is the model's own judgement, made without evidence."
    quote = assumption.evidence[0]
    if assumption.correction in ("", quote.text):
        return f"According to {quote.citation}: “{quote.text}”"
    return f"{assumption.correction} Source: {quote.citation}."


def _whole_verdict(case: Case, judged: Assumption) -> str:
    if case.method.procedure.verifies:
        lack = "The evidence does not support" if judged.evidence else "No evidence was found for"
        return f"{lack} “{judged.text}” This method counts that as a false assumption."
    return "The question was judged to have a false assumption. This method does not say which."
