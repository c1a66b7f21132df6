"""A user's general text, cut into passages of like length."""

import os
from pathlib import Path

import numpy as np

from itiviz.core.errors import ItivizError
from itiviz.data import documents
from itiviz.data.files import formats
from itiviz.data.structure.markup import FRONT_MATTER
from itiviz.data.structure.reading import read_file

MAX_PASSAGES = 40
_CHARACTERS, _MIN_CHARACTERS = 300, 40


SUFFIXES = (".txt", ".md")


def text_files(path: str) -> list[Path]:
    """The file itself, or a folder's plain texts."""
    files, closed = documents.files_under(path)
    if closed:
        raise ItivizError(closed[0])
    if not documents.is_folder(path):
        return files
    return [file for file in files if file.suffix.lower() in SUFFIXES and file.is_file()]


def _text(file: Path) -> str:
    if file.suffix.lower() in SUFFIXES:
        return FRONT_MATTER.sub("", formats.read_text(file))
    return " ".join(document.text for document in read_file(file).documents)


def read_passages(path: str) -> list[str]:
    """At least two, so that a mean has an interval, and at most MAX_PASSAGES, evenly spread."""
    if not os.path.exists(path):
        raise ItivizError(f"No text file {path!r}.")
    text = " ".join(word for file in text_files(path) for word in _text(file).split())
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
