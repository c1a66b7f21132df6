"""The saved work that was made from an upload, and so holds its rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from itiviz.assumptions.benchmark import runs
from itiviz.probing.study import saved
from itiviz.probing.study.study import MANIFEST, Study


@dataclass(frozen=True)
class Holder:
    kind: Literal["study", "run"]
    id: str
    title: str

    def remove(self) -> None:
        if self.kind == "run" and runs.is_run(self.id):
            runs.remove_run(self.id)
        elif self.kind == "study" and saved.find_study(self.id):
            saved.remove_study(self.id)


def holders(files: Sequence[Path]) -> list[Holder]:
    """The studies that were built or evaluated on these uploads, and the runs on them."""
    if not files:
        return []
    keys = [file.parent.name.encode() for file in files]
    found = [Holder("study", each.id, each.title) for each in saved.studies() if _names(each, keys)]
    for run in runs.saved_runs():
        if any(_was_run_on(run, file) for file in files):
            found.append(Holder("run", run.id, f"{run.data}: {run.title}"))
    return found


def _names(study: Study, keys: list[bytes]) -> bool:
    """Searched as bytes, so that every kind of result counts."""
    for path in (study.home / MANIFEST, *study.home.glob("results/*.json")):
        with suppress(OSError):
            content = path.read_bytes()
            if any(key in content for key in keys):
                return True
    return False


def _was_run_on(run: runs.Run, file: Path) -> bool:
    data = run.inputs().data
    if str(file) in (data, *run.method.get("train", ())):
        return True
    return not data and run.data == file.name  # An older run recorded only its file's name.
