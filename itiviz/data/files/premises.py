"""Readers for premise sets, whose questions are flawed (they assume something false) or sound.

Each turns one line of a file (a `Record`) into rows, whose label is True for a flawed question. The
file is a user's own, or one of the public sets (QA)² and CREPE. `schemas.py` says which columns
lead to which reader. A row's `Annotation` has the evidence that the set's authors chose (`gold`),
and the false assumption in words (`flaw`).
"""

import re
from collections.abc import Iterator, Mapping

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Annotation, Row
from itiviz.data.files.cells import Record

# Markup that is left in CREPE's passages: "BULLET::::-" before a list item, and whole headings
# such as "Section::::History."
_CREPE_MARKS = re.compile(r"BULLET::::-?|Section::::.*")


def annotation(record: Record) -> Annotation:
    """Read the optional columns that a user's premise set may have beside its questions."""
    true_assumptions = record.texts("true_assumptions")
    false_assumptions = record.texts("false_assumptions")
    assumptions = [(text, False) for text in true_assumptions]
    assumptions += [(text, True) for text in false_assumptions]
    return Annotation(
        gold=" ".join(record.texts("evidence")),
        passages=tuple(record.texts("passages")),
        assumptions=tuple(assumptions),
        flaw=" ".join(false_assumptions),
    )


def minimal_pair(record: Record) -> Iterator[Row]:
    """Read the columns `flawed` and `sound`, which hold two variants of one question.

    The line's place in the file, being unique, serves as the name that ties the two rows together.
    """
    for column, label in (("flawed", True), ("sound", False)):
        yield Row(record.required(column), "", label, record.text("category"), pair=record.place)


def qaqa(record: Record) -> Iterator[Row]:
    """Read a record of (QA)²."""
    labels = {"all_valid": False, "has_invalid": True}
    gold = _join_fragments(record.texts("extractive_evidence_or_answer"))
    yield Row(
        record.required("question"),
        record.text("abstractive_answer"),
        _named_label(record.required("all_assumptions_valid"), labels, record.place),
        annotation=Annotation(gold, flaw=record.text("questionable_assumption")),
    )


def _join_fragments(fragments: list[str]) -> str:
    """(QA)²'s evidence as one text. It often is a page's title, and then fragments of that page."""
    text = ""
    for index, fragment in enumerate(fragments):
        if index == len(fragments) - 1:
            text += fragment
        elif fragment.endswith((".", "?", "!")):
            text += f"{fragment} "
        elif index == 0:
            text += f"{fragment}: "
        else:
            text += f"{fragment}; "
    return text


def crepe(record: Record) -> Iterator[Row]:
    """Read a record of CREPE. It can carry both labels, and is then flawed."""
    labels = {"normal": False, "false_presupposition": True}
    label_texts = record.texts("labels") or [""]
    is_flawed = True in [_named_label(text, labels, record.place) for text in label_texts]
    passages = tuple(_CREPE_MARKS.sub("", passage) for passage in record.texts("passages"))
    flaw = _first_text(record, "presuppositions") if is_flawed else ""
    yield Row(
        record.required("question"),
        _first_text(record, "corrections"),
        is_flawed,
        annotation=Annotation(record.text("comment"), passages, flaw=flaw),
    )


def _first_text(record: Record, column: str) -> str:
    texts = record.texts(column)
    return texts[0] if texts else ""


def _named_label(text: str, labels: Mapping[str, bool], place: str) -> bool:
    name = "_".join(text.lower().split())
    if name not in labels:
        raise ItivizError(f"{place}: the label {text[:40]!r} is not {' or '.join(labels)}.")
    return labels[name]
