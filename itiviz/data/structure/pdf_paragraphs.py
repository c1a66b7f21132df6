"""Joins lines into paragraphs, and tells headings and list items from the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator

from itiviz.data.structure.blocks import UNRANKED, Block, is_title_like
from itiviz.data.structure.pdf_lines import BULLET, MARKER, Line

_NEIGHBOURS = 20  # The lines on either side that show how wide a line's column is.
_LONGEST_HEADING = 200


def heading_sizes(lines: Iterable[Line]) -> list[float]:
    """Return the letter sizes that are larger than that of the body text, largest first."""
    letters: Counter[float] = Counter()
    for line in lines:
        letters[line.size] += len(line.text)
    body_size = max(letters, key=lambda size: letters[size], default=0)
    return sorted((size for size in letters if size > 1.03 * body_size), reverse=True)


def blocks_of(lines: list[Line], sizes: list[float]) -> Iterator[Block]:
    """Yield a block for each paragraph. `sizes` are the document's `heading_sizes`."""
    indents: list[float] = []  # The left edge of each open level of a list, and of its lead-in.
    previous = Block("text", "")
    for paragraph in _paragraphs(lines):
        first = paragraph[0]
        text = " ".join(line.text for line in paragraph)
        level = _heading_level(first, text, sizes)
        if first.role != "word":
            is_option = first.role == "tick" and (
                previous.level or previous.text[-1:] in (":", "?")
            )
            block = Block("item" if is_option else "text", text, 1 if is_option else 0, first.page)
        elif level:
            indents = [first.box.left]
            block = Block("heading", text, level, first.page)
        else:
            marker = MARKER.match(text)
            follows_lead = previous.kind == "item" or previous.text.endswith(":")
            indents = _indents(indents, paragraph, could_be_item=bool(marker) or follows_lead)
            depth = len(indents) - 1
            if marker:
                text = text[marker.end() :]
                depth = max(depth, 1)
            block = Block("item" if depth else "text", text, depth, first.page)
        yield block
        previous = Block("text", "") if block.kind == "heading" else block


def _heading_level(first: Line, text: str, sizes: list[float]) -> int:
    """Return a paragraph's level as a heading, or 0 if it is not one."""
    if BULLET.match(text):
        return 0
    if first.size in sizes and len(text) < _LONGEST_HEADING:
        return min(sizes.index(first.size) + 1, UNRANKED)
    if first.is_bold and is_title_like(text):
        return UNRANKED
    return 0


def _indents(indents: list[float], paragraph: list[Line], *, could_be_item: bool) -> list[float]:
    """Return the levels that are open once this paragraph is read."""
    left = min(line.box.left for line in paragraph)
    size = paragraph[0].size
    is_in_next_column = bool(indents) and left > indents[-1] + 8 * size
    if is_in_next_column or not could_be_item:
        return [left]
    outer = [indent for indent in indents if indent < left - size / 2]
    return [*outer, left]


def _paragraphs(lines: list[Line]) -> list[list[Line]]:
    paragraphs = [[lines[0]]]
    for index in range(1, len(lines)):
        neighbours = lines[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS]
        if _is_wrapped(lines[index - 1], lines[index], neighbours):
            paragraphs[-1].append(lines[index])
        else:
            paragraphs.append([lines[index]])
    return paragraphs


def _is_wrapped(above: Line, line: Line, neighbours: list[Line]) -> bool:
    """Return whether a line goes on from the one above, because that one was full."""
    if above.role != "word" or line.role != "word" or BULLET.match(line.text):
        return False
    if abs(above.size - line.size) > 0.03 * line.size:
        return False
    step = line.box.top - above.box.top
    is_mid_sentence = line.text[0].islower() and not above.text.endswith((".", ":", ";", "?", "!"))
    if step > (2.6 if is_mid_sentence else 1.8) * line.size or MARKER.match(line.text):
        return False
    if above.text.endswith(("-", "\u00ad")) and is_mid_sentence:
        return True
    if above.words[-1].style.is_bold != line.words[0].style.is_bold and not is_mid_sentence:
        if above.is_bold or line.is_bold:
            return False
    return _is_full(above, line, neighbours)


def _is_full(above: Line, line: Line, neighbours: list[Line]) -> bool:
    """Return whether the line's first word would not have fitted at the end of the line above."""
    edge = above.box.right
    for other in neighbours:
        if other.size == above.size and abs(other.box.left - above.box.left) < 8 * above.size:
            edge = max(edge, other.box.right)
    return above.box.right + line.words[0].box.width + 1.5 * line.size > edge
