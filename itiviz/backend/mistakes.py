"""Collecting a model's own mistakes."""

from pathlib import Path
from typing import TYPE_CHECKING

from itiviz.core import limits
from itiviz.core.errors import explaining_system
from itiviz.core.progress import Progress, silent

if TYPE_CHECKING:
    from itiviz.steering.judging.mistakes import Labelled


@explaining_system()
def find_mistakes(
    data: str,
    model: str | None = None,
    system: str = "",
    judge: str = "local",
    *,
    progress: Progress = silent,
) -> list["Labelled"]:
    """A file's right answers, and the model's own tries at its questions, with their labels."""
    from itiviz.data.questions import read_answers
    from itiviz.models.device import default_model
    from itiviz.steering.judging import judges, mistakes

    judges.check_judge(judge)
    right = read_answers(Path(data).expanduser())
    limits.check_questions(list(right))
    return list(mistakes.collected(right, model or default_model(), system, judge, progress))
