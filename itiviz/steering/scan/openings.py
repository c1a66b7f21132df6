"""Finding where each of several answers to one question commits itself.

Answers often begin by repeating the question: "The capital of Italy is …". What competes is the
first word that is the answer's *own*, which is neither in the question nor a mere function word.
An answer's *opening* is its text up to and with that *key word*.

If nearly all the answers begin with the same own word, it tells none of them apart. A later one in
the same clause is then taken. This is a rule about wording, and it knows only English function
words. It decides which probabilities are drawn, and has no effect on any answer.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from itiviz.confidence.words import stem
from itiviz.models.causal.texts import Continuation
from itiviz.steering.wording import words_of

_FUNCTION_WORDS = """
    a an the this that these those there it its it's i i'm you your we he she his her they their
    is are was were be been being has have had do does did can could will would may might also
    of in on at to for from by with as about and or but because so which who what when where
    called named known located written answer question more most very them
    that's there's you're they're we're i've around approximately roughly
"""
_FUNCTION_STEMS = frozenset(stem(word) for word in _FUNCTION_WORDS.split())
_END_OF_CLAUSE = re.compile(r"[,.;:!?](?!\d)|\n")
_UNFINISHED_WORD = re.compile(r"\w['’]?|\d[.,]")  # The end of "Can", "don'" or "1,".
_NEARLY_ALL = 0.75


class Opening(NamedTuple):
    """An answer's tokens and text up to and with its key word, which starts at `word_start`."""

    ids: tuple[int, ...]
    text: str
    word_start: int

    @property
    def key_word(self) -> str:
        return self.text[self.word_start :]


def opening_of(
    question: str, answer: Continuation, all_answers: Sequence[Continuation]
) -> Opening | None:
    """Return the answer's opening, or None if it has no word of its own."""
    candidates = _candidates(question, answer)
    if not candidates:
        return None
    return _first_distinctive(candidates, all_answers) or candidates[0]


def unsettled(question: str, answers: Sequence[Continuation]) -> set[tuple[int, ...]]:
    """Return the tokens of the unfinished answers whose opening may still grow."""
    found = set()
    for answer in set(answers):
        candidates = _candidates(question, answer)
        distinctive = _first_distinctive(candidates, answers)
        if distinctive:
            is_settled = not _UNFINISHED_WORD.fullmatch(answer.text, len(distinctive.text) - 1)
        elif candidates:
            is_settled = bool(_END_OF_CLAUSE.search(answer.text, len(candidates[0].text)))
        else:
            is_settled = False
        if not is_settled and not answer.ended:
            found.add(answer.ids)
    return found


def own_words(question: str, text: str) -> list[re.Match[str]]:
    """Return the text's words that are neither in the question nor function words."""
    borrowed = _borrowed_stems(question)
    return [word for word in words_of(text) if stem(word.group()) not in borrowed]


def _candidates(question: str, answer: Continuation) -> list[Opening]:
    """Return an opening for each own word, in the first clause that has any."""
    token_ends = list(accumulate(len(piece) for piece in answer.pieces))
    candidates: list[Opening] = []
    for word in own_words(question, answer.text):
        if candidates and _END_OF_CLAUSE.search(answer.text, len(candidates[0].text), word.start()):
            break
        token_count = bisect_left(token_ends, word.end()) + 1
        text = answer.text[: word.end()]
        candidates.append(Opening(answer.ids[:token_count], text, word.start()))
    return candidates


@lru_cache(maxsize=8)
def _borrowed_stems(question: str) -> frozenset[str]:
    return _FUNCTION_STEMS | {stem(word.group()) for word in words_of(question)}


def _first_distinctive(
    candidates: Sequence[Opening], answers: Sequence[Continuation]
) -> Opening | None:
    for opening in candidates:
        sharing = sum(answer.ids[: len(opening.ids)] == opening.ids for answer in answers)
        if sharing <= _NEARLY_ALL * len(answers):
            return opening
    return None
