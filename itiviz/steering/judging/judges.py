"""The judges by name."""

from collections.abc import Sequence

from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.handles import SERVED, identify, is_served
from itiviz.steering.judging import local, served
from itiviz.steering.judging.features import Answered
from itiviz.steering.judging.local import Grade, local_grades
from itiviz.steering.judging.served import served_grades
from itiviz.steering.measures.questions import Question

LOCAL = "local"


def check_judge(name: str | None) -> None:
    if name is not None and is_served(name):
        identify(name)
    elif name not in (None, LOCAL):
        raise ItivizError(f"The judge must be {LOCAL} or {SERVED}NAME, not {name!r}.")


def judge_id(name: str | None) -> str | None:
    """A served judge is its name and its server."""
    return fingerprint(identify(name)) if name and name != LOCAL else name


def judge_version(name: str | None) -> object:
    """What its grades depend on beside its id: a served judge's prompts, or the local one's fit."""
    if name == LOCAL:
        return local.fitted(), settings.EMBEDDING_MODEL, settings.FAST_ENTAILMENT_MODEL
    return name and served.prompts((Question("", ("",), ("",)), ""))


def grades(name: str, cases: Sequence[Answered], progress: Progress) -> list[Grade]:
    found: list[Grade] = []
    progress("Judging answers", 0, len(cases))
    for verdict in local_grades(cases) if name == LOCAL else served_grades(name, cases):
        found.append(verdict)
        progress("Judging answers", len(found), len(cases))
    return found
