"""Cutting a document into passages, which are indexed, and excerpts, which are quoted.

A document is a series of units: sentences, list items and table cells, whose `kind` is "text",
"item" or "cell". A unit's `lead` is the text that it needs to be read alone, such as a list's
lead-in ("You may bring:") or a cell's row and column. A passage is several neighbouring units of
one section. An excerpt is one unit together with its passage, which gives its headings and its
neighbours.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from itiviz.data.structure import markup
from itiviz.data.structure.reading import LIBRARY_ORIGIN, WIKIPEDIA_ORIGIN, Document
from itiviz.data.structure.units import Unit, units

_PASSAGE_CHARACTERS = 1_500
_SURROUNDING_CHARACTERS = 300


@dataclass(frozen=True, eq=False)
class Passage:
    """Neighbouring units of one section. A saved index stores these fields.

    Attributes:
        title: The document's title, which may be empty.
        origin: Where the document comes from, such as its file's name.
        url: The document's address, if it has one.
        number: The passage's position in its document.
        units: Its sentences, list items and table cells.
    """

    title: str
    origin: str
    url: str
    number: int
    units: tuple[Unit, ...]

    @property
    def source(self) -> str:
        """The document's name in a citation."""
        return f"{self.title} ({self.origin})" if self.title else self.origin

    @property
    def cited_title(self) -> str:
        """The title to cite. A file needs no more, but Wikipedia and the library are named too."""
        return self.source if self.origin in (LIBRARY_ORIGIN, WIKIPEDIA_ORIGIN) else self.title

    @cached_property
    def section(self) -> tuple[str, ...]:
        """The headings above it, without a first one that only repeats the document's title."""
        headings = self.units[0].section
        if headings and headings[0].lower() in self.title.lower():
            return headings[1:]
        return headings

    @property
    def indexed_title(self) -> str:
        """Its title and headings, for a keyword index."""
        return " ".join((self.title, *self.section))

    @cached_property
    def indexed_body(self) -> str:
        """Its text for a keyword index. A lead-in that several items share appears once."""
        texts: list[str] = []
        for unit in self.units:
            texts += [unit.lead, unit.text]
        return " ".join(dict.fromkeys(texts))

    @cached_property
    def excerpts(self) -> list["Excerpt"]:
        return [Excerpt(self, position) for position in range(len(self.units))]


@dataclass(frozen=True)
class Excerpt:
    """The unit at one position of a passage."""

    passage: Passage
    position: int

    @property
    def unit(self) -> Unit:
        return self.passage.units[self.position]

    @property
    def text(self) -> str:
        """The unit's text after its lead."""
        return f"{self.unit.lead} {self.unit.text}".strip()

    @property
    def nearest_heading(self) -> str:
        return self.unit.section[-1] if self.unit.section else ""

    @property
    def heading(self) -> str:
        """The title and all headings above it. They often tell what "it" or "they" stands for."""
        return ", ".join(name for name in (self.passage.title, *self.passage.section) if name)

    @property
    def with_heading(self) -> str:
        """The text that the search ranks."""
        heading = self.heading
        return f"{heading}: {self.text}" if heading else self.text

    @property
    def as_quote(self) -> str:
        """The text that the user sees.

        Its heading goes in front only if the text answers that heading's question, or is a list
        item with no other lead-in.
        """
        heading = self.nearest_heading
        answers_heading = heading.endswith("?") and self.position == 0
        is_listed_under_heading = heading and self.unit.kind == "item" and not self.unit.lead
        if not (answers_heading or is_listed_under_heading):
            return self.text
        if not heading.endswith(("?", ":")):
            heading += ":"
        return f"{heading} {self.text}"

    def surrounding_text(self) -> tuple[str, str]:
        """Return the passage's text just before this excerpt, and just after it."""
        texts = _display_texts(self.passage.units)
        nearest_before = _take_surrounding(reversed(texts[: self.position]))
        before = "".join(reversed(nearest_before))
        after = "".join(_take_surrounding(texts[self.position + 1 :]))
        return before.strip(), after.strip()


def _display_texts(passage_units: Iterable[Unit]) -> list[str]:
    """Lay out each unit. Sentences run on, while list items and cells start a new line."""
    texts = []
    previous_lead = ""
    for unit in passage_units:
        if unit.kind == "text" and unit.lead in ("", previous_lead):
            texts.append(f"{unit.text} ")
        else:
            bullet = "• " if unit.kind == "item" else ""
            texts.append(f"\n{bullet}{unit.lead} {unit.text} ".replace("  ", " "))
        previous_lead = unit.lead
    return texts


def _take_surrounding(texts: Iterable[str]) -> list[str]:
    """Take whole texts until they are long enough to show an excerpt's context."""
    taken = []
    length = 0
    for text in texts:
        if length >= _SURROUNDING_CHARACTERS:
            break
        taken.append(text)
        length += len(text)
    return taken


def passages(document: Document) -> Iterator[Passage]:
    """Cut a document into passages. A new one starts at each section, and at the length limit."""
    groups: list[list[Unit]] = []
    group_length = 0
    # Blocks are headings, paragraphs, list items and cells. Plain text is parsed into them here.
    blocks = document.blocks or markup.of_text(document.text)
    for unit in units(blocks):
        if unit.text.startswith("©"):  # Copyright lines are left out.
            continue
        unit_length = len(unit.lead) + len(unit.text)
        starts_section = not groups or unit.section != groups[-1][0].section
        if starts_section or group_length + unit_length > _PASSAGE_CHARACTERS:
            groups.append([])
            group_length = 0
        groups[-1].append(unit)
        group_length += unit_length
    for number, group in enumerate(groups):
        yield Passage(document.title, document.origin, document.url, number, tuple(group))
