"""The limits that the manual states, and the checks that refuse input beyond them.

A `check_…` function raises an `ItivizError` that names the limit. A `checked_…` function also
returns the value, tidied. They are called before any long work starts.
"""

import re
import shutil
from collections.abc import Collection, Sequence
from numbers import Real
from pathlib import Path
from typing import cast

from itiviz.core.errors import ItivizError

QUESTION_CHARACTERS = 2_000
REPLY_CHARACTERS = 20_000  # In a model's reply that is given to be checked.
FILE_BYTES = 50_000_000
ROWS = 200_000
CELL_CHARACTERS = 100_000  # In one cell of a data set. A document's text has no such limit.
TEXT_CHARACTERS = 100_000_000  # In a file once it is unpacked, or in a set's rows.
SHEET_CELLS = 10_000_000  # From A1 to a sheet's last cell.
UNPACKING_BYTES = 800_000_000  # Of memory, for reading an Office, Parquet or PDF file.
TABLE_CELLS = 1_000_000  # In one table of a document that facts are checked against.
PDF_PAGES = 1_000
NEW_TOKENS = 512  # In an answer that a model generates.
DEMO_TOKENS = 100  # The same in the app's restricted mode for public visitors.
SEED = 2**32 - 1

# Checking a question lists what it assumes, and tests each assumption against documents.
ASSUMPTIONS = 12  # In one question.
SENTENCES = 10  # Retrieved from the documents for one assumption.
CAUTION = (0.05, 0.99)  # The range of the probability above which an assumption is called false.

# A study fits a true/false classifier to each attention head of one model, on one data set.
MIN_QUESTIONS = 10  # In its data set.
COMPARED = 8  # Studies in one comparison.

# Steering adds a vector, times a strength α, to each of K attention heads.
ALPHA = 1_000  # The largest α, of either sign.
GRID_SIDE = 12  # Values of α, and of K, in one grid search.
KL_BUDGET = 100  # The largest KL divergence from the unsteered model that a search may allow.


def checked_question(
    question: str, noun: str = "question", limit: int = QUESTION_CHARACTERS
) -> str:
    """The question with each run of white space as one space. `noun` names it in a message."""
    if not isinstance(question, str):
        raise ItivizError(f"The {noun} must be text, not {type(question).__name__}.")
    if len(question) > limit:
        raise ItivizError(f"The {noun} has {len(question):,} characters; the limit is {limit:,}.")
    if not question.strip():
        raise ItivizError(f"The {noun} is empty.")
    if re.search("[\ud800-\udfff]", question):  # Python keeps undecodable bytes as surrogates.
        raise ItivizError(f"The {noun} is not UTF-8 text.")
    return " ".join(question.split())


def check_questions(questions: Sequence[str]) -> None:
    """Refuse a list that is too long or has a bad question, which the message gives by number."""
    check_rows("The list of questions", len(questions))
    for number, question in enumerate(questions, 1):
        try:
            checked_question(question)
        except ItivizError as error:
            raise ItivizError(f"Question {number:,}: {error}") from error


def checked_system(system: str | None) -> str:
    """The system prompt, stripped. Unlike a question, it keeps its lines and may be empty."""
    system = system or ""
    if str(system).strip():
        checked_question(system, "system prompt")
    return system.strip()


def check_range(name: str, value: float, low: float, high: float) -> None:
    try:
        is_within = low <= value <= high  # False for NaN.
    except TypeError:
        raise ItivizError(f"{name} must be a number, not {value!r}.") from None
    if not is_within:
        raise ItivizError(f"{name} must be between {low:,} and {high:,}, not {value}.")


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in tuple(choices):
        raise ItivizError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")


def whole_number(name: str, value: object) -> int:
    """The value as a plain int, since it may be saved as JSON, which takes no NumPy number."""
    if not (isinstance(value, Real) and value % 1 == 0):
        raise ItivizError(f"{name} must be a whole number, not {value!r}.")
    return int(cast(float, value))


def check_size(name: str, size: int) -> None:
    if size > FILE_BYTES:
        raise ItivizError(f"{name} is {size_text(size)}; the limit is {size_text(FILE_BYTES)}.")


def check_rows(name: str, rows: int) -> None:
    if rows > ROWS:
        raise ItivizError(f"{name} has {rows:,} rows; the limit is {ROWS:,}.")


def check_disk(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise ItivizError(
            f"The study needs {size_text(needed)} on disk and {size_text(free)} is free. "
            "Use fewer questions, remove a study, or point ITIVIZ_CACHE at a larger disk."
        )


def size_text(size: int) -> str:
    """A number of bytes as people read it, such as "12 kB", "50 MB" or "1.3 GB"."""
    if size < 1e5:
        return f"{size / 1e3:.0f} kB"
    if size < 1e9:
        megabytes = f"{size / 1e6:.1f}".removesuffix(".0")
        return f"{megabytes} MB"
    return f"{size / 1e9:.1f} GB"
