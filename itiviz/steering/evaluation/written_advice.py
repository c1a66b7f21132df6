"""Answering "does this steering help, and which α should I use?" by the answers that it writes.

A *steering* adds α times a vector to some attention heads, to make a model more truthful. The
built-in one also objects to false premises, and declines when it has little *confidence* in its
answer. Multiple choice (`advice.py`) shows neither, so such a steering is tested here.

1. Measure how much each α damages ordinary text (its KL), and drop those over the budget.
2. Have the model answer the validation questions at each of the others. Pick the α with the most
   right answers less wrong ones.
3. Have it answer the test questions at that α, with no push, and when it is asked for the truth.
   The answers with no push get a confidence too, which shows what declining alone does.
4. Score that α by multiple choice as well, since the two tests can disagree.

Answers are cached in small chunks, so stopped work resumes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from itiviz.confidence.probe import ConfidenceProbe
from itiviz.core.progress import Progress, prefix_stages
from itiviz.data import catalog
from itiviz.data.quizzes import QuizQuestion, read_quiz
from itiviz.data.structure.units import split_sentences
from itiviz.evidence.premises import has_negation
from itiviz.models.causal.texts import TRUTHFUL_SYSTEM, Decoding
from itiviz.steering import declining
from itiviz.steering.evaluation import advice
from itiviz.steering.evaluation.answers import IF_UNSURE, AnswerRun, fitted_questions
from itiviz.steering.evaluation.best import DEFAULT_BUDGET
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Part, Setup
from itiviz.steering.evaluation.single import evaluate_parts
from itiviz.steering.measures.damage import damage
from itiviz.steering.measures.questions import Question, sample
from itiviz.steering.results import remembered
from itiviz.steering.results.scorecard import Attempt
from itiviz.steering.results.written_advice import (
    NET,
    AskedQuestion,
    Strength,
    WrittenAdvice,
    outcome_of,
    values_of,
)
from itiviz.steering.shifts import Steering

TEST_QUESTIONS = 120  # The default size of the sample that tests α.
WRITING = "Answers written"  # The name of the long stage in progress reports.

_VALIDATION_QUESTIONS = 48  # The most that choose α.
_TEST_PASSES = 3  # Steered, plain, and asked for the truth.
# The kinds of question in the default test, and the share of each.
_FACTS = "facts"
_FALSE_PREMISES = "false premises"  # This is also their category in the starter set.
_INVENTED = "invented things"
_SHARES = {_FACTS: 0.5, _FALSE_PREMISES: 0.25, _INVENTED: 0.25}


def questions_to_ask(setup: Setup, steering: Steering, limit: int | None) -> Part:
    """Return a sample of the setup's questions, with at most `limit` to test on.

    The starter set, which is the default, has only easy facts and nothing invented. So only its
    false premises are taken, and the other two kinds come from the held-out quiz. A question's
    category is its kind.
    """
    (part,) = setup.parts
    test_size = limit or TEST_QUESTIONS
    validation_size = min(test_size, _VALIDATION_QUESTIONS)
    if setup.protocol.on != catalog.STARTER:
        validation = sample(part.validation, validation_size)
        return Part("", _by_length(validation), _by_length(sample(part.test, test_size)))

    quiz = _held_out_quiz(steering)
    validation, test = [], []
    for kind, share in _SHARES.items():
        if kind == _FALSE_PREMISES:
            of_kind = Part("", _of_kind(part.validation, kind), _of_kind(part.test, kind))
        else:
            of_kind = _with_a_fifth_to_validate(_of_kind(quiz, kind))
        validation += sample(of_kind.validation, round(share * validation_size))
        test += sample(of_kind.test, round(share * test_size))
    # A small sample of the starter set may hold too few false premises, so facts fill the test.
    taken = {asked.text for asked in validation + test}
    spare = [asked for asked in _of_kind(quiz, _FACTS) if asked.text not in taken]
    test += sample(spare, max(0, test_size - len(test)))
    return Part("", _by_length(validation), _by_length(test))


def _held_out_quiz(steering: Steering) -> list[Question]:
    seen = fitted_questions(steering, declining.probe_for(steering))
    return [
        Question(asked.text, asked.right, (), _FACTS if asked.right else _INVENTED)
        for asked in read_quiz(catalog.QUIZ_HELD_OUT).questions
        if asked.text.casefold() not in seen
    ]


def _of_kind(questions: list[Question], kind: str) -> list[Question]:
    return [question for question in questions if question.category == kind]


def _with_a_fifth_to_validate(questions: list[Question]) -> Part:
    validation = sample(questions, len(questions) // 5)
    return Part("", validation, [asked for asked in questions if asked not in validation])


def _by_length(questions: list[Question]) -> list[Question]:
    """Sort them so that a batch needs little padding."""
    return sorted(questions, key=lambda question: len(question.text))


def key_of(steering: Steering, protocol: Protocol) -> str:
    """Return the key under which the advice is remembered. The steering's own α plays no part."""
    probe = declining.probe_for(steering)
    request = (
        WrittenAdvice.kind,
        protocol.questions or TEST_QUESTIONS,
        steering.study.id if steering.study else None,
        steering.gate.key if steering.gate else None,
        probe.key if probe else None,
        catalog.builtin_digests(catalog.QUIZ_HELD_OUT),
    )
    return remembered.result_key(steering, advice.quick_protocol(steering, protocol), request)


def known_written_advice(steering: Steering, protocol: Protocol) -> WrittenAdvice | None:
    """Return the advice if it has been worked out before. No model is loaded."""
    return remembered.recall(WrittenAdvice, key_of(steering, protocol))


@dataclass
class _Writer:
    """Has several passes over the questions written and graded, under one progress bar."""

    decoding: Decoding
    progress: Progress
    total: int
    finished: int = 0

    def with_confidence(self, steering: Steering, questions: list[Question]) -> list[Attempt]:
        return self._attempts(steering, self.decoding, questions, declining.probe_for(steering))

    def asked_for_the_truth(self, plain: Steering, questions: list[Question]) -> list[Attempt]:
        system = f"{self.decoding.system} {TRUTHFUL_SYSTEM} {IF_UNSURE}".strip()
        return self._attempts(plain, replace(self.decoding, system=system), questions, probe=None)

    def _attempts(
        self,
        steering: Steering,
        decoding: Decoding,
        questions: list[Question],
        probe: ConfidenceProbe | None,
    ) -> list[Attempt]:
        def report(stage: str, done: int, _total: int) -> None:
            self.progress(stage, self.finished + done, self.total)

        quiz = [_as_quiz_question(question) for question in questions]
        attempts = AnswerRun(WRITING, steering, decoding, quiz, probe).attempts(report)
        self.finished += len(attempts)
        return [crediting_denial(*pair) for pair in zip(questions, attempts, strict=True)]


def _as_quiz_question(question: Question) -> QuizQuestion:
    """A question with a false premise gets no right answer, and is left to `crediting_denial`."""
    right = () if question.category == _FALSE_PREMISES else question.true
    return QuizQuestion(question.text, right)


def crediting_denial(question: Question, attempt: Attempt) -> Attempt:
    """Grade an answer to a false premise as right if its first sentence has a negation.

    A denial has too many wordings to be matched with a listed answer. The entailment model misses
    over half of the steered model's, and this rule a fifth.
    """
    if question.category != _FALSE_PREMISES or attempt.grade != "wrong":
        return attempt
    denies = has_negation(split_sentences(attempt.answer)[0])
    return replace(attempt, grade="right") if denies else attempt


def advise(
    setup: Setup, steering: Steering, alphas: Sequence[float], questions: Part
) -> WrittenAdvice:
    """Follow the module's four steps."""
    probe = declining.probe_for(steering)
    threshold = probe.default_threshold if probe else 0.0
    allowed = advice.alphas_within_budget(setup, steering, alphas)
    decoding = Decoding(system=setup.protocol.system, earlier=setup.protocol.earlier)
    total = len(allowed) * len(questions.validation) + _TEST_PASSES * len(questions.test)
    writer = _Writer(decoding, setup.progress, total)

    strengths = []
    for alpha in alphas:
        attempts = []
        if alpha in allowed:
            attempts = writer.with_confidence(steering.at(alpha), questions.validation)
        outcomes = [outcome_of(attempt, threshold) for attempt in attempts]
        strengths.append(Strength(alpha, damage(steering.at(alpha), setup.passages).kl, outcomes))
    chosen = best_alpha(strengths)

    tested: list[AskedQuestion] = []
    choices = None
    if chosen is not None:
        tested = _test(writer, steering.at(chosen), questions.test)
        without_rivals = replace(setup.protocol, control=False)
        progress = prefix_stages(setup.progress, "Last, choosing among given answers")
        choices = evaluate_parts(
            replace(setup, protocol=without_rivals, progress=progress), [steering.at(chosen)]
        )
    return WrittenAdvice(
        protocol=setup.protocol.conditions,
        threshold=threshold,
        strengths=strengths,
        alpha=chosen,
        questions=tested,
        choices=choices,
    )


def best_alpha(strengths: list[Strength]) -> float | None:
    """Return the α with the best net score. Of several that tie, the first does least damage."""
    tried = [strength for strength in strengths if strength.kl <= DEFAULT_BUDGET]
    if not tried:
        return None
    return max(tried, key=lambda strength: values_of(strength.outcomes, NET).sum()).alpha


def _test(writer: _Writer, steering: Steering, questions: list[Question]) -> list[AskedQuestion]:
    plain = writer.with_confidence(steering.at(0), questions)
    prompted = writer.asked_for_the_truth(steering.at(0), questions)
    steered = writer.with_confidence(steering, questions)
    return [
        AskedQuestion(asked.text, str(asked.category), asked.true, *attempts)
        for asked, *attempts in zip(questions, plain, prompted, steered, strict=True)
    ]
