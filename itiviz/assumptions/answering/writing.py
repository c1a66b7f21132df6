"""What the language model writes: unaided, or from the evidence and then held to it."""

from collections.abc import Iterator, Sequence

from itiviz.assumptions import prompts, replies
from itiviz.assumptions.answering.quoting import Sourced
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import quote
from itiviz.assumptions.decomposing.marks import new_specifics
from itiviz.data.structure.units import split_sentences
from itiviz.evidence.ranking import Match, joined
from itiviz.models.clients.messages import Prompt
from itiviz.models.handles import is_served

_LOCAL_TOKENS, _SERVED_TOKENS = 48, 256
_NOTES, _SUPPORTED = 3, 0.9


def free_answer(case: Case, notes: Sequence[str] = ()) -> Iterator[str]:
    """The model's answer so far."""
    budget = _SERVED_TOKENS if is_served(case.config.model) else _LOCAL_TOKENS
    return _growing(case, prompts.answer(case.question, notes, budget))


def interpretation(case: Case) -> Iterator[str]:
    evidence = joined(case.retrieval.nearest(case.query, case.config.k))
    return _growing(case, prompts.interpretation(case.question, evidence))


def verified(case: Case) -> list[Sourced]:
    """The model's answer from the evidence, unless one of its sentences has no note to cite."""
    if not (notes := case.retrieval.relevant(case.question, _NOTES)[:_NOTES]):
        return []
    *_, text = free_answer(case, [joined([note]) for note in notes])
    parts = []
    for sentence in split_sentences(text):
        if not (source := next((n for n in notes if _supports(case, n, sentence)), None)):
            return []
        cited = quote(source)
        parts.append(Sourced(f"{sentence} [{cited.citation}]", (cited,), is_written=True))
    return parts


def _supports(case: Case, note: Match, sentence: str) -> bool:
    if new_specifics(sentence, f"{case.question} {joined([note])}"):
        return False
    return case.validator.stance(joined([note]), sentence).supports > _SUPPORTED


def _growing(case: Case, prompt: Prompt) -> Iterator[str]:
    for reply in case.caller.write(str(case.config.model), prompt):
        yield reply.text
    yield replies.finished(reply)
