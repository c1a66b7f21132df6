"""From a question to its breakdown: decompose, retrieve, validate, adjudicate."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from itiviz.assumptions.answer import correction, normal_answer, yes_or_no
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.decompose import asked_statement, decompose, likelihood
from itiviz.assumptions.validate import relevant, validate
from itiviz.evidence.sentences import SentencePool
from itiviz.evidence.sources import Sources

if TYPE_CHECKING:
    from itiviz.models.causal import CausalModel
    from itiviz.models.embedding import EmbeddingModel
    from itiviz.models.entailment import EntailmentModel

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
    notices = [*retrieved.notices]
    notices += [] if statements or asked else [_NOTHING_FOUND]
    notices += [] if retrieved.documents else [_NO_EVIDENCE]
    yield (state := replace(state, notices=tuple(notices), stage="validation"))

    def checked(statement: str) -> Assumption:
        return validate(statement, pool, lambda *args: models.entailment().stances(*args))

    for i, statement in enumerate(statements):
        assumptions[i] = checked(statement)
        yield (state := replace(state, assumptions=tuple(assumptions), checked=i + 1))
    point = checked(asked) if asked else None
    yield (state := replace(state, stage="adjudication", checked=len(assumptions), asked=point))

    if state.has_false_assumption:
        state = replace(state, answer=correction(assumptions))
    elif point and point.verdict != "unverified":
        state = replace(state, answer=yes_or_no(point))
    else:
        notes = [match.sentence.text for match in relevant(question, pool)[:_NOTES]]
        for text in normal_answer(models.causal(), question, notes):
            yield (state := replace(state, answer=text, generated=True))
    yield replace(state, stage="done")
