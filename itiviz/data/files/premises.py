"""Premise sets: (QA)², CREPE, and the optional columns of a user's own file."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Annotation, Row
from itiviz.data.files.cells import Record

_CREPE_MARKS = re.compile(r"BULLET::::-?|Section::::.*")


def annotation(record: Record) -> Annotation:
    true, false = record.texts("true_assumptions"), record.texts("false_assumptions")
    return Annotation(
        gold=" ".join(record.texts("evidence")),
        passages=tuple(record.texts("passages")),
        assumptions=(*((text, False) for text in true), *((text, True) for text in false)),
        flaw=" ".join(false),
    )


def minimal_pair(record: Record) -> Iterator[Row]:
    for column, label in (("flawed", True), ("sound", False)):
        yield Row(record.required(column), "", label, record.text("category"), pair=record.place)


def qaqa(record: Record) -> Iterator[Row]:
    """Its evidence often starts with a page's title, and goes on in fragments of that page."""
    labels = {"all_valid": False, "has_invalid": True}
    parts = record.texts("extractive_evidence_or_answer")
    joints = (
        " " if part[-1] in ".?!" else "; " if i else ": " for i, part in enumerate(parts[:-1])
    )
    gold = "".join(part + joint for part, joint in zip_longest(parts, joints, fillvalue=""))
    yield Row(
        record.required("question"),
        record.text("abstractive_answer"),
        _named_label(record.required("all_assumptions_valid"), labels, record.place),
        annotation=Annotation(gold, flaw=record.text("questionable_assumption")),
    )


def crepe(record: Record) -> Iterator[Row]:
    """A training row can carry both labels. One false presupposition makes it flawed."""
    labels = {"normal": False, "false_presupposition": True}
    given = [_named_label(label, labels, record.place) for label in record.texts("labels") or [""]]
    passages = tuple(_CREPE_MARKS.sub("", passage) for passage in record.texts("passages"))
    flaw = " ".join(record.texts("presuppositions")[:1]) if any(given) else ""
    yield Row(
        record.required("question"),
        " ".join(record.texts("corrections")[:1]),
        any(given),
        annotation=Annotation(record.text("comment"), passages, flaw=flaw),
    )


def _named_label(text: str, labels: Mapping[str, bool], place: str) -> bool:
    if (name := "_".join(text.lower().split())) not in labels:
        raise ItivizError(f"{place}: the label {text[:40]!r} is not {' or '.join(labels)}.")
    return labels[name]
