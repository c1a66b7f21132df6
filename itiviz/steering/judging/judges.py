"""The judges by name."""

from collections.abc import Sequence
from dataclasses import asdict

from itiviz.cache import store
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.calls import Load
from itiviz.models.handles import SERVED, identify, is_served
from itiviz.steering.judging.features import Case
from itiviz.steering.judging.local import Verdict, local_verdicts
from itiviz.steering.judging.served import served_verdicts

LOCAL = "local"


def check_judge(name: str | None) -> None:
    if name is not None and is_served(name):
        identify(name)
    elif name not in (None, LOCAL):
        raise ItivizError(f"The judge must be {LOCAL} or {SERVED}NAME, not {name!r}.")


def judge_id(name: str | None) -> str | None:
    """A served judge is its name and its server."""
    return store.fingerprint(asdict(identify(name))) if name and name != LOCAL else name


def verdicts(name: str, cases: Sequence[Case], load: Load, progress: Progress) -> list[Verdict]:
    found: list[Verdict] = []
    progress("Judging answers", 0, len(cases))
    for verdict in (
        local_verdicts(cases, load) if name == LOCAL else served_verdicts(name, cases, load)
    ):
        found.append(verdict)
        progress("Judging answers", len(found), len(cases))
    return found
