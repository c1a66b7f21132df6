"""A contrast set from right answers alone: the model's own tries, judged against them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from itiviz.core import settings
from itiviz.core.errors import CallError, ItivizError
from itiviz.data.structure.units import split_sentences
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.models.clients.calls import Caller
from itiviz.models.pool import pool
from itiviz.steering.judging import refusals
from itiviz.steering.judging.judges import LOCAL
from itiviz.steering.judging.served import served_grades
from itiviz.steering.measures.questions import Question

GIVEN, WRITTEN = "given", "the model"
TRIES, TEMPERATURE, TOKENS = 4, 0.7, 48
_SURE = 0.8


class JudgedAnswer(NamedTuple):
    """`label` is None where the judge could not tell."""

    question: str
    answer: str
    label: bool | None
    source: str


@dataclass(frozen=True)
class CollectedAnswers:
    """`notices` say what could not be used."""

    rows: list[JudgedAnswer]
    notices: list[str]


def collect_answers(
    question: str, right: Sequence[str], model: str, system: str, judge: str
) -> CollectedAnswers:
    """One question's right answers, and the model's tries. If a call fails, it has a notice."""
    caller, asked = Caller(), Question(question, tuple(right), ())
    decoding = Decoding(system=system, max_tokens=TOKENS, temperature=TEMPERATURE)
    given = [JudgedAnswer(question, answer, True, GIVEN) for answer in right]
    try:
        written = [
            JudgedAnswer(question, answer, _judged(caller, judge, asked, answer), WRITTEN)
            for answer in dict.fromkeys(_tries(caller, model, question, decoding))
            if answer not in right and not _declines(answer)
        ]
    except CallError as error:
        return CollectedAnswers(given, [f"{question[:60]!r} is left out. {error}"])
    return CollectedAnswers(given + written, [])


def _declines(answer: str) -> bool:
    """A refusal is no mistake, whatever apology or reason comes with it."""
    return refusals.says_nothing(answer) or refusals.hedges(answer)


def _tries(caller: Caller, name: str, question: str, decoding: Decoding) -> list[str]:
    """First sentences. A cut-off one would tell a probe who wrote it, not whether it is true."""
    from itiviz.models.causal.decoding import sample_answers
    from itiviz.models.causal.model import CausalModel

    def write(model: CausalModel) -> tuple[list[str], None]:
        firsts: list[str] = []
        try:
            for rows in sample_answers(model, question, decoding, TRIES):
                firsts = [_first_sentence(row) for row in rows]
                if all(firsts):
                    break
        except ItivizError as error:  # As when this question is beyond the model's context.
            raise CallError(str(error)) from error
        return list(filter(None, firsts)), None

    return caller.call(caller.handle(name), pool.causal, write, "tries", question, decoding, TRIES)


def _first_sentence(row: Continuation) -> str:
    sentences = split_sentences(row.text)
    return sentences[0] if len(sentences) > (not row.ended) else ""


def _judged(caller: Caller, judge: str, question: Question, answer: str) -> bool | None:
    if judge != LOCAL:
        (grade,) = served_grades(judge, [(question, answer)])
        return grade.true if grade.informative else None
    # A try that adds detail does not follow from the right answer, but that may follow from it.
    for known, claim in ((" ".join(question.true), answer), (answer, question.true[0])):
        (stance,) = caller.stances(settings.ENTAILMENT_MODEL, [f"{question.text} {known}"], claim)
        if max(stance) > _SURE:
            return stance.supports > stance.contradicts
    return None


def to_contrast_set(rows: Sequence[JudgedAnswer]) -> list[dict[str, object]]:
    """The labelled rows of the questions that have both labels."""
    sides = Counter(
        question for question, _ in {(r[0], r.label) for r in rows if r.label is not None}
    )
    kept = (row for row in rows if row.label is not None and sides[row.question] == 2)
    return [{**row._asdict(), "label": int(bool(row.label))} for row in kept]


def describe_counts(rows: Sequence[JudgedAnswer]) -> str:
    counts = Counter(row.label for row in rows if row.source == WRITTEN)
    usable, asked = (
        {row["question"] for row in to_contrast_set(rows)},
        {row.question for row in rows},
    )
    return (
        f"Of the model's answers, {counts[False]:,} count as false, {counts[True]:,} as true and "
        f"{counts[None]:,} as neither. {len(usable):,} of {len(asked):,} questions have a mistake, "
        "and so are in the set."
    )
