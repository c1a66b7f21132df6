"""Finding the words of an answer, and those in which it differs from another answer."""

import re
from difflib import SequenceMatcher

from itiviz.confidence.words import WORD

# "don't" is one word, and so is "1990s".
_WHOLE_WORD = re.compile(rf"(?:{WORD.pattern})(?:['’][^\W\d_]+|(?<=\d)[a-z]+)?")


def words_of(text: str) -> list[re.Match[str]]:
    return list(_WHOLE_WORD.finditer(text))


def differences(answer: str, plain: str) -> list[range]:
    """Return the places of the characters of each run of words that `plain` does not have there.

    Capitals and punctuation make no difference.
    """
    words = words_of(answer)
    matcher = SequenceMatcher(
        a=[word.group().casefold() for word in words_of(plain)],
        b=[word.group().casefold() for word in words],
        autojunk=False,
    )
    runs = []
    for change, _, _, first, end in matcher.get_opcodes():
        if change in ("replace", "insert"):
            runs.append(range(words[first].start(), words[end - 1].end()))
    return runs
