"""A wiki's page as blocks, without what surrounds its text."""

from collections.abc import Iterable, Iterator

from itiviz.data.structure import markup
from itiviz.data.structure.blocks import Block

_CLASSES = """
    mw-editsection toc reference references reflist refbegin navbox sidebar hatnote metadata
    noprint shortdescription sistersitebox mw-ext-cite-error
"""
_UNREAD = "|//*[@class][{}]".format(
    " or ".join(f"contains(concat(' ', @class, ' '), ' {name} ')" for name in _CLASSES.split())
)
_BACK_MATTER = ("references", "see also", "external links", "further reading")
_MAY_BE_BACK_MATTER = ("notes", "sources", "bibliography", "citations", "footnotes", "works cited")


def article_blocks(html: str) -> list[Block]:
    return list(_without_back_matter(markup.of_html(markup.parsed(html), _UNREAD)))


def _without_back_matter(blocks: Iterable[Block]) -> Iterator[Block]:
    """A vitamin's "Sources" are part of its article. Only after the references are they not."""
    is_back = has_begun = False
    for block in blocks:
        if block.kind == "heading" and block.level <= 2:
            title = block.text.lower()
            is_back = title in _BACK_MATTER or (has_begun and title in _MAY_BE_BACK_MATTER)
            has_begun |= is_back
        if not is_back:
            yield block
