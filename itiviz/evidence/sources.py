"""The sources of evidence against which a question's assumptions are checked, once they are open.

`table.py` opens them by name.
"""

from dataclasses import dataclass
from typing import Protocol

from itiviz.data.structure.reading import Document
from itiviz.evidence.collection import Collection


class Source(Protocol):
    """Something that can be searched, such as Wikipedia or a folder of documents."""

    @property
    def key(self) -> str:
        """A hash that differs between sources that would give different results."""

    def collection(self, question: str) -> Collection:
        """Return the indexed documents to search for a question. It is called once a question.

        A failure raises an ItivizError that names the source.
        """


@dataclass(frozen=True)
class Sources:
    """All the evidence that a check may use. Two of these can be added together.

    Attributes:
        opened: The sources to search.
        notices: Messages about the sources that could not be opened.
        given: Documents that were chosen for the question, such as the passage that a benchmark's
            authors say settles it. They count as relevant without a search.
        generated: Whether a language model is to write one more such document, from what it
            recalls.
        skipped: Messages about the files that were left out of a source.
        are_private: Whether the user's own documents or pasted text are among the sources. Model
            calls are then not cached on disk.
    """

    opened: tuple[Source, ...] = ()
    notices: tuple[str, ...] = ()
    given: tuple[Document, ...] = ()
    generated: bool = False
    skipped: tuple[str, ...] = ()
    are_private: bool = False

    @property
    def are_none(self) -> bool:
        """Whether there is no evidence at all."""
        return not (self.opened or self.given or self.generated)

    @property
    def documents(self) -> list[tuple[str, str]]:
        """Each file among the sources, as the name that its quotes show and its absolute path."""
        files: list[tuple[str, str]] = []
        for source in self.opened:
            if isinstance(source, Collection):
                files += source.files.items()
        return files

    def __add__(self, other: "Sources") -> "Sources":
        return Sources(
            opened=self.opened + other.opened,
            notices=self.notices + other.notices,
            given=self.given + other.given,
            generated=self.generated or other.generated,
            skipped=self.skipped + other.skipped,
            are_private=self.are_private or other.are_private,
        )
