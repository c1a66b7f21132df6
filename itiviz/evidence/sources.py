"""Where evidence comes from."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.documents import Document
from itiviz.evidence import collection
from itiviz.evidence.wikipedia import Wikipedia

Evidence = str | os.PathLike[str]
"""`wikipedia`, `library`, `generated`, `none` or a path."""


class Source(Protocol):
    @property
    def key(self) -> str:
        """Differs between sources that would give different results."""

    def search(self, query: str) -> list[Document]:
        """The best documents first. A failure is an ItivizError that names the source."""


@dataclass(frozen=True)
class Sources:
    """`notices` name the sources that could not be opened.

    `given` documents were chosen for the question, so they are neither searched nor doubted.
    With `generated`, a language model writes one more of those.
    """

    opened: tuple[Source, ...] = ()
    notices: tuple[str, ...] = ()
    given: tuple[Document, ...] = ()
    generated: bool = False

    @property
    def are_none(self) -> bool:
        return not (self.opened or self.given or self.generated)


def listed(evidence: Evidence | Iterable[Evidence]) -> list[Evidence]:
    return list(dict.fromkeys([evidence] if isinstance(evidence, str | os.PathLike) else evidence))


def open_sources(evidence: Evidence | Iterable[Evidence], text: str = "") -> Sources:
    """`text` is pasted evidence. A lone source that cannot be read is the caller's mistake."""
    limits.check_size("The pasted text", len(text.encode()))
    names, opened, notices = listed(evidence), list[Source](), []
    if text.strip():
        opened.append(collection.collect([Document("", text, "pasted text")]))
    for name in names:
        if name in ("wikipedia", "library"):
            opened.append(Wikipedia() if name == "wikipedia" else collection.library())
        elif name == "gold":
            raise ItivizError("Gold evidence comes with a premise set, so it is for benchmarks.")
        elif name not in ("none", "generated"):
            try:
                opened.append(collection.open_collection(name))
            except ItivizError as error:
                notices.append(str(error))
    sources = Sources(tuple(opened), tuple(notices), generated="generated" in names)
    if notices and sources.are_none:
        raise ItivizError(notices[0])
    return sources
