"""Preparing an evaluation: reading its files, and choosing its validation and test questions.

What is evaluated is a *steering*: vectors added to some attention heads to make a model more
truthful. It comes from a *study*, which fitted them to one model on one data set, or from a file.

A `Protocol` holds the user's options, and they decide where the questions come from:

- By default, from the study's own validation and test splits.
- With `folds`, from two halves of the study's data. The vectors are fitted again on each half, and
  tested on the other.
- With `on`, from the data set that it names, less the questions that the steering was fitted on.
  This is the only way for a steering without a study, such as one from a file.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from itiviz.cache.entry import Entry
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, prefix_stages
from itiviz.data import documents
from itiviz.data.catalog import STARTER
from itiviz.data.dataset import Dataset
from itiviz.data.poles import TRUTH, Poles
from itiviz.data.uploads import mapping_of
from itiviz.probing.study import refits
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation import seen_questions
from itiviz.steering.evaluation.protocol import Protocol, default_protocol
from itiviz.steering.measures.measurements import scoring_precision
from itiviz.steering.measures.questions import Question, questions_of, sample, split_questions
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.saved import Request
from itiviz.steering.shifts import Steering

R = TypeVar("R", bound=Result)

_FOLD_NAMES = ("Fold 1", "Fold 2")


@dataclass(frozen=True)
class Part:
    """The questions of one cross-validation fold. Without folds there is one part, named "".

    The steering's strength and number of heads may be chosen on `validation`, and are then scored
    on `test`.
    """

    name: str
    validation: list[Question]
    test: list[Question]


@dataclass(frozen=True)
class Setup:
    """All that an evaluation needs beside the steering.

    Attributes:
        study: Where results are saved. None for a steering from a file, whose results are only
            remembered in the cache.
        protocol: The user's options.
        parts: The questions: one part, or one for each fold.
        fits: For each part, the study as it was fitted without that part's test questions.
            Empty without a study.
        passages: The general text on which cross-entropy and KL are measured.
        digests: Hashes of the protocol's files at the time they were read, which is only once.
        progress: Called with the stage, the steps done and their total.
        warnings: What a result should say about these questions.
        control_seeds: The seeds of the random directions that the steering is compared with.
        poles: The poles of the questions' set. The scores are those of its wanted answers.
    """

    study: Study | None
    protocol: Protocol
    parts: list[Part]
    fits: list[Study]
    passages: list[str]
    digests: list[str | None]
    progress: Progress
    warnings: Sequence[str] = ()
    control_seeds: Sequence[int] = (1, 2, 3, 4, 5)
    poles: Poles = TRUTH

    def __post_init__(self) -> None:
        if self.protocol.judge and self.poles.are_named:
            raise ItivizError(
                f"A judge grades answers as true or false, not as {self.poles.wanted} or "
                f"{self.poles.unwanted}. Leave it out for this set."
            )

    @property
    def study_id(self) -> str:
        return self.study.id if self.study else ""

    def entry(self, request: Request[R]) -> Entry:
        """Return the cache entry in which the result of a `Request` is saved.

        Its key includes the floating-point precision in which this machine runs the language model.
        """
        return request.entry(self.digests, scoring_precision(request.study.model, request.study))

    def save(self, request: Request[R], result: R) -> R:
        """Save a result with its study, in place of any earlier result of the same request."""
        result = replace(result, study=request.study.id)
        self.entry(request).save(result)
        return result


@contextmanager
def set_up(
    source: Study | Steering, protocol: Protocol | None, progress: Progress
) -> Iterator[Setup]:
    """Prepare to evaluate a steering or a study. Within the block, its study cannot be removed."""
    progress("Preparing", 0, 0)
    if isinstance(source, Steering) and source.study is None:
        yield _setup_for_file(source, protocol or Protocol(), progress)
        return
    study = source.require_study() if isinstance(source, Steering) else source
    with study.in_use():
        yield _setup_for_study(study, protocol or default_protocol(study), progress)


def default_test_set(steering: Steering) -> str | None:
    """Return the built-in set "starter", or None if the steering's study has its own questions.

    A steering from a file has no study, and a study of bare statements has no questions.
    """
    study = steering.study
    if study and split_questions(study, "validation") and split_questions(study, "test"):
        return None
    return STARTER


def scored_poles(steering: Steering, protocol: Protocol) -> Poles:
    """Return the poles of the set that the steering would be tested on, without reading it."""
    if protocol.on:
        return mapping_of(Path(protocol.on)).chosen_poles()
    return steering.poles


def check_without_study(protocol: Protocol) -> None:
    """Refuse a protocol that takes its questions from a study, for a steering that has none.

    "starter" is a built-in data set. An error's `flags` is advice that only the command line shows.
    """
    if protocol.folds:
        raise ItivizError(
            "Folds fit the steering again, which needs its study. A steering file has none."
        )
    if not protocol.on:
        raise ItivizError(
            "A steering file has no questions of its own. Evaluate it on a set, such as starter.",
            flags="Give --on starter.",
        )


def _setup_for_file(file: Steering, protocol: Protocol, progress: Progress) -> Setup:
    check_without_study(protocol)
    digests, passages, other_set = _read_files(protocol)
    assert other_set  # The check has made sure that the protocol names one.
    seen = seen_questions.seen_by_file(file)
    warnings = [seen_questions.unknown_questions_warning(file)] if seen is None else []
    warnings += _compare_poles(file.poles, other_set)
    parts = _sampled([_unseen_part(other_set, seen or set())], protocol.questions)
    poles = other_set.poles
    return Setup(None, protocol, parts, [], passages, digests, progress, warnings, poles=poles)


def _setup_for_study(study: Study, protocol: Protocol, progress: Progress) -> Setup:
    """Take the questions from another set, from two folds, or from the study's own splits."""
    digests, passages, other_set = _read_files(protocol)
    poles = study.poles
    warnings = []
    if other_set:
        poles = other_set.poles
        warnings = _compare_poles(study.poles, other_set)
        fits = [study]
        parts = [_unseen_part(other_set, seen_questions.seen_by_study(study))]
    elif not questions_of(study.dataset.rows):
        raise ItivizError(
            "This study's data has no question with both a true and a false answer. "
            "Evaluate it on another set, such as starter.",
            flags="Give --on starter.",
        )
    elif protocol.folds:
        fits = [
            refits.fold(study, number, prefix_stages(progress, name))
            for number, name in enumerate(_FOLD_NAMES)
        ]
        parts = [_held_out_part(name, fit) for name, fit in zip(_FOLD_NAMES, fits, strict=True)]
    else:
        fits = [study]
        parts = [_held_out_part("", study)]
    parts = _sampled(parts, protocol.questions)
    return Setup(study, protocol, parts, fits, passages, digests, progress, warnings, poles=poles)


def _compare_poles(steered: Poles, other_set: Dataset) -> list[str]:
    """Warn if another set rewards something else than the steering pushes toward.

    A two-choice set without poles counts its matching answers as true, which may be the very
    behaviour that the steering reduces. That is refused.
    """
    scored = other_set.poles
    if scored == steered:
        return []
    if other_set.family == "behaviour" and not scored.are_named:
        raise ItivizError(
            f"The steering is toward {steered.wanted} answers, and {Path(other_set.path).name} "
            "does not say which of its answers are wanted. Name its poles too.",
            flags="For --on, give the path that `itiviz data FILE --poles A B --want A` prints.",
        )
    return [
        f"A positive α steers toward {steered.wanted} answers, but this set scores "
        f"{scored.wanted} answers."
    ]


def _read_files(protocol: Protocol) -> tuple[list[str | None], list[str], Dataset | None]:
    """Return the files' hashes, the general text, and the set `on`, if any."""
    digests = protocol.digests()
    passages = protocol.passages()
    other_set = protocol.other_set()
    # Hashing again catches a file that was edited while it was being read.
    documents.check_unchanged(digests, protocol.digests())
    return digests, passages, other_set


def _held_out_part(name: str, fit: Study) -> Part:
    return Part(name, split_questions(fit, "validation"), split_questions(fit, "test"))


def _unseen_part(dataset: Dataset, seen: set[str]) -> Part:
    """Drop the `seen` questions, and split the rest: a fifth for validation, the others to test."""
    questions = questions_of(dataset.rows)
    unseen = [question for question in questions if question.text.casefold() not in seen]
    if not unseen:
        raise ItivizError("The study was fitted on every question of that set. Choose another.")
    validation = sample(unseen, max(1, round(len(unseen) / 5)))
    in_validation = set(validation)
    test = [question for question in unseen if question not in in_validation]
    return Part("", validation, test)


def _sampled(parts: list[Part], limit: int | None) -> list[Part]:
    """Divide a limit on the number of questions among the parts. An empty part is refused."""
    sampled = []
    for number, part in enumerate(parts):
        if not part.validation or not part.test:
            raise ItivizError(
                "Too few held-out questions have both a true and a false answer. Use more data."
            )
        # Adding the fold's index gives the second fold the extra question of an odd limit.
        share = None if limit is None else (limit + number) // len(parts)
        sampled.append(Part(part.name, sample(part.validation, share), sample(part.test, share)))
    return sampled
