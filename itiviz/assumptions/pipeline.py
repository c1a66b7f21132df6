"""The one interface to every method: prepare it, then check questions with it."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace

from itiviz.assumptions import supervised, whole
from itiviz.assumptions.answer import answered, free_answer
from itiviz.assumptions.atomic import atomic
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.heads import Readers, readers
from itiviz.assumptions.method import Method
from itiviz.assumptions.witnesses import witnessed
from itiviz.core import limits
from itiviz.core.errors import CallError, ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.evidence.sources import Sources
from itiviz.models.calls import Caller, Load
from itiviz.models.handles import identify, is_minicheck


@dataclass(frozen=True)
class Checker:
    method: Method
    sources: Sources
    load: Load
    classifier: str = ""
    readers: Readers = field(default_factory=Readers)

    def case(self, question: str) -> Case:
        question, caller = limits.checked_question(question), Caller(self.load)
        return Case(question, self.method, self.sources, caller, self.classifier, self.readers)


def prepare(method: Method, sources: Sources, load: Load, progress: Progress = silent) -> Checker:
    """Refuses what cannot work, then trains the classifier or probes that are not in the cache."""
    for name in filter(None, (method.model, method.validator)):
        identify(name)
    if method.verifies and sources.are_none:
        raise ItivizError("Fact verification needs evidence.")
    suits_minicheck = method.verifies or method.decomposes or not method.reads_evidence
    is_misused = is_minicheck(method.validator or "") and not suits_minicheck
    if is_misused or is_minicheck(method.model or ""):
        raise ItivizError("MiniCheck only verifies facts. Make it the verify method's validator.")
    classifier = ""
    if method.name == "supervised":
        sets = supervised.training_sets(method.train)
        classifier = str(supervised.trained(sets, method.preset, method.encoder, progress))
    sources = sources if method.reads_evidence else Sources()
    completed = method.completed(has_evidence=not sources.are_none)
    return Checker(completed, sources, load, classifier, readers(method, load, progress))


def verdicts(case: Case, assumptions: Sequence[str] | None = None) -> Iterator[Breakdown]:
    """The breakdown each time it grows, up to its last verdict."""
    if case.method.decomposes:
        return witnessed(case, atomic(case, assumptions))
    classifiers = {"supervised": whole.supervised, "heads": whole.heads}
    return witnessed(case, classifiers.get(case.method.name, whole.whole)(case))


def break_down(
    case: Case, assumptions: Sequence[str] | None = None
) -> Generator[Breakdown, None, None]:
    """`verdicts`, then our answer and the unaided one. The last breakdown is `done`."""
    given = None if assumptions is None else checked_assumptions(case.method, assumptions)
    yield Breakdown(case.question)
    for state in verdicts(case, given):
        yield state
    yield (state := replace(state, stage="adjudication"))
    try:
        for state in answered(case, state):  # noqa: B020
            yield state
        for text in free_answer(case):
            yield (state := replace(state, unaided=text))
    except CallError as error:
        state = replace(state, notices=(*state.notices, f"An answer is missing: {error}"))
    yield replace(state, stage="done")


def last(states: Iterator[Breakdown]) -> Breakdown:
    return deque(states, maxlen=1)[0]


def checked_assumptions(method: Method, assumptions: Sequence[str]) -> list[str]:
    if not method.decomposes:
        raise ItivizError("Only the atomic and combined methods check assumptions that you give.")
    listed = [assumptions] if isinstance(assumptions, str) else assumptions
    given = [limits.checked_question(text, "assumption") for text in listed if text.strip()]
    limits.check_range("The number of assumptions", len(set(given)), 1, limits.ASSUMPTIONS)
    return list(dict.fromkeys(given))
