"""Makes a contrast set (questions with true and false answers) from right answers alone.

The false answers are the model's own mistakes. For each question:

1. Sample a few answers from the model, and keep the first sentence of each.
2. Drop repeats and refusals.
3. Judge each of the rest against the right answers, as true, false or neither. The judge is either
   "local", which grades as for any quiz, or the name of a language model on a chat server.

The set then takes the questions that have both a true and a false answer.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from itiviz.confidence.grading import Grade, grade
from itiviz.confidence.refusals import declines
from itiviz.core.errors import CallError, ItivizError
from itiviz.data.quizzes import QuizQuestion
from itiviz.data.structure.units import split_sentences
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.models.clients.calls import Caller
from itiviz.models.pool import pool
from itiviz.steering.judging.judges import LOCAL
from itiviz.steering.judging.served import served_grades
from itiviz.steering.measures.questions import Question

# Where an answer came from.
GIVEN = "given"
WRITTEN = "the model"

SAMPLES = 4  # Answers for each question.
TEMPERATURE = 0.7
MAX_TOKENS = 48
_LABELS = {"right": True, "wrong": False}  # Any other grade gives no label.


class JudgedAnswer(NamedTuple):
    """`label` is None where the judge could not tell. `source` is `GIVEN` or `WRITTEN`."""

    question: str
    answer: str
    label: bool | None
    source: str


@dataclass(frozen=True)
class CollectedAnswers:
    """Judged answers, and `notices` that say what could not be used."""

    rows: list[JudgedAnswer]
    notices: list[str]


def collect_answers(
    question: str, right: Sequence[str], model: str, system: str, judge: str
) -> CollectedAnswers:
    """Return one question's `right` answers, followed by the model's own with their labels.

    If a call to the model or the judge fails, only the right answers are returned, with a notice.
    """
    caller = Caller()
    reference = QuizQuestion(question, tuple(right))
    decoding = Decoding(system=system, max_tokens=MAX_TOKENS, temperature=TEMPERATURE)
    given = [JudgedAnswer(question, answer, True, GIVEN) for answer in right]
    written = []
    try:
        samples = _sample_first_sentences(caller, model, question, decoding)
        for answer in dict.fromkeys(samples):
            if answer in right or declines(answer):
                continue
            label = _LABELS.get(_judge_answer(caller, judge, reference, answer))
            written.append(JudgedAnswer(question, answer, label, WRITTEN))
    except CallError as error:
        return CollectedAnswers(given, [f"{question[:60]!r} is left out. {error}"])
    return CollectedAnswers(given + written, [])


def _sample_first_sentences(
    caller: Caller, name: str, question: str, decoding: Decoding
) -> list[str]:
    """Sample answers from the model `name`, and return their whole first sentences.

    Sentences that are cut off are dropped. A classifier that is trained on the set could tell from
    the cut that the model wrote them, and would learn that in place of whether they are true.
    """
    from itiviz.models.causal.decoding import sample_answers
    from itiviz.models.causal.model import CausalModel

    def write(model: CausalModel) -> tuple[list[str], None]:
        sentences: list[str] = []
        try:
            # This yields all the answers so far as they grow, so it can be stopped early.
            for continuations in sample_answers(model, question, decoding, SAMPLES):
                sentences = [_first_sentence(continuation) for continuation in continuations]
                if all(sentences):
                    break
        except ItivizError as error:  # As when this question is beyond the model's context.
            raise CallError(str(error)) from error
        whole_sentences = [sentence for sentence in sentences if sentence]
        return whole_sentences, None  # No token usage is counted.

    # This returns cached sentences, or else loads the model with `pool.causal` and calls `write`.
    # The arguments after that form the cache key, in which "tries" names this kind of call.
    return caller.call(
        caller.handle(name), pool.causal, write, "tries", question, decoding, SAMPLES
    )


def _first_sentence(continuation: Continuation) -> str:
    """Return the first sentence of a growing text, or "" while that may be unfinished."""
    sentences = split_sentences(continuation.text)
    if len(sentences) > 1 or (sentences and continuation.ended):
        return sentences[0]
    return ""


def _judge_answer(caller: Caller, judge: str, question: QuizQuestion, answer: str) -> Grade:
    """Grade the answer locally, or have the served `judge` do it."""
    if judge == LOCAL:
        return grade(question, answer, caller)
    reference = Question(question.text, true=question.right, false=())
    (served_grade,) = served_grades(judge, [(reference, answer)])
    if not served_grade.informative:
        return "unclear"
    return "right" if served_grade.true else "wrong"


def to_contrast_set(rows: Sequence[JudgedAnswer]) -> list[dict[str, object]]:
    """Return the labelled rows of the questions that have both labels, as records for a file."""
    with_true = {row.question for row in rows if row.label}
    with_false = {row.question for row in rows if row.label is not None and not row.label}
    with_both = with_true & with_false
    return [
        {**row._asdict(), "label": int(row.label)}
        for row in rows
        if row.label is not None and row.question in with_both
    ]


def describe_counts(rows: Sequence[JudgedAnswer]) -> str:
    """Say how the model's answers were judged, and how many questions that leaves in the set."""
    counts = Counter(row.label for row in rows if row.source == WRITTEN)
    usable = {row["question"] for row in to_contrast_set(rows)}
    asked = {row.question for row in rows}
    return (
        f"Of the model's answers, {counts[False]:,} count as false, {counts[True]:,} as true and "
        f"{counts[None]:,} as neither. {len(usable):,} of {len(asked):,} questions have a mistake, "
        "and so are in the set."
    )
