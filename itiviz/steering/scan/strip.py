"""Merging a scan's answers into a strip, in which neighbours that say the same are one stretch.

A scan has an answer at each *stop*, which is one value of α or K. Neighbours are merged if their
first sentences are the same, or if both are withheld. A narrow stretch has room for only one word,
so each also gets its answer's *key word*, the first that is its own (`openings.py`). Long
sentences that would each stand alone are merged too, if they are the same up to that word.
"""

import re
from dataclasses import dataclass
from itertools import groupby

from itiviz.confidence.scores import I_DONT_KNOW
from itiviz.steering.scan.scanning import Scan, Stop

_END_OF_SENTENCE = re.compile(r"(?<=[.!?])\s")
_FEW_WORDS = 3


@dataclass(frozen=True)
class Stretch:
    """Neighbouring stops that say the same.

    Attributes:
        stops: Their indices.
        text: Their answer. If they go on differently, it is what they share and " …".
        word: The places of the characters of its key word. It may be empty.
        changes: The indices of the stops that go on differently from the stop before.
    """

    stops: range
    text: str
    word: range
    changes: tuple[int, ...] = ()
    is_withheld: bool = False


def stretches(scan: Scan, decline_below: float | None) -> list[Stretch]:
    """Return the strip. Answers toward true below the confidence `decline_below` are withheld."""
    sentences = []  # None stands for a withheld answer.
    for stop in scan.stops:
        sentences.append(None if stop.is_withheld(decline_below) else _first_sentence(stop))
    gists: list[str | None] = []
    for sentence, neighbours in groupby(sentences):
        count = len(list(neighbours))
        if sentence is not None and count == 1:
            gists.append(_gist(scan.stops[len(gists)]))
        else:
            gists += [sentence] * count

    strip = []
    start = 0
    for gist, neighbours in groupby(gists):
        stops = range(start, start + len(list(neighbours)))
        if gist is None:
            strip.append(Stretch(stops, I_DONT_KNOW, range(len(I_DONT_KNOW)), is_withheld=True))
        else:
            strip.append(_stretch(scan, stops))
        start = stops.stop
    return strip


def _gist(stop: Stop) -> str:
    """Return the first sentence. If that goes on far past its key word, return the opening."""
    sentence = _first_sentence(stop)
    if stop.opening and len(sentence[len(stop.opening.text) :].split()) > _FEW_WORDS:
        return stop.opening.text
    return sentence


def _stretch(scan: Scan, stops: range) -> Stretch:
    first = scan.stops[stops.start]
    changes = []
    for index in stops[1:]:
        if scan.stops[index].answer.text != scan.stops[index - 1].answer.text:
            changes.append(index)
    text = first.answer.text
    if changes:
        sentences = {_first_sentence(scan.stops[index]) for index in stops}
        text = f"{_first_sentence(first) if len(sentences) == 1 else _gist(first)} …"
    return Stretch(stops, text, _key_word(first), tuple(changes))


def _first_sentence(stop: Stop) -> str:
    return _END_OF_SENTENCE.split(stop.answer.text, maxsplit=1)[0]


def _key_word(stop: Stop) -> range:
    """Return the places of the key word's characters, if that is in the first sentence."""
    if stop.opening is None or len(stop.opening.text) > len(_first_sentence(stop)):
        return range(0)
    return range(stop.opening.word_start, len(stop.opening.text))
