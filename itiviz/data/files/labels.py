"""Reads a column of labels as True and False.

1/0, true/false and yes/no are understood as they are, also in several languages. For any other
values the user has to say which is true, and so too where the column's title suggests that its 1
means the opposite of ours, as `is_wrong` does. A guess could invert every result unnoticed.

What the user says, with `--true-label` and `--false-label`, arrives in a `FileMapping`. A `Record`
is one row of the file.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from itiviz.core.errors import ItivizError
from itiviz.data.files.cells import Record, column_name, tidy
from itiviz.data.files.mapping import FileMapping

# A spreadsheet saves TRUE and FALSE in its own language.
_TRUE = "1 true t yes y wahr vrai verdadero verdadeiro vero waar истина"
_FALSE = "0 false f no n falsch faux falso onwaar ложь"
_DIGIT_OF = dict.fromkeys(_TRUE.split(), "1") | dict.fromkeys(_FALSE.split(), "0")
_USUAL_LABELS = "1/0, true/false or yes/no"
_MAX_QUOTED = 6  # A message lists at most this many values.
# These two search a column's title in snake case. `(?:^|_)` and `(?:_|$)` enclose a whole word, so
# `is_bad` matches and `badge` does not. The other stems match anywhere, as in `hallucinated`.
_MISTAKE = re.compile(
    r"hallucinat|error|wrong|incorrect|inaccura|false|fake|untru|mistake|mislead|fabricat|flaw|"
    r"decept|(?:^|_)(?:lies?|lying|bad|myth|not)(?:_|$)"
)
_SOUND = re.compile(r"(?:^|_)(?:valid|sound|correct|true|ok|answerable)(?:_|$)")


class LabelError(ItivizError):
    """The user has to say which values of the label column mean what."""


class ParsedLabels(NamedTuple):
    """Each record that has a label, with that label, and how the file spells the two labels."""

    records: list[tuple[Record, bool]]
    true_spellings: list[str]
    false_spellings: list[str]


def names_mistakes(title: str) -> bool:
    """Whether a label column is named like an error, so that its 1 may mark a false answer."""
    return bool(_MISTAKE.search(_without_neutral_words(title)))


def names_soundness(title: str) -> bool:
    """Whether a label column is named like `is_valid`, so that its 1 may mark a sound question.

    That matters for questions that are labelled by whether they assume something false, since
    itiviz takes 1 to mean that they do.
    """
    return bool(_SOUND.search(_without_neutral_words(title)))


def _without_neutral_words(title: str) -> str:
    """A title such as "True or false" names both labels, and so says nothing about either."""
    return column_name(title).replace("true_false", "").replace("true_or_false", "")


def _canonical(value: object) -> str:
    """One spelling for all the ways of writing a value: "Yes", "TRUE" and "1,0" all give "1"."""
    text = tidy(value).casefold().lstrip("'")  # Spreadsheets mark text with a leading apostrophe.
    with suppress(ValueError):
        number = float(text.replace(",", ".")) + 0.0  # Adding zero turns −0 into 0.
        text = f"{number:g}"
    return _DIGIT_OF.get(text, text)


def is_label(value: object) -> bool:
    """Whether the value is understood as true or false without the user's help."""
    return _canonical(value) in ("0", "1")


def label_of(value: object, place: str) -> bool:
    """A single value as a label. `place` locates it in the message if it is none."""
    if not is_label(value):
        raise ItivizError(f"{place}: {_describe_bad_label(tidy(value), _USUAL_LABELS)}.")
    return _canonical(value) == "1"


def _describe_bad_label(text: str, expected: str) -> str:
    return f"the label {text[:40]!r} is not {expected}" if text else "the label is empty"


def quoted_list(values: Iterable[str], separator: str = ", ") -> str:
    """The first few values in quotation marks, for a message."""
    values = list(values)
    quoted = [repr(value[:30]) if value else "blank" for value in values[:_MAX_QUOTED]]
    ending = " …" if len(values) > _MAX_QUOTED else ""
    return separator.join(quoted) + ending


def parse_labels(
    records: list[Record], title: str, mapping: FileMapping, *, may_be_inverted: bool
) -> ParsedLabels:
    """Read the records' `label` cells. `title` is what the file calls that column.

    A record with neither label is an error, unless the mapping says to skip it. If the column
    `may_be_inverted`, meaning that its 1 may be our 0, the mapping must say which value is true.
    """
    texts = [record.text("label") for record in records]
    spellings = list(dict.fromkeys(texts))
    filled_spellings = [text for text in spellings if text]
    label_by_value = _label_by_value(filled_spellings, title, mapping, may_be_inverted)
    label_by_text = {text: label_by_value.get(_canonical(text)) for text in spellings}
    labels = [label_by_text[text] for text in texts]

    if None in labels and not mapping.skip_unlabelled:
        first = labels.index(None)
        expected = _USUAL_LABELS
        if mapping.true_label:
            false_labels = [text for text in mapping.false_labels if text]
            expected = quoted_list([mapping.true_label, *false_labels], " or ")
        raise LabelError(
            f"{records[first].place}: {_describe_bad_label(texts[first], expected)}. "
            f"Rows with neither label: {labels.count(None):,} of {len(labels):,}. "
            "Mend them or skip them.",
            flags="Give --skip-unlabelled, or say what a value means with --false-label.",
        )
    pairs = zip(records, labels, strict=True)
    return ParsedLabels(
        records=[(record, label) for record, label in pairs if label is not None],
        true_spellings=[text for text in spellings if label_by_text[text] is True],
        false_spellings=[text for text in spellings if label_by_text[text] is False],
    )


def _label_by_value(
    spellings: list[str], title: str, mapping: FileMapping, may_be_inverted: bool
) -> dict[str, bool]:
    """The label of each canonical value that has one, given the column's distinct texts."""
    values = {_canonical(text) for text in spellings}
    false_values = {_canonical(text) for text in mapping.false_labels}
    message = f"The column {title!r} has {quoted_list(spellings)}."

    if mapping.true_label is None:
        if values and (may_be_inverted or not values & {"0", "1"}):
            if may_be_inverted:
                message += " Its name suggests that its labels may be reversed."
            raise LabelError(f"{message} Say which value is true.", flags="Give --true-label.")
        return {"1": True, "0": False} | dict.fromkeys(false_values, False)

    true_value = _canonical(mapping.true_label)
    if true_value not in values:
        raise LabelError(f"{message} None of those is {mapping.true_label!r}.")
    others = values - {true_value}
    if not false_values and true_value in ("0", "1"):
        false_values = others & {"0", "1"}
    if not false_values:
        if len(others) > 1:
            raise LabelError(f"{message} Say which values are false.", flags="Give --false-label.")
        false_values = others
    return dict.fromkeys(false_values, False) | {true_value: True}
