"""Turns a table into blocks: one for each cell, with the names of its row and column.

1. A row with text in only its first cell is a caption for the rows below it.
2. The header is the marked rows at the top, or else is guessed. It gives each column's title.
3. Where the header starts again, the table is really several that stand side by side.
4. The first column names each row, together with as many more as it takes to tell the rows apart.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from itiviz.data.structure import ticks
from itiviz.data.structure.blocks import Block

_NUMBERING_TITLE = re.compile(r"#|id|no\.?|nr\.?|number|code|sku|ref\.?|", re.IGNORECASE)
_NAME_TITLE = re.compile(r"(?:\w+ )?name|item|product|model|title", re.IGNORECASE)
# Words that often title a column of values, and are hardly ever a value themselves.
_VALUE_TITLE = re.compile(
    r"(?:\w+ )?(?:price|cost|fee|charge|rate|amount|value|description|meaning|definition|detail"
    r"|note|status|answer|role|rule|policy|hours|time|date|location|contact)s?|.*\?",
    re.IGNORECASE,
)
# Titles of a column that names the second party to its row, as in "Home, Score, Away, Score".
_SECOND_PARTY_TITLE = re.compile(
    r"(?:away|visit\w+|guest|opponent|loser|runners?-up|to)\b.*|\w+ [2b]", re.IGNORECASE
)
_MAX_NAMING_COLUMNS = 3
_MAX_CAPTION_CHARACTERS = 80  # A longer one is not repeated in the names of the rows below it.


@dataclass(frozen=True, eq=False)
class Cell:
    """A table's cell. A merged cell is one object, in every place that it covers."""

    text: str = ""
    is_header: bool = False
    page: int | None = None


Row = Sequence[Cell]
Grid = Sequence[Row]


def cells(grid: Grid) -> Iterator[Block]:
    """Yield a block for each caption and each value, in reading order."""
    rows = [row for row in grid if any(cell.text for cell in row)]
    full_rows = [row for row in rows if not _is_caption(row)]
    header = [_texts(row) for row in _header(full_rows)]
    body = [row for row in full_rows if _texts(row) not in header]  # Pages can repeat the header.
    titles = _column_titles(header, width=max(map(len, rows), default=0))
    starts = _starts_of_further_tables(titles, full_rows) if len(header) == 1 else []
    if starts:
        for left, right in pairwise([0, *starts, len(titles)]):
            yield from cells([row[left:right] for row in rows])
        return
    titles = _told_apart(titles)
    naming_columns = _naming_columns(body, titles)

    caption = ""
    for row in rows:
        if _is_caption(row):
            yield Block("text", row[0].text, page=row[0].page)
            is_short = len(row[0].text) < _MAX_CAPTION_CHARACTERS
            caption = row[0].text if header and is_short else ""
        elif _texts(row) not in header:
            yield from _row_blocks(row, titles, naming_columns, caption)


def has_digit(text: str) -> bool:
    return any(character.isdigit() for character in text)


def names_rows(rows: Grid, column: int) -> bool:
    """Whether a column could be a table's first: below its title, it has distinct words."""
    texts = _column_texts(rows, column)[1:]
    names = {text for text in texts if text[0].isalpha() and text.lower() not in ("yes", "no")}
    return len(names) > len(texts) * 2 / 3


def _column_texts(rows: Grid, column: int) -> list[str]:
    return [row[column].text for row in rows if column < len(row) and row[column].text]


def _texts(row: Row) -> list[str]:
    return [cell.text for cell in row]


def _joined(texts: Iterable[str], separator: str) -> str:
    """Join the texts that are not empty. One that repeats, as a merged cell's does, counts once."""
    return separator.join(text.strip() for text, _ in groupby(filter(None, texts)))


def _is_caption(row: Row) -> bool:
    is_one_cell = len(set(row)) == 1
    return is_one_cell or (len(row) > 2 and not any(cell.text for cell in row[1:]))


def _header(rows: Grid) -> Grid:
    """Return the marked rows at the top. Failing those, the first row, if it can be a header."""
    if len(rows) < 2:
        return []
    marked = takewhile(lambda row: all(cell.is_header or not cell.text for cell in row), rows)
    height = len(list(marked))
    if height in (0, len(rows)):
        if _starts_with_data(rows):
            return []
        height = 1
    while height < len(rows) - 1 and _subdivides(rows[height - 1], rows[height], rows[height + 1]):
        height += 1
    return rows[:height]


def _starts_with_data(rows: Grid) -> bool:
    """Whether a table with no marked header has none, as a list of names and values does."""
    first_row = rows[0]
    if any(ticks.is_mark(cell.text) for cell in first_row):
        return True
    if len(set(first_row)) != 2:
        return False
    first_value, *other_values = [row[-1].text for row in rows]
    if first_row[0].is_header or first_row[0].text.endswith(":") or has_digit(first_value):
        return True
    if _VALUE_TITLE.fullmatch(first_value) or len(set(first_row)) < len(set(rows[1])):
        return False
    return not _differs_in_kind(first_value, other_values)


def _differs_in_kind(first: str, others: list[str]) -> bool:
    """Whether the other values are of one kind, and the first is not.

    "Pets" differs from "Allowed" and "Not allowed", from "Yes" and "No", and from any numbers.
    """
    if all(has_digit(text) for text in others):
        return True
    first_words = _kind_words(first)
    other_words = [_kind_words(text) for text in others]
    if len(others) < 2 or any(first_words & words for words in other_words):
        return False
    # Most values must share a word with another value.
    alike = 0
    all_words = Counter(word for words in other_words for word in words)
    for words in other_words:
        if any(all_words[word] > 1 for word in words):
            alike += 1
    return alike > len(others) / 2


def _kind_words(text: str) -> set[str]:
    """Return a short value's words. A tick, a cross, "Yes" and "No" all count as the same word."""
    words = set(re.findall(r"\w+", text.lower()))
    if ticks.is_mark(text) or words & {"yes", "no"}:
        return {"yes"}
    return words if len(words) <= 4 else set()


def _subdivides(upper: Row, row: Row, lower: Row) -> bool:
    """Whether `row` goes on with the header, as "Adult, Child" does below a merged "Summer"."""
    neighbours = zip(pairwise(upper), pairwise(row), strict=False)
    splits_a_title = any(
        upper_left is upper_right and upper_left.text and left is not right
        for (upper_left, upper_right), (left, right) in neighbours
    )
    if not splits_a_title:
        return False
    if row[0] is upper[0] or not row[0].text:
        return True
    if not upper[0].text:  # The first column's title is in this row, then.
        return True
    return not has_digit("".join(_texts(row))) and all(map(has_digit, _texts(lower[1:])))


def _column_titles(header: list[list[str]], width: int) -> list[str]:
    titles = []
    for column in range(width):
        titles.append(_joined((row[column] for row in header if column < len(row)), " "))
    return titles


def _starts_of_further_tables(titles: list[str], rows: Grid) -> list[int]:
    """Return where further tables start, in a header such as "Drink, Price, Cake, Price"."""
    count = len(list(takewhile(bool, titles)))
    if any(titles[count:]) or any(left == right for left, right in pairwise(titles[:count])):
        return []
    for width in range(2, count // 2 + 1):
        starts = list(range(width, count, width))
        repeats = all(titles[start + 1 : start + width] == titles[1:width] for start in starts)
        if repeats and all(_starts_a_table(titles, rows, start) for start in starts):
            return starts
    return []


def _starts_a_table(titles: list[str], rows: Grid, column: int) -> bool:
    """Whether a column names rows of its own. In a list of matches, it shares names or says so."""
    if titles[column] == titles[0]:
        return True
    shared_names = set(_column_texts(rows, 0)) & set(_column_texts(rows, column))
    if shared_names or _SECOND_PARTY_TITLE.fullmatch(titles[column]):
        return False
    return names_rows(rows, column)


def _told_apart(titles: list[str]) -> list[str]:
    """Put the last unique title before each that recurs, as in "Home Score" and "Away Score"."""
    counts = Counter(title for title, _ in groupby(titles))  # A merged title counts once.
    distinct = []
    last_unique = ""
    for title in titles:
        if title and counts[title] > 1:
            distinct.append(f"{last_unique} {title}".lstrip())
        else:
            distinct.append(title)
            last_unique = title
    return distinct


def _naming_columns(body: Grid, titles: list[str]) -> list[int]:
    """Choose the columns that name a row. A row's number or its tick is not enough."""
    columns = [column for column in range(len(titles)) if not _has_only_marks(body, column)]
    columns = columns or [0]
    name_column = next((c for c in columns if _NAME_TITLE.fullmatch(titles[c])), columns[0])
    candidates = [name_column, *(column for column in columns if column != name_column)]

    fewest = 1
    if len(titles) > 2 and titles[1] and _is_numbering(body, titles[name_column]):
        fewest = 2
    most = min(_MAX_NAMING_COLUMNS, len(titles) - 1)
    for count in range(fewest, most + 1):
        chosen = candidates[:count]
        names = {tuple(row[column].text for column in chosen if column < len(row)) for row in body}
        if len(names) == len(body):
            return chosen
    return candidates[:fewest]


def _has_only_marks(body: Grid, column: int) -> bool:
    return all(column < len(row) and ticks.is_mark(row[column].text) for row in body)


def _is_numbering(body: Grid, title: str) -> bool:
    return bool(_NUMBERING_TITLE.fullmatch(title)) and all(has_digit(row[0].text) for row in body)


def _row_blocks(
    row: Row, titles: list[str], naming_columns: list[int], caption: str
) -> Iterator[Block]:
    """Yield a block for each of the row's values. A row that has only a name is itself a value."""
    name_parts = [caption]
    for column in naming_columns:
        if column < len(row):
            name_parts.append(_name_part(row[column].text, titles[column]))
    name = _joined(name_parts, ", ")

    values = [
        (cell, titles[column])
        for column, cell in enumerate(row)
        if cell.text and column not in naming_columns
    ]
    for cell, title in dict.fromkeys(values):  # A merged cell under one title is one value.
        names = _joined((name, title), ", ")
        yield Block("cell", ticks.yes_or_no(cell.text), page=cell.page, names=names)
    if not values:
        yield Block("cell", name, page=row[0].page, names=titles[naming_columns[0]])


def _name_part(text: str, title: str) -> str:
    """A bare number needs its column's title, and a title of several words adds to any name."""
    text = text.removesuffix(":")
    if text.isdecimal() or " " in title:
        return f"{title} {text}"
    return text
