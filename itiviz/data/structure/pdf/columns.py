"""Puts columns of text into their order of reading, where a PDF draws them row by row.

A *gutter* is a vertical gap that a stretch of lines leaves free. The lines on its left are read
before those on its right, if both sides are wrapped prose. Otherwise they may be a table.
"""

from collections.abc import Sequence
from itertools import pairwise

from itiviz.data.structure.pdf.lines import Line

_LEAST_WORDS = 3  # On an average line of prose.


def in_reading_order(lines: list[Line]) -> list[Line]:
    ordered: list[Line] = []
    done = 0
    for index in range(len(lines)):
        if index < done:
            continue
        for gutter in _gutters(lines, index):
            start, end = _stretch(lines, index, gutter, done)
            left, right = _sides(lines[start:end], gutter)
            if _are_columns(left, right):
                ordered += lines[done:start] + left + in_reading_order(right)
                done = end
                break
    return ordered + lines[done:]


def _gutters(lines: list[Line], index: int) -> list[float]:
    """Return places just left of the phrases that could start a column, after this line's first.

    The lines of two columns need not be level, so the next line is tried as well.
    """
    line = lines[index]
    phrases = line.phrases
    if index + 1 < len(lines) and abs(lines[index + 1].box.top - line.box.top) < 2 * line.size:
        phrases = phrases + lines[index + 1].phrases[:1]
    return [
        second.box.left - 0.9 * line.size
        for first, second in pairwise(phrases)
        if second.box.left > first.box.right and len(second.words) >= _LEAST_WORDS
    ]


def _stretch(lines: list[Line], index: int, gutter: float, earliest: int) -> tuple[int, int]:
    """Return the start and end of the lines around this one that leave the gutter free."""
    start = index
    while start > earliest and _leaves_free(lines[start - 1], gutter):
        if not _goes_down(lines[start - 1], lines[start]):
            break
        start -= 1
    end = index + 1
    while end < len(lines) and _leaves_free(lines[end], gutter):
        if not _goes_down(lines[end - 1], lines[end]):
            break
        end += 1
    return start, end


def _leaves_free(line: Line, gutter: float) -> bool:
    return not any(phrase.box.left < gutter < phrase.box.right for phrase in line.phrases)


def _goes_down(above: Line, line: Line) -> bool:
    return -line.size < line.box.top - above.box.top < 5 * line.size


def _sides(lines: Sequence[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    left, right = [], []
    for line in lines:
        before = [phrase for phrase in line.phrases if phrase.box.left < gutter]
        after = [phrase for phrase in line.phrases if phrase.box.left >= gutter]
        if before:
            left.append(Line(before, line.page))
        if after:
            right.append(Line(after, line.page))
    return left, right


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    left_wrapped = _wrapped_lines(left)
    right_wrapped = _wrapped_lines(right)
    if left_wrapped and right_wrapped:
        return len(left_wrapped) + len(right_wrapped) >= (len(left) + len(right) - 2) / 3
    if left_wrapped:
        return _is_beside_prose(right, left_wrapped, len(left))
    return _is_beside_prose(left, right_wrapped, len(right))


def _is_beside_prose(lines: list[Line], wrapped: list[Line], prose_lines: int) -> bool:
    """Return whether these lines are a column of their own, such as a list, beside some prose.

    A table's rows do not start in the middle of a neighbouring cell's sentence.
    """
    starts = [line for line in lines if not line.text[0].islower()]
    level = [line for line in starts if any(line.box.shares_row(other.box) for other in wrapped)]
    return len(level) >= 2 and len(wrapped) >= prose_lines / 2


def _wrapped_lines(lines: list[Line]) -> list[Line]:
    """Return the lines that go on in mid-sentence from a line that fills its column.

    The cells of a table seldom do. Lines without a full stop among them are not prose at all.
    """
    phrases = [line.phrases[0] for line in lines]
    if not any(mark in phrase.text for phrase in phrases for mark in ".!?"):
        return []
    widest = max(phrase.box.width for phrase in phrases)
    wrapped = []
    for (above, below), line in zip(pairwise(phrases), lines[1:], strict=True):
        is_full = above.box.width + below.words[0].box.width > 0.85 * widest
        goes_on = below.text[0].islower() and not above.text.endswith((".", "!", "?"))
        if is_full and goes_on and len(above.words) >= _LEAST_WORDS:
            wrapped.append(line)
    return wrapped
