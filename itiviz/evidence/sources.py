"""Sources of evidence, once they are open."""

from dataclasses import dataclass
from typing import Protocol

from itiviz.data.structure.reading import Document
from itiviz.evidence.collection import Collection


class Source(Protocol):
    @property
    def key(self) -> str:
        """Differs between sources that would give different results."""

    def collection(self, question: str) -> Collection:
        """Asked once for a question. A failure is an ItivizError that names the source."""


@dataclass(frozen=True)
class Sources:
    """`notices` name the sources that could not be opened, and `skipped` the files left out of one.

    `given` documents were chosen for the question, so they are neither searched nor doubted.
    With `generated`, a language model writes one more of those.
    `are_private` says that the user's own documents or pasted text are among the sources.
    """

    opened: tuple[Source, ...] = ()
    notices: tuple[str, ...] = ()
    given: tuple[Document, ...] = ()
    generated: bool = False
    skipped: tuple[str, ...] = ()
    are_private: bool = False

    @property
    def are_none(self) -> bool:
        return not (self.opened or self.given or self.generated)

    @property
    def documents(self) -> list[tuple[str, str]]:
        """Each file among the sources: the origin that its quotes name, and its absolute path."""
        collections = (each for each in self.opened if isinstance(each, Collection))
        return [file for each in collections for file in each.files.items()]

    def __add__(self, other: "Sources") -> "Sources":
        return Sources(
            opened=self.opened + other.opened,
            notices=self.notices + other.notices,
            given=self.given + other.given,
            generated=self.generated or other.generated,
            skipped=self.skipped + other.skipped,
            are_private=self.are_private or other.are_private,
        )
