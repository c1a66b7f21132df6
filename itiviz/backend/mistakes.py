"""Collecting a model's own mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from itiviz.backend.batches import Batch
from itiviz.cache import checks, kinds
from itiviz.core import limits
from itiviz.core.errors import explaining_system
from itiviz.core.progress import Progress, silent
from itiviz.data.questions import read_answers
from itiviz.models.handles import identify
from itiviz.steering.judging import judges, mistakes
from itiviz.steering.judging.mistakes import CollectedAnswers


@explaining_system()
def find_mistakes(
    data: str,
    model: str | None = None,
    system: str = "",
    judge: str = "local",
    *,
    progress: Progress = silent,
) -> CollectedAnswers:
    """A file's right answers, and the model's own tries at its questions, with their labels."""
    right = read_answers(Path(data).expanduser())
    with mistakes_batch(right.by_question, data, model, system, judge, progress) as batch:
        found = list(batch.rows(progress))
    rows = [row for each in found for row in each.rows]
    notices = [notice for each in found for notice in each.notices]
    return CollectedAnswers(rows, [*right.notices, *notices])


@contextmanager
def mistakes_batch(
    right: Mapping[str, Sequence[str]],
    file: str,
    model: str | None,
    system: str,
    judge: str,
    progress: Progress,
) -> Iterator[Batch[CollectedAnswers]]:
    """A batch with a row for each question. `right` has their right answers, from `file`."""
    from itiviz.models.device import default_model

    judges.check_judge(judge)
    name, system = model or default_model(), limits.checked_system(system)
    asked = list(right.items())
    key = kinds.CHECKS.key("mistakes", asked, identify(name).key, system, judges.judge_id(judge))
    manifest = checks.Manifest(key, source=checks.absolute(file))
    with checks.opened(key, manifest, progress) as journal:
        yield Batch(
            stage="Asking the model, and judging",
            key=key,
            size=len(asked),
            work=lambda place: mistakes.collect_answers(*asked[place], name, system, judge),
            row_type=CollectedAnswers,
            has_failed=lambda row: bool(row.notices),
            journal=journal,
        )
