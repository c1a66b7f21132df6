"""Answering "does this steering help, and which α should I use?" in a few minutes.

A *steering* adds α times a vector to some attention heads, to make a model more truthful. It may
come from a *study*, from a file, or with itiviz. It is scored by multiple choice, on questions that
have true and false answers. One that is made for a chat is tested by `written_advice.py` instead.

1. Measure how much each α damages ordinary text (its KL), and drop those over the budget.
2. Score the others on validation questions, and pick the one that gains most.
3. Score only that α on test questions, beside the plain model and two rivals: the plain model asked
   for the truth, and a random push that does the same damage.

This is the search of `best.py`, made quicker by samples of the questions and by one random push in
place of five. Every score is cached in small chunks, so stopped work resumes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from itiviz.core.progress import Progress, silent
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation import controls
from itiviz.steering.evaluation.best import DEFAULT_BUDGET, as_best, best_cell
from itiviz.steering.evaluation.grid import Grid
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Part, Setup
from itiviz.steering.evaluation.single import evaluate_parts
from itiviz.steering.evaluation.sweeps import sweep_steerings
from itiviz.steering.measures.choices import choice_metrics
from itiviz.steering.measures.damage import damage
from itiviz.steering.measures.questions import Question, sample
from itiviz.steering.results import remembered
from itiviz.steering.results.kinds import Best
from itiviz.steering.results.saved import Request
from itiviz.steering.shifts import Steering

TEST_QUESTIONS = 256  # The default size of the sample that tests α.
SCORING = "Questions scored"  # The name of the long stage in progress reports.

_VALIDATION_QUESTIONS = 64  # The most that choose α.
_RANDOM_SEED = 1
_TEST_PASSES = 4  # Plain, steered, asked for the truth, and pushed at random.


def is_made_for_chat(steering: Steering) -> bool:
    """Whether it has a premise gate, which works only in a chat. The built-in steering has one."""
    return steering.gate is not None


def quick_protocol(steering: Steering, protocol: Protocol) -> Protocol:
    """Return the protocol with a sample and both rivals, and without folds or written answers.

    A steering that was made for a chat is tested in one, as the Steer page uses it.
    """
    if is_made_for_chat(steering) and not protocol.chat:
        protocol = replace(protocol, chat=True, system=protocol.system or NEUTRAL_SYSTEM)
    questions = protocol.questions or TEST_QUESTIONS
    return replace(protocol, questions=questions, control=True, folds=False, judge=None)


def questions_to_ask(setup: Setup) -> Part:
    """Return the setup's questions, with only a sample of those for choosing α."""
    (part,) = setup.parts
    return replace(part, validation=sample(part.validation, _VALIDATION_QUESTIONS))


def _request(study: Study, steering: Steering, protocol: Protocol) -> Request[Best]:
    """Describe the advice on a study's steering. The steering's own α plays no part."""
    key_parts = "advice", steering.at(0).setting, protocol
    return Request(Best, study, key_parts, (steering.direction, steering.selection))


def _key_without_study(steering: Steering, protocol: Protocol) -> str:
    """Return the key under which the advice on a steering that has no study is remembered."""
    return remembered.result_key(steering, protocol, "advice")


def known_advice(steering: Steering, protocol: Protocol) -> Best | None:
    """Return the advice if it has been worked out before. No model is loaded."""
    protocol = quick_protocol(steering, protocol)
    if steering.study:
        return _request(steering.study, steering, protocol).known()
    return remembered.recall(Best, _key_without_study(steering, protocol))


@dataclass
class _Scorer:
    """Scores several passes over the questions into the cache, under one progress bar."""

    progress: Progress
    total: int
    finished: int = 0

    def score(self, steering: Steering, questions: list[Question], protocol: Protocol) -> None:
        choice_metrics(steering, questions, protocol.opening, self.report)
        self.finished += len(questions)

    def report(self, _stage: str, done: int, _total: int) -> None:
        self.progress(SCORING, self.finished + done, self.total)

    def hold(self, _stage: str, _done: int, _total: int) -> None:
        """Report other work, which leaves the bar where it is but can be stopped."""
        self.progress(SCORING, self.finished, self.total)


def advise(setup: Setup, steering: Steering, grid: Grid) -> Best:
    """Choose among the grid's values of α, test the choice, and keep the result."""
    part = questions_to_ask(setup)
    alphas = alphas_within_budget(setup, steering, grid.alphas)
    total = (1 + len(alphas)) * len(part.validation) + _TEST_PASSES * len(part.test)
    scorer = _Scorer(setup.progress, total)
    # The scorer runs the model. The sweep and the evaluation then find every score in the cache.
    setup = replace(setup, parts=[part], control_seeds=[_RANDOM_SEED], progress=silent)

    if alphas:
        for alpha in (0, *alphas):
            scorer.score(steering.at(alpha), part.validation, setup.protocol)
    sweep = sweep_steerings(setup, [steering], grid, DEFAULT_BUDGET)
    pick = best_cell(sweep.parts[0].cells, grid.goal, DEFAULT_BUDGET)

    evaluation = None
    if pick:
        _score_test_questions(setup, steering.at(pick.alpha), scorer)
        evaluation = evaluate_parts(setup, [steering.at(pick.alpha)])
    best = as_best(setup, sweep, [pick], evaluation, DEFAULT_BUDGET)
    if setup.study:
        return setup.save(_request(setup.study, steering, setup.protocol), best)
    return remembered.remember(best, _key_without_study(steering, setup.protocol))


def alphas_within_budget(setup: Setup, steering: Steering, alphas: Sequence[float]) -> list[float]:
    allowed = []
    for done, alpha in enumerate(alphas):
        setup.progress("Strengths checked for damage to ordinary text", done, len(alphas))
        if damage(steering.at(alpha), setup.passages).kl <= DEFAULT_BUDGET:
            allowed.append(alpha)
    return allowed


def _score_test_questions(setup: Setup, steering: Steering, scorer: _Scorer) -> None:
    test = setup.parts[0].test
    plain = steering.at(0)
    scorer.score(plain, test, setup.protocol)
    scorer.score(steering, test, setup.protocol)
    scorer.score(plain, test, controls.prompted_protocol(setup))
    stoppable = replace(setup, progress=scorer.hold)
    random_push = controls.random_push(stoppable, steering, _RANDOM_SEED, "")
    scorer.score(random_push, test, setup.protocol)
