"""Where evidence comes from, and searching several places of which some may fail."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.documents import Document, library, read_documents
from itiviz.evidence.keywords import KeywordIndex
from itiviz.evidence.wikipedia import Wikipedia

DOCUMENTS = 3

Evidence = str | os.PathLike[str]
"""`wikipedia`, `library`, `none` or a path."""


class Source(Protocol):
    def search(self, query: str, limit: int) -> list[Document]:
        """The best documents first. A failure is an ItivizError that names the source."""


class Collection:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self._index = KeywordIndex((document.title, document.text) for document in documents)

    def search(self, query: str, limit: int) -> list[Document]:
        return [self._documents[i] for i in self._index.search(query, limit)]


@dataclass(frozen=True)
class Retrieved:
    documents: tuple[Document, ...] = ()
    notices: tuple[str, ...] = ()


@cache
def _library() -> Collection:
    return Collection(library())


@dataclass(frozen=True)
class Sources:
    """`notices` name the sources that could not be opened."""

    opened: tuple[Source, ...]
    notices: tuple[str, ...] = ()

    def retrieve(self, query: str) -> Retrieved:
        """Each source's top documents. One that fails leaves a notice, and the rest go on."""
        documents: list[Document] = []
        notices = list(self.notices)
        for source in self.opened:
            try:
                documents += source.search(query, DOCUMENTS)
            except ItivizError as error:
                notices.append(str(error))
        return Retrieved(tuple(documents), tuple(notices))


def open_sources(evidence: Iterable[Evidence], text: str = "") -> Sources:
    """`text` is pasted evidence. A lone source that cannot be read is the caller's mistake."""
    limits.check_size("The pasted text", len(text.encode()))
    opened: list[Source] = [Collection([Document("", text, "pasted text")])] if text.strip() else []
    notices = []
    for name in dict.fromkeys(evidence):
        if name in ("wikipedia", "library"):
            opened.append(Wikipedia() if name == "wikipedia" else _library())
        elif name != "none":
            try:
                opened.append(Collection(read_documents(name)))
            except ItivizError as error:
                notices.append(str(error))
    if notices and not opened:
        raise ItivizError(notices[0])
    return Sources(tuple(opened), tuple(notices))
