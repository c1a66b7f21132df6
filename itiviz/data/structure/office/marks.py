"""Characters that carry a fact through anydoc, whose tree has no place for it.

They are put into a file's text before anydoc reads it, and `tree` takes them out again. All are
Unicode noncharacters, which are reserved for a program's internal use.
"""

TITLE = "\ufdd0"
"""It opens a paragraph that is the document's title."""

HEADER_ROW = "\ufdd1"
"""It is in a table row that the file marks or styles as a header."""

SECTION_END = "\ufdd2"
"""It is a paragraph of its own, after which no heading applies but the title."""

PAGE_NUMBER = "\ufdd3"
"""It comes before a page's number, or the count of pages, in a header or footer."""
