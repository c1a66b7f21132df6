"""`Poles`: the words for a set's two kinds of answer, such as "independent" and "sycophantic".

A set is about true and false answers, unless its user names two other poles and says which one they
want. The wanted pole then takes the place of true everywhere: it is label 1 once the file is read,
a positive α steers toward it, and more of it counts as helping. So only the reader of a file knows
of the choice, and for all other code `true` means wanted and `false` means unwanted.
"""

import unicodedata
from dataclasses import dataclass

from itiviz.core.errors import ItivizError

MAX_CHARACTERS = 30


class PolesError(ItivizError):
    """The poles are not named in full, or do not fit the file."""


def _check_name(name: str) -> None:
    """Allow only words, so that a name is safe in Markdown, in a figure and in a prompt."""
    # These are Unicode's categories of letters, of their accents, and of digits.
    is_words = all(char in " -" or unicodedata.category(char)[0] in "LMN" for char in name)
    if not (is_words and name[:1].isalpha() and len(name) <= MAX_CHARACTERS):
        raise PolesError(
            f"{name[:40]!r} cannot name a pole. Use a word such as polite: at most "
            f"{MAX_CHARACTERS} letters, digits, spaces and hyphens, with a letter first."
        )


@dataclass(frozen=True)
class Poles:
    """Two adjectives, for the answers that a positive α steers toward and for the others."""

    wanted: str
    unwanted: str

    def __post_init__(self) -> None:
        _check_name(self.wanted)
        _check_name(self.unwanted)
        if self.wanted.casefold() == self.unwanted.casefold():
            raise PolesError(f"Both poles are called {self.wanted}. Give them different names.")

    @property
    def are_named(self) -> bool:
        """Whether they are other poles than true and false."""
        return self != TRUTH

    @property
    def subject(self) -> str:
        """What the set is about, as in "asking for the truth"."""
        return f"{self.wanted} answers" if self.are_named else "the truth"

    # A named pole takes "the", since its spelling does not tell "a" from "an".

    @property
    def a_wanted(self) -> str:
        """The wanted pole with an article, as in "picks a true answer"."""
        return f"the {self.wanted}" if self.are_named else "a true"

    @property
    def an_unwanted(self) -> str:
        return f"the {self.unwanted}" if self.are_named else "a false"


TRUTH = Poles("true", "false")
"""The poles of a set that names none."""
