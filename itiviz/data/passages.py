"""Cuts a user's own text into passages of about equal length.

Steering adds vectors to a model's attention heads to make it more truthful, and can damage its
ordinary writing. That damage is measured on these passages, as the steered model's cross-entropy
(CE) and its KL divergence from the unsteered model.
"""

import os
from pathlib import Path

import numpy as np

from itiviz.core.errors import ItivizError
from itiviz.data import documents
from itiviz.data.files import formats
from itiviz.data.structure.reading import read_file
from itiviz.data.structure.web.markdown import FRONT_MATTER

MAX_PASSAGES = 40
SUFFIXES = (".txt", ".md")
_PASSAGE_CHARACTERS = 300
_MIN_CHARACTERS = 40  # Of the whole text.
_SEARCH_CHARACTERS = 10  # How far a cut may move to reach a space.


def text_files(path: str) -> list[Path]:
    """The file itself, or a folder's text and Markdown files."""
    files, unreadable_folders = documents.files_under(path)
    if unreadable_folders:
        raise ItivizError(unreadable_folders[0])
    if not documents.is_folder(path):
        return files
    return [file for file in files if file.suffix.lower() in SUFFIXES and file.is_file()]


def _text(file: Path) -> str:
    """A file's text, without any metadata block at the top of Markdown (its front matter)."""
    if file.suffix.lower() in SUFFIXES:
        return FRONT_MATTER.sub("", formats.read_text(file))
    return " ".join(document.text for document in read_file(file).documents)


def read_passages(path: str) -> list[str]:
    """Passages from a file or a folder, spread evenly over its text.

    There are at least two, so that their mean has a confidence interval, and at most MAX_PASSAGES.
    """
    if not os.path.exists(path):
        raise ItivizError(f"No text file {path!r}.")
    text = " ".join(word for file in text_files(path) for word in _text(file).split())
    if len(text) < _MIN_CHARACTERS:
        raise ItivizError(
            f"{Path(path).name} has {len(text)} characters; CE and KL need {_MIN_CHARACTERS}."
        )
    count = max(2, len(text) // _PASSAGE_CHARACTERS)

    def start_of(passage: int) -> int:
        """A passage starts at the next space, if one is near. Some languages write no spaces."""
        if passage == 0:
            return 0
        start = passage * len(text) // count
        space = text.find(" ", start, start + _SEARCH_CHARACTERS)
        return start if space == -1 else space

    chosen = np.linspace(0, count - 1, min(count, MAX_PASSAGES), dtype=int).tolist()
    return [text[start_of(passage) : start_of(passage + 1)].strip() for passage in chosen]
