"""Turning the HTML of a wiki's article into blocks: headings, paragraphs, list items and cells.

Edit links, footnote marks and navigation boxes are left out. So is the back matter, which is the
references and the lists of links at the end.
"""

from collections.abc import Iterable, Iterator

from itiviz.data.structure import markup
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.web import visible
from itiviz.evidence.wikipedia import infoboxes

_SKIPPED_CLASSES = """
    mw-editsection toc reference references reflist refbegin navbox sidebar hatnote metadata
    noprint shortdescription sistersitebox mw-ext-cite-error
"""
# An XPath test for any of those CSS classes. The added spaces keep "toc" from matching "stock".
_HAS_SKIPPED_CLASS = " or ".join(
    f"contains(concat(' ', @class, ' '), ' {name} ')" for name in _SKIPPED_CLASSES.split()
)
# An article's style sheets go too. They hide nothing that it says, and are slow to apply.
_SKIPPED_XPATH = f"//style | //*[@class][{_HAS_SKIPPED_CLASS}]"
# The wiki has style sheets that its reply lacks, so white text may well be on a dark background.
_SITE_STYLES = '<link rel="stylesheet">'

_BACK_MATTER = ("references", "see also", "external links", "further reading")
_MAY_BE_BACK_MATTER = ("notes", "sources", "bibliography", "citations", "footnotes", "works cited")


def article_blocks(html: str) -> list[Block]:
    root = markup.parsed(html + _SITE_STYLES)
    for element in root.xpath(_SKIPPED_XPATH):
        element.drop_tree()
    visible.keep_visible(root)  # So that no hidden text gets into the labels of an infobox.
    infoboxes.label_rows(root)
    return list(_without_back_matter(markup.of_html(root)))


def _without_back_matter(blocks: Iterable[Block]) -> Iterator[Block]:
    """Drop whole sections by their titles.

    Some titles mark back matter only once that has begun: a vitamin's "Sources" are part of its
    article, unless they come after the references.
    """
    in_back_matter = False
    back_matter_has_begun = False
    for block in blocks:
        # A wiki's main sections have <h2> headings. Subsections go with their section.
        if block.kind == "heading" and block.level <= 2:
            title = block.text.lower()
            if title in _BACK_MATTER:
                in_back_matter = True
                back_matter_has_begun = True
            else:
                in_back_matter = back_matter_has_begun and title in _MAY_BE_BACK_MATTER
        if not in_back_matter:
            yield block
