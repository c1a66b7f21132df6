"""The sources of evidence that have a name. Any other name is a path, or "none"."""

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
    """One that comes with a premise set has `of_question`, and the name of its `Annotation` field.

    `stand_in` names such a one, which replaces this source in a set that has it.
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


def _wikipedia() -> Sources:
    from itiviz.evidence.wikipedia.source import Wikipedia  # Late, as it brings an HTTP client.

    return Sources((Wikipedia(),))


def _passages(note: Annotation) -> Sources:
    return Sources((collect([Document("", text, "the set's passages") for text in note.passages]),))


GOLD = "gold"  # Some scores are measured against it.
SOURCES = {
    "wikipedia": NamedSource(
        "Wikipedia", "Searched live with the question's words.", _wikipedia, stand_in="passages"
    ),
    "library": NamedSource(
        "Library",
        "About 150 model-written notes for trying the tool, not a reference.",
        lambda: Sources((open_collection(LIBRARY)[0],)),
        in_benchmarks=False,
    ),
    "generated": NamedSource(
        "Generated",
        "What the writer recalls, right or wrong.",
        lambda: Sources(generated=True),
        is_searched=False,
        is_written=True,
    ),
    GOLD: NamedSource(
        "Gold",
        "What the set's authors chose.",
        of_question=lambda note: Sources(given=(Document("", note.gold, "gold evidence"),)),
        is_searched=False,
    ),
    "passages": NamedSource(
        "Passages",
        "What the set's authors retrieved. They stand in for Wikipedia, as in the paper.",
        of_question=_passages,
    ),
}
FOR_CHECKS = {name: source for name, source in SOURCES.items() if not source.of_question}
FOR_BENCHMARKS = {name: source for name, source in SOURCES.items() if source.in_benchmarks}
FROM_THE_SET = {name: s.of_question for name, s in SOURCES.items() if s.of_question}
DEFAULT_EVIDENCE = ("wikipedia", "library")


def source_names(evidence: Evidence) -> list[Location]:
    names = [evidence] if isinstance(evidence, str | os.PathLike) else evidence
    return [name for name in dict.fromkeys(names) if name != "none"]


def sources_to_search(chosen: Evidence | None, *, has_own: bool) -> list[Location]:
    """The sources to search beside the user's own documents or pasted text.

    `chosen` is None where the user has not chosen. Their own documents then replace the default
    sources, so that nothing about them leaves the machine.
    """
    if chosen is not None:
        return source_names(chosen)
    return [] if has_own else list(DEFAULT_EVIDENCE)


def user_paths(evidence: Evidence) -> list[Location]:
    """The files and folders among the sources."""
    return [name for name in source_names(evidence) if name not in FOR_CHECKS]


def user_files(evidence: Evidence) -> list[Path]:
    """The user's files that a check may quote. `open_sources` reports a path that is missing."""
    files: list[Path] = []
    for path in user_paths(evidence):
        with suppress(ItivizError):
            files += readable_under(path)[0]
    return [*files, *map(uploads.original, files)]  # A mapped file stands in for another.


def open_sources(evidence: Evidence | None, text: str = "", progress: Progress = silent) -> Sources:
    """`text` is pasted evidence. A lone source that cannot be read is the caller's mistake."""
    limits.check_size("The pasted text", len(text.encode()))
    if evidence is None and text.isspace():
        raise ItivizError("The pasted text is blank.")
    checks.forget_outdated()
    sources = Sources()
    if text.strip():
        pasted = collect([Document("", text, "pasted text")], is_embedded=True)
        sources = Sources((pasted,), are_private=True)
    for name in sources_to_search(evidence, has_own=bool(text)):
        sources += _opened(name, progress)
    if sources.notices and sources.are_none:
        raise ItivizError(sources.notices[0])
    return sources


def _opened(name: Location, progress: Progress) -> Sources:
    if name in FOR_CHECKS:
        return SOURCES[str(name)].open()
    exists = os.path.exists(os.path.expanduser(name))
    if name in SOURCES and not exists:
        title = SOURCES[str(name)].title
        raise ItivizError(f"{title} evidence comes with a premise set, so it is for benchmarks.")
    try:
        found, skipped = open_collection(name, progress)
        notes = tuple(f"Skipped: {note}" for note in skipped)
        return Sources((found,), skipped=notes, are_private=True)
    except ItivizError as error:
        advice = f" Give a path, {', '.join(FOR_CHECKS)} or none." * (not exists)
        return Sources(notices=(f"{error}{advice}",))
