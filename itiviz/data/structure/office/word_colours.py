"""Finds the runs of a Word document whose text has the colour of its background."""

from collections.abc import Iterator

from lxml.etree import _Element as Element

from itiviz.data.structure import colours
from itiviz.data.structure.office.word_styles import VALUE, Styles, W, value

_BEHIND_TEXT = "//*[@behindDoc='1' or @behindDoc='true' or contains(@style, 'z-index:-')]"


def page_colour(parts: list[Element]) -> str | None:
    """Return "white", unless the document or a header has a background or a shape behind text."""
    for part in parts:
        if part.find(f"{W}background") is not None or part.xpath(_BEHIND_TEXT):
            return None
    return "white"


def blends_in(
    run: Element, run_format: dict[str, Element], styles: Styles, page: str | None
) -> bool:
    """Word draws the colour "auto" so that it stands out from any shading, but not a highlight."""
    colour = run_format["color"].get(VALUE) if "color" in run_format else "auto"
    highlight = run_format["highlight"].get(VALUE) if "highlight" in run_format else "none"
    if highlight != "none":
        return colours.blends_in("black" if colour == "auto" else f"#{colour}", highlight)
    if colour == "auto":
        return False
    background = next(_backgrounds(run, run_format, styles), page)
    return colours.blends_in(f"#{colour}", background)


def _backgrounds(
    run: Element, run_format: dict[str, Element], styles: Styles
) -> Iterator[str | None]:
    """Yield the colours that lie under a run, from the nearest. None is one that is not known."""
    yield from _shading_colour(run_format.get("shd"))
    for ancestor in run.iterancestors(f"{W}p", f"{W}tc", f"{W}tbl", f"{W}txbxContent"):
        if ancestor.tag == f"{W}txbxContent":
            yield None
        elif ancestor.tag == f"{W}p":
            yield from _shading_colour(styles.paragraph_property(ancestor, "shd"))
        else:
            yield from _shading_colour(ancestor.find(f"{ancestor.tag}Pr/{W}shd"))
            table_styles = styles.lineage(value(ancestor, "tblPr", "tblStyle"))
            if any(style.find(f".//{W}shd") is not None for style in table_styles):
                yield None


def _shading_colour(shading: Element | None) -> Iterator[str | None]:
    """Yield the shading's colour, or None if it is a pattern, or nothing if it is clear."""
    if shading is None or shading.get(VALUE) == "nil":
        return
    if shading.get(VALUE, "clear") != "clear":
        yield None
    elif shading.get(f"{W}fill", "auto") != "auto":
        yield f"#{shading.get(f'{W}fill')}"
