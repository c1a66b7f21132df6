"""A visitor's checks of files of questions. They stay in the cache until they are removed."""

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
    """All that is needed to start a check again. `file` is where the `rows` were read from."""

    owner: str
    file: str
    rows: Sequence[QuestionRow]
    method: Method
    evidence: tuple[str, ...]

    @property
    def id(self) -> str:
        """An upload's path changes with its content, so the rows need not count."""
        return fingerprint(self.owner, self.file, self.method, self.evidence)

    @property
    def name(self) -> str:
        return Path(self.file).name


@dataclass(frozen=True)
class SavedCheck:
    """`breakdowns` has those of the rows that are done, by their places."""

    request: Request
    breakdowns: dict[int, Breakdown]

    @property
    def is_finished(self) -> bool:
        return len(self.breakdowns) == len(self.request.rows)

    @property
    def failures(self) -> int:
        """The questions that running it again may mend."""
        evidence = self.request.evidence
        return sum(checking.has_failed(each, evidence) for each in self.breakdowns.values())


def changes(before: Request, now: Request) -> list[str]:
    """What differs between two requests, in words."""
    compared = {
        "the file": (before.file, now.file),
        "the settings": (before.method, now.method),
        "the evidence": (before.evidence, now.evidence),
    }
    return [name for name, (first, second) in compared.items() if first != second]


def run(request: Request, progress: Progress) -> None:
    """Checks the questions that are not done yet."""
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
    """The last one worked on comes first."""
    checks.forget_outdated()
    found = [(journal, about) for journal, about in checks.journals() if about.owner == owner]
    return sorted(found, key=lambda pair: pair[0].modified(), reverse=True)


def load(journal: Journal) -> SavedCheck | None:
    """None if its list of questions is missing or damaged."""
    request = journal.read(_REQUEST)
    if request is None:
        return None
    rows = msgspec.convert(journal.rows(), dict[int, Breakdown])
    return SavedCheck(msgspec.convert(request, Request), rows)
