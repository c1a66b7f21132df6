"""Gathers a page's words into lines, and cuts each line into phrases at its wide gaps."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from itiviz.data.structure import ticks
from itiviz.data.structure.pdf.page import Box, Role, Word, box_around, is_bold, text_of

BULLET = re.compile(r"[•·▪◦‣●○■➢►\uf000-\uf0ff]\s*")
MARKER = re.compile(rf"{BULLET.pattern}|(?:[-–*o]|\d{{1,2}}[.)]|\(?[a-z]\))\s+")
"""What starts a list item. A marker other than a bullet can also be a part of a sentence."""


@dataclass(frozen=True)
class Phrase:
    """Words of one line that have no wide gap between them."""

    words: list[Word]

    @cached_property
    def box(self) -> Box:
        return box_around(word.box for word in self.words)

    @cached_property
    def text(self) -> str:
        return text_of(self.words)


@dataclass(frozen=True)
class Line:
    """Phrases that were drawn one after another at one height."""

    phrases: list[Phrase]
    page: int

    @cached_property
    def words(self) -> list[Word]:
        return [word for phrase in self.phrases for word in phrase.words]

    @cached_property
    def box(self) -> Box:
        return box_around(phrase.box for phrase in self.phrases)

    @cached_property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    @cached_property
    def size(self) -> float:
        """The size that most of its letters have."""
        letters: Counter[float] = Counter()
        for word in self.words:
            letters[word.style.size] += len(word.text)
        return letters.most_common(1)[0][0]

    @property
    def is_bold(self) -> bool:
        return is_bold(self.words)

    @property
    def role(self) -> Role:
        """The role of its first word, which tells an entry of a form from ordinary text."""
        return self.phrases[0].words[0].role


def lines_of(words: Sequence[Word], page: int) -> list[Line]:
    """Keep the order of drawing, which is the order of reading in most PDFs."""
    rows: list[list[Word]] = []
    for word in words:
        if rows and _is_same_line(rows[-1][-1], word):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [Line(list(_phrases(row)), page) for row in rows]


def _is_same_line(previous: Word, word: Word) -> bool:
    if previous.role != "word" or word.role != "word":
        return False
    goes_back = word.box.right < previous.box.left - 5 * word.style.size
    return previous.box.shares_row(word.box) and not goes_back


def _phrases(row: list[Word]) -> Iterator[Phrase]:
    gaps = [_gap(previous.box, word.box) for previous, word in pairwise(row)]
    if _is_justified(row, gaps):
        yield Phrase(row)
        return
    words = [row[0]]
    for (previous, word), gap in zip(pairwise(row), gaps, strict=True):
        # A tick is a bullet only at the start of a line. Elsewhere it is a cell of a table.
        is_tick = previous is row[0] and ticks.BULLET.match(f"{previous.text} {word.text}")
        is_marker = len(words) == 1 and (is_tick or _is_marker(previous.text))
        is_after_marker = is_marker and gap < 4 * word.style.size
        is_placed = word.was_moved and word.text[0] not in ".,;:)" and gap > 0.25 * word.style.size
        if (gap > previous.style.size or is_placed) and not is_after_marker:
            yield Phrase(words)
            words = []
        words.append(word)
    yield Phrase(words)


def _gap(first: Box, second: Box) -> float:
    return max(second.left - first.right, first.left - second.right)


def _is_justified(row: list[Word], gaps: list[float]) -> bool:
    """Return whether the spaces of a line of prose were all stretched alike."""
    if len(gaps) < 2 or max(gaps) - min(gaps) > 0.1 * row[0].style.size:
        return False
    return any(word.text[0].islower() for word in row)


def _is_marker(text: str) -> bool:
    return bool(MARKER.fullmatch(f"{text} "))
