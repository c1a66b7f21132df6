"""Finding the "holders" of an uploaded file: the saved work that holds copies of its rows.

A holder is a study (the analysis of one model on one data set) or a run (the results of one
benchmark). Removing the upload does not delete its rows from them. So they are listed for the user,
who can remove them too.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from itiviz.assumptions.benchmark import runs
from itiviz.migration.runs import is_data_file
from itiviz.probing.study import saved
from itiviz.probing.study.study import MANIFEST, Study


@dataclass(frozen=True)
class Holder:
    """A study or a run that holds an upload's rows."""

    kind: Literal["study", "run"]
    id: str
    title: str

    def remove(self) -> None:
        """Delete it, unless it has gone already."""
        if self.kind == "run" and runs.is_run(self.id):
            runs.remove_run(self.id)
        elif self.kind == "study" and saved.find_study(self.id):
            saved.remove_study(self.id)


def holders(files: Sequence[Path]) -> list[Holder]:
    """List the studies that were built or evaluated on these uploads, and the runs on them."""
    if not files:
        return []
    upload_keys = [file.parent.name for file in files]  # A hash, which is part of its path.
    holding = []
    for study in saved.studies():
        if _mentions_any(study, upload_keys):
            holding.append(Holder("study", study.id, study.title))
    for run in runs.saved_runs():
        if any(_was_run_on(run, file) for file in files):
            holding.append(Holder("run", run.id, f"{run.data}: {run.title}"))
    return holding


def _mentions_any(study: Study, upload_keys: list[str]) -> bool:
    """Tell whether a study's description or any of its results names one of these uploads.

    The JSON files are searched as bytes, so it does not matter which field holds the path.
    """
    for path in (study.home / MANIFEST, *study.home.glob("results/*.json")):
        with suppress(OSError):
            content = path.read_bytes()
            if any(key.encode() in content for key in upload_keys):
                return True
    return False


def _was_run_on(run: runs.Run, file: Path) -> bool:
    """Tell whether the file gave a run its questions, or the data that its method trained on."""
    if str(file) in run.method["train"]:
        return True
    return is_data_file(file, recorded_path=run.inputs().data, recorded_name=run.data)
