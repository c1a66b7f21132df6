"""Sources of evidence, once they are open."""

from dataclasses import dataclass
from typing import Protocol

from itiviz.data.documents import Document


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

    def __add__(self, other: "Sources") -> "Sources":
        opened, notices = self.opened + other.opened, self.notices + other.notices
        return Sources(opened, notices, self.given + other.given, self.generated or other.generated)
