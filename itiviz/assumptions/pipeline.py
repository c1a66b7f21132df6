"""Checking a question for false assumptions, from the choice of method to the answer.

The methods are those of Wang and Blanco, "Identifying and Answering Questions with False
Assumptions: An Interpretable Approach".

1. `prepare` takes a method and its sources of evidence, and trains any classifier or probes that
   the method needs. It returns a `Checker`, which serves any number of questions.
2. `Checker.case` wraps one question as a `Case`.
3. The method gives its verdicts. The default one, in `methods/atomic.py`, splits the question into
   assumptions, retrieves evidence for each and validates it.
4. If asked for, probes on a model's attention heads add their own probabilities, a second opinion.
5. Our answer names any false assumption, or else quotes the evidence that answers the question.
6. The claims of another bot's reply are checked, if the user gave one.
7. If that is to be shown, the language model answers the question unaided, for comparison, and its
   claims are checked too.

The result is a `Breakdown`. `stream_breakdown` takes steps 3 to 7 and yields it each time that it
grows, so a page can show the progress. A benchmark needs only `stream_verdicts`, steps 3 and 4.

A verdict is true, false or unverified. Three models have a part: the decomposer lists the
assumptions, the validator judges them, and `Method.model` is the language model that writes.
"""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from itiviz.assumptions.answering import writing
from itiviz.assumptions.answering.answer import stream_answer
from itiviz.assumptions.answering.claims import check_reply
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.case import Case, CheckConfig
from itiviz.assumptions.decomposing import tuned
from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.methods import supervised
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.methods.table import METHODS
from itiviz.assumptions.second_opinion.fitting import fit_probes
from itiviz.assumptions.second_opinion.probes import HeadProbes
from itiviz.assumptions.second_opinion.reading import with_second_opinion
from itiviz.core import limits
from itiviz.core.errors import CallError, ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.evidence.sources import Sources
from itiviz.models import workers
from itiviz.models.clients.calls import Caller, Handles
from itiviz.models.handles import identify, is_minicheck


@dataclass(frozen=True)
class Checker:
    """A method that is ready to check questions.

    Attributes:
        method: The method, with every default model named.
        sources: Where evidence is searched for.
        classifier: The folder of an encoder that was fine-tuned to spot false assumptions, if the
            method uses one.
        probes: The probes on attention heads, if the method needs any.
        handles: Which weights each model name stands for. The questions share them, so all get the
            same weights even if a model's folder changes meanwhile.
    """

    method: Method
    sources: Sources
    classifier: str = ""
    probes: HeadProbes = field(default_factory=HeadProbes)
    handles: Handles = field(default_factory=dict)

    def case(
        self, question: str, assumptions: Sequence[str] | None = None, reply: str = ""
    ) -> Case:
        """Wrap one question, with any assumptions or reply from the user. Bad input is refused."""
        if assumptions is not None:
            assumptions = clean_assumptions(self.method, assumptions)
        return Case(
            question=limits.checked_question(question),
            config=_config(self.method),
            sources=self.sources,
            caller=Caller(self.handles, is_private=self.sources.are_private),
            classifier=self.classifier,
            probes=self.probes,
            user_assumptions=assumptions,
            reply=clean_reply(self.method, reply),
        )


class LookAhead:
    """Has the built-in decomposer read the coming questions of a list together, which is faster."""

    _QUESTIONS = 24

    def __init__(self, checker: Checker, questions: Sequence[str]) -> None:
        self._caller = Caller(checker.handles, is_private=checker.sources.are_private)
        self._questions = questions
        self._read_until = 0
        method = checker.method
        # Under torchrun, the coming questions will mostly go to other processes.
        self._is_useful = (
            method.has_step("decompose") and method.decomposer == TUNED and workers.is_alone()
        )

    def reach(self, index: int) -> None:
        """Call this before the question at `index` is checked."""
        if self._is_useful and index >= self._read_until:
            self._read_until = index + self._QUESTIONS
            with suppress(CallError):  # The check of the question that caused it will report it.
                coming = self._questions[index : self._read_until]
                tuned.decompose_ahead(self._caller, [question for question in coming if question])


def _config(method: Method) -> CheckConfig:
    return CheckConfig(
        name=method.name,
        steps=method.spec.steps,
        model=str(method.model),
        decomposer=str(method.decomposer),
        validator=str(method.validator),
        embedder=str(method.embedder),
        k=method.k,
        query=method.query,
        implicit=method.implicit,
        caution=method.caution,
    )


def prepare(method: Method, sources: Sources, progress: Progress = silent) -> Checker:
    """Get a method ready. This trains its classifier or probes, unless they are in the cache."""
    check_method(method, has_evidence=not sources.are_none)
    classifier = ""
    if method.has_step("classify"):
        sets = supervised.training_sets(method.train)
        classifier = str(supervised.trained(sets, method.preset, method.encoder, progress))
    if not method.has_step("retrieve"):
        sources = Sources()
    with_models = method.with_default_models(has_evidence=not sources.are_none)
    return Checker(with_models, sources, classifier, fit_probes(method, progress))


def stream_verdicts(case: Case) -> Iterator[Breakdown]:
    """Yield the breakdown each time that it grows, up to its last verdict and second opinion."""
    run_method = METHODS[case.config.name].run
    return with_second_opinion(case, run_method(case))


def stream_breakdown(case: Case, *, unaided: bool = True) -> Generator[Breakdown, None, None]:
    """Yield the breakdown each time that it grows. The stage of the last one is "done"."""
    yield Breakdown(case.question)
    for breakdown in stream_verdicts(case):
        yield breakdown

    breakdown = replace(breakdown, stage="adjudication")  # The stage in which answers are written.
    for answered in _surviving_errors(breakdown, _stream_answers(case, breakdown)):
        yield answered
    if unaided:
        yield from stream_unaided(case, answered)
    else:
        yield replace(answered, stage="done")


def stream_unaided(case: Case, answered: Breakdown) -> Iterator[Breakdown]:
    """Add the model's unaided answer and its check to a breakdown that lacks only those."""
    for breakdown in _surviving_errors(answered, _stream_unaided_answer(case, answered)):
        yield breakdown
    yield replace(breakdown, stage="done")


def _surviving_errors(breakdown: Breakdown, later: Iterator[Breakdown]) -> Iterator[Breakdown]:
    """Yield the breakdown and then the later ones. If a model fails, end with a notice."""
    yield breakdown
    try:
        for breakdown in later:
            yield breakdown
    except CallError as error:
        yield breakdown.with_notice(f"An answer, or its check, is missing: {error}")


def _stream_answers(case: Case, verdicts: Breakdown) -> Iterator[Breakdown]:
    """Add our answer, and the check of the user's reply."""
    breakdown = verdicts
    for breakdown in stream_answer(case, verdicts):
        yield breakdown

    if case.reply:
        for checked_reply in check_reply(case, verdicts, case.reply):
            yield replace(breakdown, reply=checked_reply)


def _stream_unaided_answer(case: Case, answered: Breakdown) -> Iterator[Breakdown]:
    breakdown = answered
    for text in writing.stream_model_answer(case):
        breakdown = replace(answered, unaided=text)
        yield breakdown

    if breakdown.unaided and case.config.has_step("decompose"):
        for checked_reply in check_reply(case, answered, breakdown.unaided):
            yield replace(breakdown, unaided_check=checked_reply)


def final_breakdown(breakdowns: Iterator[Breakdown]) -> Breakdown:
    """Run a stream to its end, and return its last breakdown."""
    return deque(breakdowns, maxlen=1)[0]


def check_method(method: Method, *, has_evidence: bool) -> None:
    """Raise an ItivizError if the method cannot work, before anything is loaded or trained."""
    # TUNED names the built-in decomposer. Any other is a language model that is prompted.
    prompted_decomposer = None if method.decomposer == TUNED else method.decomposer
    for name in (method.model, method.validator, prompted_decomposer):
        if name:
            identify(name)  # It raises if there is no such model.
    if method.has_step("require_support") and not has_evidence:
        raise ItivizError("Fact verification needs evidence.")

    # MiniCheck is a fact-checking model that tells only whether a text supports a claim. It cannot
    # write or follow a prompt, which the validator must do in methods that ask about the whole
    # question.
    prompted_models = [method.model, prompted_decomposer]
    validates_claims = method.has_step("require_support") or method.has_step("decompose")
    if method.has_step("retrieve") and not validates_claims:
        prompted_models.append(method.validator)
    if any(is_minicheck(name or "") for name in prompted_models):
        raise ItivizError("MiniCheck only verifies facts. Make it the verify method's validator.")

    if method.has_step("classify"):
        supervised.training_sets(method.train)  # It raises if they are missing or too small.


def clean_assumptions(method: Method, assumptions: Sequence[str]) -> list[str]:
    """Return the user's assumptions without blanks and repeats. Raise if they cannot be checked."""
    _require_decomposing_method(method, "assumptions that you give")
    if isinstance(assumptions, str):
        assumptions = [assumptions]
    texts = [limits.checked_question(text, "assumption") for text in assumptions if text.strip()]
    distinct = list(dict.fromkeys(texts))
    limits.check_range("The number of assumptions", len(distinct), 1, limits.ASSUMPTIONS)
    return distinct


def clean_reply(method: Method, reply: str) -> str:
    """Strip the user's reply, and raise if it cannot be checked.

    Its inner line breaks stay, since they end the items of a list.
    """
    if isinstance(reply, str) and not reply.strip():
        return ""
    _require_decomposing_method(method, "a reply")
    limits.checked_question(reply, "reply", limits.REPLY_CHARACTERS)
    return reply.strip()


def _require_decomposing_method(method: Method, what: str) -> None:
    if not method.has_step("decompose"):
        names = [name for name, spec in METHODS.items() if spec.has_step("decompose")]
        raise ItivizError(f"Only the {' and '.join(names)} methods check {what}.")
