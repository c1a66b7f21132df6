"""Joins lines into paragraphs, and tells headings and list items from the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from itiviz.data.structure import ticks
from itiviz.data.structure.blocks import UNRANKED, Block, is_title_like
from itiviz.data.structure.pdf.lines import BULLET, MARKER, Line
from itiviz.data.structure.pdf.page import text_of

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
    for paragraph in _paragraphs(lines, sizes):
        first = paragraph[0]
        text = text_of([word for line in paragraph for word in line.words])
        level = _heading_level(first, text, sizes)
        if first.role != "word":
            follows_option = previous.level > 0 and previous.text not in ("Yes.", "No.")
            follows_question = previous.text.endswith((":", "?"))
            is_option = first.role == "tick" and (follows_option or follows_question)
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


def _paragraphs(lines: list[Line], sizes: list[float]) -> list[list[Line]]:
    paragraphs = [[lines[0]]]
    for (above, line), edge in zip(pairwise(lines), _right_edges(lines), strict=False):
        if _is_same_heading(above, line, sizes) or _is_wrapped(above, line, edge):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _is_same_heading(above: Line, line: Line, sizes: list[float]) -> bool:
    if not line.is_bold or line.size != above.size or line.size not in sizes:
        return False
    return 0 < line.box.top - above.box.top < 1.3 * line.size


def _is_wrapped(above: Line, line: Line, edge: float) -> bool:
    """Return whether a line goes on from the one above, because that one reached the edge."""
    if above.role != "word" or line.role != "word" or BULLET.match(line.text):
        return False
    if ticks.BULLET.match(line.text) or abs(above.size - line.size) > 0.03 * line.size:
        return False
    step = line.box.top - above.box.top
    is_mid_sentence = _is_mid_sentence(above, line)
    if step > (2.6 if is_mid_sentence else 1.8) * line.size or MARKER.match(line.text):
        return False
    if above.page != line.page and above.text.endswith(".") and line.text[0].isupper():
        return False  # The next sentence is quoted with its own page.
    if above.text.endswith(("-", "\u00ad")) and is_mid_sentence:
        return True
    changes_weight = above.words[-1].style.is_bold != line.words[0].style.is_bold
    if changes_weight and (above.is_bold or line.is_bold) and not is_mid_sentence:
        return False
    return above.box.right + line.words[0].box.width + 1.5 * line.size > edge


def _is_mid_sentence(above: Line, line: Line) -> bool:
    if above.text.endswith((".", ":", ";", "?", "!")) or MARKER.match(line.text):
        return False
    return line.text[0].islower()


def _right_edges(lines: list[Line]) -> Iterator[float]:
    """Yield the right edge of each line's column.

    Wrapped prose shows its own edge. Other lines, such as a list's, take that of their neighbours.
    """
    start = 0
    for stack in _stacks(lines):
        is_prose = any(
            _is_mid_sentence(above, line) and len(above.words) > 2
            for above, line in pairwise(stack)
        )
        first = stack[0]
        others = stack
        if not is_prose:
            nearby = lines[max(0, start - _NEIGHBOURS) : start + len(stack) + _NEIGHBOURS]
            others = [*stack, *(line for line in nearby if _is_aligned(first, line))]
        edge = max(line.box.right for line in others)
        for _ in stack:
            yield edge
        start += len(stack)


def _stacks(lines: list[Line]) -> list[list[Line]]:
    """Group the lines that stand closely under one another."""
    stacks = [[lines[0]]]
    for above, line in pairwise(lines):
        if _is_aligned(above, line) and 0 < line.box.top - above.box.top < 1.8 * line.size:
            stacks[-1].append(line)
        else:
            stacks.append([line])
    return stacks


def _is_aligned(first: Line, second: Line) -> bool:
    return first.size == second.size and abs(first.box.left - second.box.left) < 8 * first.size
