"""The one interface to every method: prepare it, then check questions with it."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace

from itiviz.assumptions.answering import claims
from itiviz.assumptions.answering.answer import answered
from itiviz.assumptions.answering.writing import free_answer
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.case import Case, CheckConfig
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
from itiviz.models.clients.calls import Caller, Handles
from itiviz.models.handles import identify, is_minicheck


@dataclass(frozen=True)
class Checker:
    method: Method
    sources: Sources
    classifier: str = ""
    probes: HeadProbes = field(default_factory=HeadProbes)
    handles: Handles = field(default_factory=dict)

    def case(
        self, question: str, assumptions: Sequence[str] | None = None, reply: str = ""
    ) -> Case:
        given = None if assumptions is None else checked_assumptions(self.method, assumptions)
        question = limits.checked_question(question)
        caller = Caller(self.handles, is_private=self.sources.are_private)
        prepared = _config(self.method), self.sources, caller, self.classifier, self.probes
        return Case(question, *prepared, given, checked_reply(self.method, reply))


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


def check_method(method: Method, *, has_evidence: bool) -> None:
    """Refuses what cannot work."""
    prompted = None if method.decomposer == TUNED else method.decomposer
    for name in filter(None, (method.model, method.validator, prompted)):
        identify(name)
    if method.has_step("require_support") and not has_evidence:
        raise ItivizError("Fact verification needs evidence.")
    suits_minicheck = (
        method.has_step("require_support")
        or method.has_step("decompose")
        or not method.has_step("retrieve")
    )
    is_misused = is_minicheck(method.validator or "") and not suits_minicheck
    if is_misused or any(is_minicheck(name or "") for name in (method.model, prompted)):
        raise ItivizError("MiniCheck only verifies facts. Make it the verify method's validator.")
    if method.has_step("classify"):
        supervised.training_sets(method.train)


def prepare(method: Method, sources: Sources, progress: Progress = silent) -> Checker:
    """Trains the classifier or probes that are not in the cache."""
    check_method(method, has_evidence=not sources.are_none)
    classifier = ""
    if method.has_step("classify"):
        sets = supervised.training_sets(method.train)
        classifier = str(supervised.trained(sets, method.preset, method.encoder, progress))
    sources = sources if method.has_step("retrieve") else Sources()
    completed = method.completed(has_evidence=not sources.are_none)
    return Checker(completed, sources, classifier, fit_probes(method, progress))


def stream_verdicts(case: Case) -> Iterator[Breakdown]:
    """The breakdown each time it grows, up to its last verdict."""
    return with_second_opinion(case, METHODS[case.config.name].run(case))


def stream_breakdown(case: Case) -> Generator[Breakdown, None, None]:
    """`verdicts`, then our answer, any reply's claims, and the unaided answer with its own.

    The last breakdown is `done`.
    """
    yield Breakdown(case.question)
    for state in stream_verdicts(case):
        yield state
    yield (state := replace(state, stage="adjudication"))
    try:
        for state in answered(case, state):  # noqa: B020
            yield state
        for checked in claims.checked(case, state, case.reply) if case.reply else ():
            yield (state := replace(state, reply=checked))
        for text in free_answer(case):
            yield (state := replace(state, unaided=text))
        has_claims = state.unaided and case.config.has_step("decompose")
        for checked in claims.checked(case, state, state.unaided) if has_claims else ():
            yield (state := replace(state, unaided_check=checked))
    except CallError as error:
        state = replace(
            state, notices=(*state.notices, f"An answer, or its check, is missing: {error}")
        )
    yield replace(state, stage="done")


def final_breakdown(states: Iterator[Breakdown]) -> Breakdown:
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
    if not method.has_step("decompose"):
        able = " and ".join(name for name, each in METHODS.items() if each.has_step("decompose"))
        raise ItivizError(f"Only the {able} methods check {what}.")
