"""What the visitor may do. This is the one place where the pages decide what a demo offers.

There are two kinds of visitor. The machine's owner may do everything. A visitor to a public demo
may look at saved results and ask questions, and nothing else. `demo.py` tells them apart.

The shared widgets consult `current()` themselves: uploaders and job buttons are not drawn, and
lists of options are cut down. A page asks only where it has something else to show.

A visitor's choices are URL parameters (see `view.py`), so they are restricted by those names.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from itiviz.assumptions.methods.table import METHODS
from itiviz.core import limits, settings
from itiviz.evidence.table import FOR_CHECKS
from itiviz.steering.directions.table import DIRECTIONS, MASS_MEAN

T = TypeVar("T")

DEMO_NOTE = "This is a demo: it shows saved results, and starts no new measurements."

_REDACTED = "This cannot be shown: a file that it needs is missing, damaged or not writable."
# A slash or backslash and the start of a name, such as "/ho" in "/home/me/data.csv".
_PATH = re.compile(r"[/\\]\w[\w.-]")


@dataclass(frozen=True)
class Permissions:
    """The capabilities of one kind of visitor."""

    can_run_jobs: bool  # Build, train and measure.
    can_use_files: bool  # Upload files, and name paths on the server.
    can_configure: bool  # Choose or download models, and change how they are prompted or trained.
    can_edit_saved_work: bool  # Remove saved results, and label a benchmark's errors.
    can_see_server_details: bool  # Paths, server names, the disk and the device.
    can_keep_questions: bool  # Have their questions remembered after their tab is closed.
    can_check_long_replies: bool  # Fact-check a long pasted answer, which holds up other visitors.
    max_answer_tokens: int
    url_parameters: Collection[str] | None  # None allows all.
    evidence_sources: Collection[str] | None  # None allows all.
    choices: Mapping[str, tuple[str, ...]]  # Allowed values by parameter. The first is a fallback.

    def filter_query(self, query: dict[str, str]) -> dict[str, str]:
        """Drop the URL parameters that this visitor may neither set nor see."""
        if self.url_parameters is None:
            return query
        return {name: value for name, value in query.items() if name in self.url_parameters}

    def filter_options(self, parameter: str, options: Mapping[str, T]) -> dict[str, T]:
        """Keep those of a URL parameter's options that this visitor may choose."""
        allowed = self.choices.get(parameter, options)
        return {value: option for value, option in options.items() if value in allowed}

    def redact(self, message: str) -> str:
        """Replace an error message that names a path, if this visitor may not see paths."""
        if not self.can_see_server_details and _PATH.search(message):
            return _REDACTED
        return message


OWNER = Permissions(
    can_run_jobs=True,
    can_use_files=True,
    can_configure=True,
    can_edit_saved_work=True,
    can_see_server_details=True,
    can_keep_questions=True,
    can_check_long_replies=True,
    max_answer_tokens=limits.NEW_TOKENS,
    url_parameters=None,
    evidence_sources=None,
    choices={},
)

# A parameter that is not listed is withheld, so a new one is private until it is added here.
_DEMO_PARAMETERS_BY_PAGE = {
    "shared": "study alpha k direction heads ranking picked decline "
    "question evidence reply edits held",
    "Heads": "head order show own_question own_text projection scope colour",
    "Compare": "other others top top_by along",
    "Steer": "layout scan earlier prompt system tokens temperature draw",
    "Evaluate": "section error_rate result vary folds primer questions judge asking control "
    "alphas ks goal budget metric fold",
    "Assumptions": "method caution",
    "Benchmark": "sample baseline run errors",
}
_DEMO_DIRECTIONS = [name for name, direction in DIRECTIONS.items() if direction.in_demo]
# Of the methods that find a question's false assumptions, a demo has those that list the
# assumptions ("decompose") and those that ask classifiers on the model's attention heads
# ("read_heads").
_DEMO_METHODS = [
    name
    for name, method in METHODS.items()
    if method.has_step("decompose") or method.has_step("read_heads")
]

DEMO_VISITOR = Permissions(
    can_run_jobs=False,
    can_use_files=False,
    can_configure=False,
    can_edit_saved_work=False,
    can_see_server_details=False,
    can_keep_questions=False,
    can_check_long_replies=False,
    max_answer_tokens=limits.DEMO_TOKENS,
    url_parameters=frozenset(" ".join(_DEMO_PARAMETERS_BY_PAGE.values()).split()),
    evidence_sources=FOR_CHECKS,
    choices={
        "projection": ("probe", "pca"),  # The scatter plot offers no UMAP,
        "scope": ("head",),  # and shows one head at a time.
        "direction": (MASS_MEAN, "auto", *_DEMO_DIRECTIONS),  # What heads are pushed along.
        "heads": ("top", "effect", "picked", "all"),  # No pushing of single coordinates.
        "section": ("advice", "answers", "sweep", "setting", "compare"),  # Evaluate has no export.
        "judge": ("", "local"),  # Answers are graded by no model, or by the local one.
        "mode": ("one",),  # One question is checked at a time, and never a file of them.
        "method": tuple(_DEMO_METHODS),
    },
)


def current() -> Permissions:
    """Return the permissions of the visitor whose page this thread is running.

    Do not store the result: one server can have its owner and demo visitors at the same time.
    """
    return DEMO_VISITOR if settings.demo() else OWNER
