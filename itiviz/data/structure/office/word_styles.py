"""Looks up how Word formats a run of text, which may be set on the run or in any of its styles."""

from collections.abc import Iterator

from lxml.etree import _Element as Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
"""The prefix of Word's tags and attributes, as lxml writes it."""

VALUE = f"{W}val"


def is_on(switch: Element | None) -> bool:
    """Whether a property such as <w:vanish/> is present, and not switched off."""
    return switch is not None and switch.get(VALUE) not in ("0", "false", "off")


def value(parent: Element, *path: str) -> str:
    """Return the value of the property at this path of tags, or "" if there is none."""
    element = parent.find("/".join(W + tag for tag in path))
    return "" if element is None else str(element.get(VALUE, ""))


class Styles:
    """A document's styles. Each may be based on another, from which it inherits."""

    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall(f"{W}style")
        self._by_id = {style.get(f"{W}styleId"): style for style in styles}
        self._inherited: dict[tuple[str, str], dict[str, Element]] = {}

    def lineage(self, style_id: str) -> Iterator[Element]:
        """Yield the style, then the one that it is based on, and so on."""
        seen = set()
        while style_id in self._by_id and style_id not in seen:
            seen.add(style_id)
            yield self._by_id[style_id]
            style_id = value(self._by_id[style_id], "basedOn")

    def name(self, paragraph: Element) -> str:
        """Return the name of a paragraph's style in lower case. Built-in names are in English."""
        style = self._by_id.get(value(paragraph, "pPr", "pStyle"))
        return "" if style is None else value(style, "name").lower()

    def paragraph_property(self, paragraph: Element, tag: str) -> Element | None:
        """Return a property that the paragraph sets, or else the nearest of its styles."""
        for holder in (paragraph, *self.lineage(value(paragraph, "pPr", "pStyle"))):
            found = holder.find(f"{W}pPr/{W}{tag}")
            if found is not None:
                return found
        return None

    def run_format(self, run: Element, paragraph_style: str) -> dict[str, Element]:
        """Return a run's properties by tag. Its own outrank its style's, and those the paragraph's.

        A paragraph's <w:pPr> can be passed as the run, for the format of the paragraph's mark.
        """
        style_ids = (paragraph_style, value(run, "rPr", "rStyle"))
        if style_ids not in self._inherited:
            self._inherited[style_ids] = {}
            for style_id in style_ids:
                for style in reversed(list(self.lineage(style_id))):
                    self._inherited[style_ids] |= _own_format(style)
        return self._inherited[style_ids] | _own_format(run)


def _own_format(element: Element) -> dict[str, Element]:
    return {child.tag.removeprefix(W): child for child in element.iterfind(f"{W}rPr/*")}
