"""Puts what was filled into a form beside its label, as in "Rent: £740" or "Pets allowed: Yes".

The label of a text field is on its left, or else above it, or else its tooltip. The labels of a
row of ticks are on their right, unless the row ends with a tick.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from itiviz.data.structure.pdf.lines import Phrase, lines_of
from itiviz.data.structure.pdf.page import (
    TICKED,
    UNTICKED,
    Box,
    Field,
    Page,
    Role,
    Style,
    Word,
    box_around,
)
from itiviz.data.structure.pdf.ruled import RuledTable

_ANSWERS = {TICKED: "Yes", "☑": "Yes", UNTICKED: "No"}
BLANK = re.compile(r"_{2,}|\.{4,}|…{2,}")
"""A line that is there to be written on."""

_RUNS_ON = re.compile(r"[a-z.,;)%]")
_CELL_STYLE = Style(size=10)


def has_entries(page: Page) -> bool:
    """Return whether a page has fields, or a printed box that is ticked.

    Printed boxes of which none is ticked are a checklist, whose items must not read as "No".
    """
    return bool(page.fields) or any(_ANSWERS.get(word.text[0]) == "Yes" for word in page.words)


def filled_in(page: Page, tables: Sequence[RuledTable]) -> list[Word]:
    """Return the page's words, in which each label and its value have become one entry."""
    words, fields = _words_and_fields(page)
    is_blank = all(field.value in ("", UNTICKED) for field in fields)
    labelled = []
    for field in fields:
        if not _fills_cell(field, words, tables):
            labelled.append(field)
        elif field.value and not is_blank:
            words.append(Word(_ANSWERS.get(field.value, field.value), field.box, _CELL_STYLE))

    form = _Form(words, labelled, page.number, is_blank)
    for field in labelled:
        if field.value in _ANSWERS:
            form.add_tick(field)
    for field in labelled:
        if field.value not in _ANSWERS:
            form.add_text(field)
    return form.words()


def _words_and_fields(page: Page) -> tuple[list[Word], list[Field]]:
    """Drop the lines that are there to be written on, and take printed boxes as fields."""
    words, fields = [], list(page.fields)
    for word in page.words:
        if word.text[0] in _ANSWERS:
            box = word.box._replace(right=min(word.box.right, word.box.left + word.style.size))
            if not any(field.box.holds(box) for field in page.fields):
                fields.append(Field(box, word.text[0]))
            word = replace(word, text=word.text[1:], box=word.box._replace(left=box.right))
        text = BLANK.sub("", word.text)
        if text:
            width = word.box.width * len(text) / len(word.text)
            box = word.box._replace(right=word.box.left + width)
            words.append(replace(word, text=text, box=box))
    return words, fields


def _fills_cell(field: Field, words: list[Word], tables: Sequence[RuledTable]) -> bool:
    """Return whether a field has a table's cell to itself, so that the table names it."""
    for table in tables:
        cell = table.cell_at(field.box)
        if cell:
            return not any(cell.holds(word.box) for word in words)
    return False


class _Form:
    """The phrases of a page, of which the labels are replaced one by one."""

    def __init__(self, words: list[Word], fields: list[Field], page: int, is_blank: bool) -> None:
        self._fields = fields
        self._is_blank = is_blank
        self._phrases: list[Phrase] = []
        for line in lines_of(words, page):
            for phrase in line.phrases:
                self._phrases += self._cut_at_fields(phrase)
        self._replacements: dict[int, list[Word]] = {}  # By the index of a phrase.
        self._unlabelled: list[Word] = []

    def words(self) -> list[Word]:
        words = []
        for index, phrase in enumerate(self._phrases):
            words += self._replacements.get(index, phrase.words)
        return words + self._unlabelled

    def add_tick(self, field: Field) -> None:
        row = [other.box for other in self._fields if other.value in _ANSWERS]
        row = sorted(box for box in row if box.shares_row(field.box))
        if self._on_right(row[-1]) is None:
            index = self._on_left(field.box)
        else:
            index = self._on_right(field.box)
            self._end_question(self._on_left(row[0]))
        if index is None:
            index = self._above(field.box)

        label = field.tooltip if index is None else self._phrases[index].text.rstrip(":")
        answer = _ANSWERS[field.value]
        if self._is_blank:
            self._enter(index, field, f"{UNTICKED} {label}", "tick")
        elif label.lower() not in ("yes", "no"):
            self._enter(index, field, _joined(label, answer), "tick")
        else:
            self._enter(index, field, f"{label}." if answer == "Yes" else "", "tick")

    def add_text(self, field: Field) -> None:
        """Put a value into the gap of its sentence, or else make an entry with its label."""
        index = self._on_left(field.box)
        if index is not None and self._is_mid_sentence(index):
            words = self._phrases[index].words
            box = words[-1].box._replace(left=words[-1].box.right, right=field.box.right)
            self._replacements[index] = [*words, Word(field.value or "…", box, words[-1].style)]
            return

        value = field.value
        unit = self._on_right(field.box)
        if unit is not None and value and _RUNS_ON.match(self._phrases[unit].text):
            value = f"{value} {self._phrases[unit].text}"  # As in "Rent: [740] a month".
            self._replacements[unit] = []
        if index is None:
            index = self._above(field.box)
        if index is None:
            self._enter(None, field, _joined(field.tooltip, value) if value else "", "field")
        else:
            self._enter(
                index, field, _joined(self._phrases[index].text, value or "(blank)"), "field"
            )

    def _enter(self, index: int | None, field: Field, text: str, role: Role) -> None:
        """Put an entry in the place of its label, or at the end of the page if it has none."""
        if index is None:
            if text:
                self._unlabelled.append(Word(text, field.box, _CELL_STYLE, role=role))
            return
        label = self._phrases[index]
        entry = Word(text, label.box, label.words[0].style, role=role)
        self._replacements[index] = [entry] if text else []

    def _end_question(self, index: int | None) -> None:
        """End the words before a row of ticks with a colon, so that they lead into the ticks."""
        if index is not None:
            question = self._phrases[index]
            text = _joined(question.text, "").rstrip()
            self._enter(index, Field(question.box, ""), text, "field")

    def _is_mid_sentence(self, index: int) -> bool:
        following = self._phrases[index + 1 : index + 2]
        if not following or self._phrases[index].text.endswith((":", "?")):
            return False
        return bool(_RUNS_ON.match(following[0].text))

    def _cut_at_fields(self, phrase: Phrase) -> list[Phrase]:
        lefts = [field.box.middle_x for field in self._fields if field.box.shares_row(phrase.box)]
        parts: dict[int, list[Word]] = {}
        for word in phrase.words:
            fields_before = sum(left < word.box.left for left in lefts)
            parts.setdefault(fields_before, []).append(word)
        return [Phrase(words) for words in parts.values()]

    def _on_left(self, box: Box) -> int | None:
        gaps = {
            index: box.left - phrase.box.right
            for index, phrase in enumerate(self._phrases)
            if phrase.box.shares_row(box) and phrase.box.middle_x < box.left
        }
        return self._nearest(gaps, box, reach=400)

    def _on_right(self, box: Box) -> int | None:
        gaps = {
            index: phrase.box.left - box.right
            for index, phrase in enumerate(self._phrases)
            if phrase.box.shares_row(box) and phrase.box.left > box.middle_x
        }
        return self._nearest(gaps, box, reach=25)

    def _above(self, box: Box) -> int | None:
        gaps = {
            index: box.top - phrase.box.bottom
            for index, phrase in enumerate(self._phrases)
            if phrase.box.shares_column(box) and phrase.box.top < box.middle_y
        }
        return self._nearest(gaps, box, reach=15)

    def _nearest(self, gaps: dict[int, float], box: Box, reach: float) -> int | None:
        """Return the phrase with the least gap, unless it is too far or is another field's."""
        index = min(gaps, key=lambda index: gaps[index], default=None)
        if index is None or gaps[index] > reach or index in self._replacements:
            return None
        between = box_around([box, self._phrases[index].box])
        if any(field.box != box and between.holds(field.box) for field in self._fields):
            return None
        return index


def _joined(label: str, value: str) -> str:
    if label and not label.endswith((":", "?", "£", "$", "€")):
        label += ":"
    return f"{label} {value}".lstrip()
