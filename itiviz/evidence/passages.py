"""A document cut into passages, which are indexed, and their units, which are quoted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from itiviz.data.structure import markup
from itiviz.data.structure.reading import Document
from itiviz.data.structure.units import Unit, units

_CHARACTERS, _AROUND = 1_500, 300


@dataclass(frozen=True, eq=False)
class Passage:
    """Neighbouring units of one section. `number` is its place in its document."""

    title: str
    origin: str
    url: str
    number: int
    units: tuple[Unit, ...]

    @property
    def source(self) -> str:
        return f"{self.title} ({self.origin})" if self.title else self.origin

    @cached_property
    def section(self) -> tuple[str, ...]:
        section = self.units[0].section
        return section[1:] if section and section[0].lower() in self.title.lower() else section

    @cached_property
    def words(self) -> tuple[str, str]:
        """What a keyword index holds of it: its headings, and the rest."""
        body = dict.fromkeys(text for unit in self.units for text in (unit.lead, unit.text))
        return " ".join((self.title, *self.section)), " ".join(body)

    @cached_property
    def excerpts(self) -> list["Excerpt"]:
        return [Excerpt(self, place) for place in range(len(self.units))]


@dataclass(frozen=True)
class Excerpt:
    """One unit in its passage."""

    passage: Passage
    place: int

    @property
    def unit(self) -> Unit:
        return self.passage.units[self.place]

    @property
    def text(self) -> str:
        return f"{self.unit.lead} {self.unit.text}".strip()

    @property
    def quoted(self) -> str:
        """With its heading, where that is its lead-in or the question that it answers."""
        last = (self.unit.section or ("",))[-1]
        is_answer = last.endswith("?") and not self.place
        if is_answer or (last and self.unit.kind == "item" and not self.unit.lead):
            return f"{last}{':' * (last[-1] not in '?:')} {self.text}"
        return self.text

    @property
    def heading(self) -> str:
        """Usually what "it" or "they" stands for."""
        return ", ".join(filter(None, (self.passage.title, *self.passage.section)))

    @property
    def titled(self) -> str:
        return f"{self.heading}: {self.text}" if self.heading else self.text

    def around(self) -> tuple[str, str]:
        """The passage's text just before it and just after it. Items and cells have a line each."""
        texts = [
            f"{unit.text} "
            if unit.kind == "text" and (not unit.lead or unit.lead == last.lead)
            else f"\n{'• ' * (unit.kind == 'item')}{unit.lead} {unit.text} ".replace("  ", " ")
            for last, unit in pairwise((Unit(""), *self.passage.units))
        ]
        before, after = _within(texts[: self.place][::-1])[::-1], _within(texts[self.place + 1 :])
        return "".join(before).strip(), "".join(after).strip()


def _within(texts: list[str]) -> list[str]:
    return [
        texts[i] for i in takewhile(lambda i: sum(map(len, texts[:i])) < _AROUND, range(len(texts)))
    ]


def passages(document: Document) -> Iterator[Passage]:
    groups, length = list[list[Unit]](), 0
    for unit in units(document.blocks or markup.of_text(document.text)):
        if unit.text.startswith("©"):
            continue
        length += len(unit.lead) + len(unit.text)
        if not groups or length > _CHARACTERS or unit.section != groups[-1][0].section:
            groups.append([])
            length = len(unit.lead) + len(unit.text)
        groups[-1].append(unit)
    for number, group in enumerate(groups):
        yield Passage(document.title, document.origin, document.url, number, tuple(group))
