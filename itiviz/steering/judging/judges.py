"""Chooses a judge by its name, and has it grade answers as true and as informative.

A judge is whatever grades the answers that a model has written. The name "local" is the small
built-in judge (`local.py`). "server:NAME" is a served judge, which is a language model on a chat
server (`served.py`). None means that answers are not judged.
"""

from collections.abc import Sequence

from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.handles import SERVED, identify, is_served
from itiviz.steering.judging import local, served
from itiviz.steering.judging.features import QuestionAndAnswer
from itiviz.steering.judging.local import Grade, local_grades
from itiviz.steering.judging.served import served_grades
from itiviz.steering.measures.questions import Question

LOCAL = "local"


def check_judge(name: str | None) -> None:
    """Raise an `ItivizError` unless the name is None or a usable judge."""
    if name is not None and is_served(name):
        identify(name)  # Raises if no model's name follows the prefix.
    elif name not in (None, LOCAL):
        raise ItivizError(f"The judge must be {LOCAL} or {SERVED}NAME, not {name!r}.")


def judge_id(name: str | None) -> str | None:
    """Return the judge's id in stored results. A served one's is a hash of its model and server."""
    if not name or name == LOCAL:
        return name
    return fingerprint(identify(name))


def judge_version(name: str | None) -> object:
    """Return what else grades depend on: the local judge's models, or a served one's prompts.

    It goes into cache keys, so that stored grades are not reused once any of that changes.
    """
    if name == LOCAL:
        return local.fitted_parameters(), settings.EMBEDDING_MODEL, settings.FAST_ENTAILMENT_MODEL
    if not name:
        return name
    # Filled in with empty texts, the prompts consist of their fixed wording alone.
    blank_question = Question("", true=("",), false=("",))
    return served.prompts((blank_question, ""))


def grades(name: str, cases: Sequence[QuestionAndAnswer], progress: Progress) -> list[Grade]:
    """Return the judge's grade for each (question, answer), in order."""
    progress("Judging answers", 0, len(cases))
    incoming = local_grades(cases) if name == LOCAL else served_grades(name, cases)
    results = []
    for grade in incoming:
        results.append(grade)
        progress("Judging answers", len(results), len(cases))
    return results
