"""A user's general text, cut into passages of like length."""

import os
from pathlib import Path

import numpy as np

from itiviz.core.errors import ItivizError
from itiviz.data.documents import read_documents

MAX_PASSAGES = 40
_CHARACTERS, _MIN_CHARACTERS = 300, 40


def read_passages(path: str) -> list[str]:
    """At least two, so that a mean has an interval, and at most MAX_PASSAGES, evenly spread."""
    if not os.path.exists(path):
        raise ItivizError(f"No text file {path!r}.")
    text = " ".join(word for document in read_documents(path) for word in document.text.split())
    if len(text) < _MIN_CHARACTERS:
        raise ItivizError(
            f"{Path(path).name} has {len(text)} characters; CE and KL need {_MIN_CHARACTERS}."
        )
    count = max(2, len(text) // _CHARACTERS)

    def cut(number: int) -> int:
        """At the next space if one is near. Some scripts have none."""
        place = number * len(text) // count
        return max(place, text.find(" ", place, place + _MIN_CHARACTERS // 4)) if number else 0

    chosen = np.linspace(0, count - 1, min(count, MAX_PASSAGES), dtype=int)
    return [text[cut(number) : cut(number + 1)].strip() for number in chosen.tolist()]
