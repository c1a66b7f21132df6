"""Collecting a model's own mistakes, to make a data set of true and false answers from them.

The user's file has questions with their right answers. The model answers each question itself, and
a second model, the judge, labels those answers as true or false by comparing them with the right
ones. `steering/judging/mistakes.py` does that for one question. This module runs it over the file,
and saves each finished question in a journal, a folder in the cache, so that stopped work resumes.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from itiviz.backend.batches import ResumableBatch
from itiviz.cache import checks, kinds
from itiviz.core import limits
from itiviz.core.errors import explain_system_errors
from itiviz.core.progress import Progress, silent
from itiviz.data.questions import read_answers
from itiviz.models.handles import identify
from itiviz.steering.judging import judges, mistakes
from itiviz.steering.judging.mistakes import CollectedAnswers


@explain_system_errors()
def find_mistakes(
    data: str,
    model: str | None = None,
    system: str = "",
    judge: str = "local",
    *,
    progress: Progress = silent,
) -> CollectedAnswers:
    """Return the right answers in the file `data` and the model's own, all labelled.

    `system` is the model's system prompt. `judge` is "local" for the built-in one, or "server:NAME"
    for a model on a server. The result's `notices` are warnings for the user.
    """
    answers = read_answers(Path(data).expanduser())
    rows = []
    notices = list(answers.notices)
    with mistakes_batch(answers.by_question, data, model, system, judge, progress) as batch:
        for collected in batch.rows(progress):
            rows += collected.rows
            notices += collected.notices
    return CollectedAnswers(rows, notices)


@contextmanager
def mistakes_batch(
    right_answers: Mapping[str, Sequence[str]],
    file: str,
    model: str | None,
    system: str,
    judge: str,
    progress: Progress,
) -> Iterator[ResumableBatch[CollectedAnswers]]:
    """Open a batch with a row for each question. `right_answers` were read from `file`."""
    from itiviz.models.device import default_model

    judges.check_judge(judge)
    model_name = model or default_model()
    system = limits.checked_system(system)
    # A question with no right answer would give false answers only.
    questions = [(question, right) for question, right in right_answers.items() if right]

    def collect(index: int) -> CollectedAnswers:
        question, answers = questions[index]
        return mistakes.collect_answers(question, answers, model_name, system, judge)

    model_key = identify(model_name).key
    # All journals are kept in the cache's `checks` folder, under a hash of their inputs.
    key = kinds.CHECKS.key("mistakes", questions, model_key, system, judges.judge_id(judge))
    manifest = checks.Manifest(key, source=checks.absolute(file))
    with checks.opened(key, manifest, progress) as journal:
        yield ResumableBatch(
            stage="Asking the model, and judging",
            key=key,
            size=len(questions),
            work=collect,
            row_type=CollectedAnswers,
            has_failed=lambda row: bool(row.notices),  # A question with a warning is tried again.
            journal=journal,
        )
