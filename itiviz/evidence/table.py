"""The sources of evidence that have a name, and opening the sources that a user chose.

Evidence is the text against which a question's assumptions are checked. A user's `evidence`
argument is one name or several. A name is a row of `SOURCES`, the path of a file or a folder of
documents, or "none".

Two rows exist only in benchmarks, since their text comes with each question of a premise set: a
data set of questions labelled as having a false assumption or not. "gold" is the passage that the
set's authors chose as settling the question, and "passages" are their saved search results.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from itiviz.cache import checks
from itiviz.core import limits
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.data import uploads
from itiviz.data.dataset import Annotation
from itiviz.data.documents import LIBRARY, readable_under
from itiviz.data.structure.reading import Document
from itiviz.evidence.collection import collect, open_collection
from itiviz.evidence.sources import Sources

Evidence = Location | Iterable[Location]


@dataclass(frozen=True)
class NamedSource:
    """A row of the table.

    Attributes:
        title: Its name in the app.
        about: One sentence for the user.
        open: Opens the source.
        of_question: For evidence that comes with a premise set, this makes one question's `Sources`
            from its `Annotation`, the set's extra columns. The row is named after the field it
            reads.
        is_searched: False if its text is used whole.
        is_written: Whether a language model writes it.
        in_benchmarks: Whether a benchmark may use it.
        stand_in: The name of a row that a benchmark uses in place of this one, if the premise set
            brings that evidence.
    """

    title: str
    about: str
    open: Callable[[], Sources] = Sources
    _: KW_ONLY
    of_question: Callable[[Annotation], Sources] | None = None
    is_searched: bool = True
    is_written: bool = False
    in_benchmarks: bool = True
    stand_in: str = ""


def _open_wikipedia() -> Sources:
    from itiviz.evidence.wikipedia.source import Wikipedia  # Only now, as it imports httpx.

    return Sources((Wikipedia(),))


def _open_library() -> Sources:
    collection, _skipped = open_collection(LIBRARY)
    return Sources((collection,))


def _gold_evidence(annotation: Annotation) -> Sources:
    return Sources(given=(Document(title="", text=annotation.gold, origin="gold evidence"),))


def _passages(annotation: Annotation) -> Sources:
    documents = [Document("", text, "the set's passages") for text in annotation.passages]
    return Sources((collect(documents),))


GOLD = "gold"  # It has a constant because the benchmark's scoring refers to it.
SOURCES = {
    "wikipedia": NamedSource(
        "Wikipedia",
        "Searched live with the question's words.",
        _open_wikipedia,
        stand_in="passages",
    ),
    "library": NamedSource(
        "Library",
        "About 150 model-written notes for trying the tool, not a reference.",
        _open_library,
        in_benchmarks=False,
    ),
    "generated": NamedSource(
        "Generated",
        "What the writer recalls, right or wrong.",  # The writer is the language model.
        lambda: Sources(generated=True),
        is_searched=False,
        is_written=True,
    ),
    GOLD: NamedSource(
        "Gold",
        "What the set's authors chose.",
        of_question=_gold_evidence,
        is_searched=False,
    ),
    # The paper is Wang and Blanco's, on questions with false assumptions.
    "passages": NamedSource(
        "Passages",
        "What the set's authors retrieved. They stand in for Wikipedia, as in the paper.",
        of_question=_passages,
    ),
}
# The rows for a user's own question, those for a benchmark, and those that a premise set brings.
FOR_CHECKS = {name: source for name, source in SOURCES.items() if not source.of_question}
FOR_BENCHMARKS = {name: source for name, source in SOURCES.items() if source.in_benchmarks}
FROM_THE_SET = {name: source.of_question for name, source in SOURCES.items() if source.of_question}
DEFAULT_EVIDENCE = ("wikipedia", "library")


def source_names(evidence: Evidence) -> list[Location]:
    """Return the names as a list, without repeats and without "none"."""
    names = [evidence] if isinstance(evidence, str | os.PathLike) else evidence
    return [name for name in dict.fromkeys(names) if name != "none"]


def sources_to_search(chosen: Evidence | None, *, has_own: bool) -> list[Location]:
    """Return the sources to search beside the user's own documents or pasted text.

    `chosen` is None where the user has not chosen. Their own documents then replace the default
    sources, so that nothing about them leaves the machine.
    """
    if chosen is not None:
        return source_names(chosen)
    return [] if has_own else list(DEFAULT_EVIDENCE)


def user_paths(evidence: Evidence) -> list[Location]:
    """Return the files and folders among the sources."""
    return [name for name in source_names(evidence) if name not in FOR_CHECKS]


def user_files(evidence: Evidence) -> list[Path]:
    """Return the user's files that a check may quote. A path that is missing adds none."""
    files: list[Path] = []
    for path in user_paths(evidence):
        with suppress(ItivizError):  # `open_sources` reports it.
            readable, _skipped = readable_under(path)
            files += readable
    # Where the user has said which columns of a table to read, the path is a link or copy that
    # records this choice. The original file counts too.
    return files + [uploads.original(file) for file in files]


def open_sources(evidence: Evidence | None, text: str = "", progress: Progress = silent) -> Sources:
    """Open the chosen sources and any pasted `text`. This indexes new or changed documents.

    A source that cannot be read leaves a notice. If no other is left, that is an error.
    """
    limits.check_size("The pasted text", len(text.encode()))
    if evidence is None and text.isspace():
        raise ItivizError("The pasted text is blank.")
    checks.forget_outdated()  # Saved results must not go on quoting a changed or deleted document.

    sources = Sources()
    if text.strip():
        pasted = collect([Document("", text, "pasted text")], is_embedded=True)
        sources = Sources((pasted,), are_private=True)
    for name in sources_to_search(evidence, has_own=bool(text)):
        sources += _open_source(name, progress)
    if sources.notices and sources.are_none:
        raise ItivizError(sources.notices[0])
    return sources


def _open_source(name: Location, progress: Progress) -> Sources:
    """Open a row of the table, or else a path."""
    if name in FOR_CHECKS:
        return SOURCES[str(name)].open()
    path_exists = os.path.exists(os.path.expanduser(name))
    if name in SOURCES and not path_exists:
        title = SOURCES[str(name)].title
        raise ItivizError(f"{title} evidence comes with a premise set, so it is for benchmarks.")
    try:
        collection, skipped = open_collection(name, progress)
    except ItivizError as error:
        notice = str(error)
        if not path_exists:
            notice += f" Give a path, {', '.join(FOR_CHECKS)} or none."
        return Sources(notices=(notice,))
    notes = tuple(f"Skipped: {note}" for note in skipped)
    return Sources((collection,), skipped=notes, are_private=True)
