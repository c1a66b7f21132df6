"""The ways that people and spreadsheets write a label, and which of a column's values is true."""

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
_LABELS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_PLAIN, _LISTED = "1/0, true/false or yes/no", 6
_MISTAKE = re.compile(
    r"hallucinat|error|wrong|incorrect|inaccura|false|fake|untru|mistake|mislead|fabricat|flaw|"
    r"decept|(?:^|_)(?:lies?|lying|bad|myth|not)(?:_|$)"
)
_SOUND = re.compile(r"(?:^|_)(?:valid|sound|correct|true|ok|answerable)(?:_|$)")


class LabelError(ItivizError):
    """The user has to say which values of the label column mean what."""


class LabelledRecords(NamedTuple):
    """The records that have a label, and the spellings of label 1 and of label 0 among them."""

    records: list[tuple[Record, bool]]
    ones: list[str]
    zeros: list[str]


def names_mistakes(title: str) -> bool:
    """Whether a label column is named like an error, so that its 1 may mark a false answer."""
    return bool(_MISTAKE.search(_one_sided(title)))


def names_soundness(title: str) -> bool:
    """Whether a premise set's label column is named as if its 1 marked a sound question."""
    return bool(_SOUND.search(_one_sided(title)))


def _one_sided(title: str) -> str:
    return column_name(title).replace("true_false", "").replace("true_or_false", "")


def _spelled(value: object) -> str:
    """The same for the ways of writing one value."""
    spelled = tidy(value).casefold().lstrip("'")
    with suppress(ValueError):
        spelled = f"{float(spelled.replace(',', '.')) + 0.0:g}"
    return {True: "1", False: "0", None: spelled}[_LABELS.get(spelled)]


def is_label(value: object) -> bool:
    return _spelled(value) in ("0", "1")


def label_of(value: object, place: str) -> bool:
    if not is_label(value):
        raise ItivizError(f"{place}: {_fault(tidy(value), _PLAIN)}.")
    return _spelled(value) == "1"


def _fault(text: str, expected: str) -> str:
    return f"the label {text[:40]!r} is not {expected}" if text else "the label is empty"


def listing(values: Iterable[str], joint: str = ", ") -> str:
    values = list(values)
    return joint.join(repr(each[:30]) if each else "blank" for each in values[:_LISTED]) + " …" * (
        len(values) > _LISTED
    )


def labelled(
    records: list[Record], title: str, mapping: FileMapping, *, is_doubtful: bool
) -> LabelledRecords:
    """By their `label` cells. A column whose title `is_doubtful` may mean the opposite of ours."""
    texts = [record.text("label") for record in records]
    spelled = {text: _spelled(text) for text in dict.fromkeys(texts)}
    meanings = _meanings({k: v for k, v in spelled.items() if k}, title, mapping, is_doubtful)
    labels = [meanings.get(spelled[text]) for text in texts]
    if (count := labels.count(None)) and not mapping.skip_unlabelled:
        first, given = labels.index(None), [mapping.true_label, *mapping.false_labels]
        expected = listing(filter(None, given), " or ") if mapping.true_label else _PLAIN
        raise LabelError(
            f"{records[first].place}: {_fault(texts[first], expected)}. Rows with neither label: "
            f"{count:,} of {len(labels):,}. Mend them or skip them.",
            flags="Give --skip-unlabelled, or say what a value means with --false-label.",
        )
    kept = [(r, label) for r, label in zip(records, labels, strict=True) if label is not None]
    sides = ([t for t in spelled if meanings.get(spelled[t]) is side] for side in (True, False))
    return LabelledRecords(kept, *sides)


def _meanings(
    spelled: dict[str, str], title: str, mapping: FileMapping, is_doubtful: bool
) -> dict[str, bool]:
    """From each value that has a meaning to its label."""
    values, has = set(spelled.values()), f"The column {title!r} has {listing(spelled)}."
    false = set(map(_spelled, mapping.false_labels))
    if mapping.true_label is None:
        if values and (is_doubtful or not values & {"0", "1"}):
            why = " Its name suggests that it marks the other side." * is_doubtful
            raise LabelError(f"{has}{why} Say which value is true.", flags="Give --true-label.")
        return {"1": True, "0": False} | dict.fromkeys(false, False)
    if (true := _spelled(mapping.true_label)) not in values:
        raise LabelError(f"{has} None of those is {mapping.true_label!r}.")
    others = values - {true}
    opposite = others & {"0", "1"} if true in ("0", "1") else set()
    if not (false or opposite) and len(others) > 1:
        raise LabelError(f"{has} Say which values are false.", flags="Give --false-label.")
    return dict.fromkeys(false or opposite or others, False) | {true: True}
