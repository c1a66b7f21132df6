"""From a question to its breakdown: decompose, retrieve, validate, adjudicate."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from itiviz.assumptions.answer import correction, normal_answer, yes_or_no
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.decompose import asked_statement, decompose, is_yes_no, likelihood
from itiviz.assumptions.validate import contradicts_question, relevant, validate
from itiviz.evidence.sentences import SentencePool
from itiviz.evidence.sources import Sources

if TYPE_CHECKING:
    from itiviz.models.causal import CausalModel
    from itiviz.models.embedding import EmbeddingModel
    from itiviz.models.entailment import EntailmentModel, Stance

_NOTES = 3
_NOTHING_FOUND = "No assumption could be drawn from this question, so none was checked."
_NO_EVIDENCE = "No evidence was found, so nothing could be verified."


@dataclass(frozen=True)
class Models:
    """Loaders, so that a model is fetched only when its stage is reached."""

    causal: Callable[[], "CausalModel"]
    embedding: Callable[[], "EmbeddingModel"]
    entailment: Callable[[], "EntailmentModel"]


def break_down(question: str, sources: Sources, models: Models) -> Generator[Breakdown, None, None]:
    """Yield the breakdown each time it grows. The last one is `done`."""
    yield (state := Breakdown(question))
    fluency = likelihood(models.causal())
    statements, asked = decompose(question, fluency), asked_statement(question, fluency)
    assumptions = [Assumption(text) for text in statements or [question]]
    yield (state := replace(state, assumptions=tuple(assumptions), stage="retrieval"))

    retrieved = sources.retrieve(question)
    pool = SentencePool(retrieved.documents, lambda *args: models.embedding().similarity(*args))
    notices = retrieved.notices + (() if retrieved.documents else (_NO_EVIDENCE,))
    yield (state := replace(state, notices=notices, stage="validation"))

    def stances(premises: Sequence[str], statement: str) -> Sequence["Stance"]:
        return models.entailment().stances(premises, statement)

    for i, statement in enumerate(statements):
        assumptions[i] = validate(statement, pool, stances)
        yield (state := replace(state, assumptions=tuple(assumptions), checked=i + 1))
    open_question = not (state.has_false_assumption or is_yes_no(question))
    if open_question and contradicts_question(question, pool, stances):
        assumptions[len(statements) :] = [validate(question, pool, stances)]
    elif not (statements or asked):
        notices += (_NOTHING_FOUND,)
    point = validate(asked, pool, stances) if asked else None
    state = Breakdown(question, tuple(assumptions), notices=notices, asked=point)
    yield (state := replace(state, stage="adjudication", checked=len(assumptions)))

    if state.has_false_assumption:
        state = replace(state, answer=correction(state))
    elif point and point.verdict != "unverified":
        state = replace(state, answer=yes_or_no(point))
    else:
        notes = [match.sentence.text for match in relevant(question, pool)[:_NOTES]]
        for text in normal_answer(models.causal(), question, notes):
            yield (state := replace(state, answer=text, generated=True))
    yield replace(state, stage="done")
