"""Checks of whole files of questions that a visitor starts in the web app.

To check a question is to test its assumptions against evidence, and the result is a `Breakdown`.
The check of a file has a journal: a folder in the cache with its request and its finished rows. So
it outlives the browser's tab, resumes if it is stopped, and stays until the visitor removes it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.methods.method import Method
from itiviz.backend import checking
from itiviz.cache import checks, store
from itiviz.cache.checks import Journal
from itiviz.cache.keys import fingerprint
from itiviz.core.progress import Progress
from itiviz.data.questions import QuestionRow

_REQUEST = "request"


@dataclass(frozen=True)
class Request:
    """All that is needed to start a check again.

    Attributes:
        owner: Identifies the visitor.
        file: The path that the questions were read from.
        rows: The questions.
        method: How to check them.
        evidence: The names or paths of the sources of evidence.
    """

    owner: str
    file: str
    rows: Sequence[QuestionRow]
    method: Method
    evidence: tuple[str, ...]

    @property
    def id(self) -> str:
        """The journal's name. `rows` is left out, as an upload's path changes with its content."""
        return fingerprint(self.owner, self.file, self.method, self.evidence)

    @property
    def name(self) -> str:
        return Path(self.file).name


@dataclass(frozen=True)
class SavedCheck:
    """A request with its results so far. `breakdowns` has them by the index of their row."""

    request: Request
    breakdowns: dict[int, Breakdown]

    @property
    def is_finished(self) -> bool:
        return len(self.breakdowns) == len(self.request.rows)

    @property
    def failures(self) -> int:
        """The number of questions that failed, and that running the check again may mend."""
        evidence = self.request.evidence
        return sum(checking.has_failed(result, evidence) for result in self.breakdowns.values())


def changes(before: Request, now: Request) -> list[str]:
    """List what differs between two requests, in words for the visitor."""
    compared = {
        "the file": (before.file, now.file),
        "the settings": (before.method, now.method),
        "the evidence": (before.evidence, now.evidence),
    }
    return [name for name, (first, second) in compared.items() if first != second]


def run(request: Request, progress: Progress) -> None:
    """Check the questions that are not done yet, and save each result."""
    with checking.question_batch(
        request.rows,
        request.method,
        request.evidence,
        progress=progress,
        file=request.file,
        owner=request.owner,
        journal_id=request.id,
    ) as batch:
        if batch.journal is None:
            raise store.unwritable("it is full or read-only, so the check cannot be saved")
        batch.journal.write(_REQUEST, msgspec.to_builtins(request))
        for _ in batch.rows(progress):
            pass  # Each row is saved as it is made.


def owned_by(owner: str) -> list[tuple[Journal, checks.Manifest]]:
    """List a visitor's checks, the latest to be worked on first."""
    checks.forget_outdated()  # This deletes those that quote a changed or deleted document.
    owned = [
        (journal, manifest) for journal, manifest in checks.journals() if manifest.owner == owner
    ]
    return sorted(owned, key=lambda pair: pair[0].modified(), reverse=True)


def load(journal: Journal) -> SavedCheck | None:
    """Read a saved check. Return None if its request is missing or damaged."""
    request = journal.read(_REQUEST)
    if request is None:
        return None
    rows = msgspec.convert(journal.rows(), dict[int, Breakdown])
    return SavedCheck(msgspec.convert(request, Request), rows)
