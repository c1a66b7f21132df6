"""The one interface to every method: prepare it, then check questions with it."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace

from itiviz.assumptions.answering import claims
from itiviz.assumptions.answering.answer import answered
from itiviz.assumptions.answering.writing import free_answer
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.methods import supervised
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.methods.table import METHODS
from itiviz.assumptions.witnesses.hearing import witnessed
from itiviz.assumptions.witnesses.probes import Witnesses, witnesses
from itiviz.core import limits
from itiviz.core.errors import CallError, ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.evidence.sources import Sources
from itiviz.models.clients.calls import Caller, Handles
from itiviz.models.handles import identify, is_minicheck


@dataclass(frozen=True)
class Checker:
    method: Method
    sources: Sources
    classifier: str = ""
    witnesses: Witnesses = field(default_factory=Witnesses)
    handles: Handles = field(default_factory=dict)

    def case(
        self, question: str, assumptions: Sequence[str] | None = None, reply: str = ""
    ) -> Case:
        given = None if assumptions is None else checked_assumptions(self.method, assumptions)
        question = limits.checked_question(question)
        caller = Caller(self.handles, is_private=self.sources.are_private)
        prepared = self.method, self.sources, caller, self.classifier, self.witnesses
        return Case(question, *prepared, given, checked_reply(self.method, reply))


def check_method(method: Method, *, has_evidence: bool) -> None:
    """Refuses what cannot work."""
    procedure = method.procedure
    prompted = None if method.decomposer == TUNED else method.decomposer
    for name in filter(None, (method.model, method.validator, prompted)):
        identify(name)
    if procedure.verifies and not has_evidence:
        raise ItivizError("Fact verification needs evidence.")
    suits_minicheck = procedure.verifies or procedure.decomposes or not procedure.reads_evidence
    is_misused = is_minicheck(method.validator or "") and not suits_minicheck
    if is_misused or any(is_minicheck(name or "") for name in (method.model, prompted)):
        raise ItivizError("MiniCheck only verifies facts. Make it the verify method's validator.")
    if procedure.fine_tunes:
        supervised.training_sets(method.train)


def prepare(method: Method, sources: Sources, progress: Progress = silent) -> Checker:
    """Trains the classifier or probes that are not in the cache."""
    check_method(method, has_evidence=not sources.are_none)
    procedure, classifier = method.procedure, ""
    if procedure.fine_tunes:
        sets = supervised.training_sets(method.train)
        classifier = str(supervised.trained(sets, method.preset, method.encoder, progress))
    sources = sources if procedure.reads_evidence else Sources()
    completed = method.completed(has_evidence=not sources.are_none)
    return Checker(completed, sources, classifier, witnesses(method, progress))


def verdicts(case: Case) -> Iterator[Breakdown]:
    """The breakdown each time it grows, up to its last verdict."""
    return witnessed(case, case.method.procedure.run(case))


def break_down(case: Case) -> Generator[Breakdown, None, None]:
    """`verdicts`, then our answer, any reply's claims, and the unaided answer with its own.

    The last breakdown is `done`.
    """
    yield Breakdown(case.question)
    for state in verdicts(case):
        yield state
    yield (state := replace(state, stage="adjudication"))
    try:
        for state in answered(case, state):  # noqa: B020
            yield state
        for checked in claims.checked(case, state, case.reply) if case.reply else ():
            yield (state := replace(state, reply=checked))
        for text in free_answer(case):
            yield (state := replace(state, unaided=text))
        has_claims = state.unaided and case.method.procedure.decomposes
        for checked in claims.checked(case, state, state.unaided) if has_claims else ():
            yield (state := replace(state, unaided_check=checked))
    except CallError as error:
        state = replace(
            state, notices=(*state.notices, f"An answer, or its check, is missing: {error}")
        )
    yield replace(state, stage="done")


def last(states: Iterator[Breakdown]) -> Breakdown:
    return deque(states, maxlen=1)[0]


def checked_assumptions(method: Method, assumptions: Sequence[str]) -> list[str]:
    _check_decomposes(method, "assumptions that you give")
    listed = [assumptions] if isinstance(assumptions, str) else assumptions
    given = [limits.checked_question(text, "assumption") for text in listed if text.strip()]
    limits.check_range("The number of assumptions", len(set(given)), 1, limits.ASSUMPTIONS)
    return list(dict.fromkeys(given))


def checked_reply(method: Method, reply: str) -> str:
    """With its line breaks, which end the items of a list."""
    if isinstance(reply, str) and not reply.strip():
        return ""
    _check_decomposes(method, "a reply")
    limits.checked_question(reply, "reply", limits.REPLY_CHARACTERS)
    return reply.strip()


def _check_decomposes(method: Method, what: str) -> None:
    if not method.procedure.decomposes:
        able = " and ".join(name for name, each in METHODS.items() if each.decomposes)
        raise ItivizError(f"Only the {able} methods check {what}.")
