"""Comparing texts word by word, so that "Two onions" has the same words as "2 onion"."""

import re
import unicodedata

# A number with its separators, as in "1,000.5". Or one Chinese or Japanese character, as those
# scripts have no spaces. Or a run of other letters.
WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")

_NUMBER_WORDS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty
"""
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
# Each ending, and what replaces it. They make a word's singular and plural the same, as "berr" is
# for "berry" and "berries".
_ENDINGS = (("ies", ""), ("ss", "ss"), ("es", ""), ("s", ""), ("e", ""), ("y", ""))
_SHORTEST_STEM = 3


def stem(word: str) -> str:
    """Return the word without capitals, accents or a plural ending. Numbers become digits."""
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    word = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    if word in _DIGITS:
        return _DIGITS[word]
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM:
            return word.removesuffix(ending) + replacement
    return word.replace(",", "")


def stems(text: str) -> list[str]:
    """Return the stem of each of the text's words, in order."""
    return [stem(word) for word in WORD.findall(text)]
