"""A protocol made ready to run: its files read, its folds fitted and its questions drawn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TypeVar

from itiviz.cache import records
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, within
from itiviz.data import documents
from itiviz.models.handles import Handle
from itiviz.probing.study import refits
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation.protocol import Protocol, default_protocol
from itiviz.steering.measures.questions import Question, questions_of, sample, split_questions
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.saved import Request

R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Part:
    """A fit, the questions that may choose its setting, and those that then judge it."""

    name: str
    fit: Study
    validation: list[Question]
    test: list[Question]


@dataclass(frozen=True)
class Setup:
    """`digests` are those of the protocol's files when they were read, which is once."""

    study: Study
    protocol: Protocol
    parts: list[Part]
    passages: list[str]
    digests: list[str | None]
    progress: Progress

    def path(self, request: Request[R]) -> Path:
        return request.path(self.digests, Handle("causal", self.study.model).precision)

    def save(self, request: Request[R], result: R) -> R:
        """Running the same request again replaces the result."""
        records.write(self.path(request), result := replace(result, study=self.study.id))
        return result


def _own_part(name: str, fit: Study) -> Part:
    return Part(name, fit, split_questions(fit, "validation"), split_questions(fit, "test"))


def _other_part(study: Study, questions: list[Question]) -> Part:
    """A fifth of the other set validates. What the study was fitted on is left out."""
    seen = {row.question.casefold() for row in compress(study.dataset.rows, study.split.seen)}
    new = [question for question in questions if question.text.casefold() not in seen]
    if not new:
        raise ItivizError("The study was fitted on every question of that set. Choose another.")
    validation = sample(new, max(1, round(len(new) / 5)))
    chosen = set(validation)
    return Part("", study, validation, [question for question in new if question not in chosen])


@contextmanager
def set_up(study: Study, protocol: Protocol | None, progress: Progress) -> Iterator[Setup]:
    """Within the block, the study cannot be removed."""
    progress("Preparing", 0, 0)
    protocol = protocol or default_protocol(study)
    digests = protocol.digests()
    passages, others = protocol.passages(), protocol.other_questions()
    documents.check_unchanged(digests, protocol.digests())
    with study.in_use():
        parts = _parts(study, protocol, others, progress)
        yield Setup(study, protocol, parts, passages, digests, progress)


def _parts(
    study: Study, protocol: Protocol, others: list[Question], progress: Progress
) -> list[Part]:
    limit = protocol.questions
    if others:
        parts = [_other_part(study, others)]
    elif not questions_of(study.dataset.rows):
        raise ItivizError(
            "This study's data has no question with both a true and a false answer. "
            "Evaluate it on another set, such as starter.",
            flags="Give --on starter.",
        )
    elif protocol.folds:
        parts = [
            _own_part(name, refits.fold(study, number, within(progress, name)))
            for number, name in enumerate(("Fold 1", "Fold 2"))
        ]
    else:
        parts = [_own_part("", study)]
    for number, part in enumerate(parts):
        if not (part.validation and part.test):
            raise ItivizError(
                "Too few held-out questions have both a true and a false answer. Use more data."
            )
        share = limit and (limit + number) // len(parts)  # Of an odd limit, fold 2 gets one more.
        parts[number] = replace(
            part, validation=sample(part.validation, share), test=sample(part.test, share)
        )
    return parts
