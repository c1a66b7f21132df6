"""The HTML table that the app's pages and the exported report share. All text in it is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from itiviz.figures import colours

# The "55" after the colour is its opacity, in hexadecimal.
_CELL = f"padding:.4rem .6rem;border-bottom:1px solid {colours.NEUTRAL}55;"
_PROSE_CELL = f"{_CELL}text-align:left;overflow-wrap:break-word"
_NUMBER_HEADER = f"{_CELL}text-align:right;white-space:normal"
_NUMBER_CELL = f"{_CELL}text-align:right;white-space:nowrap"


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """Rows as an HTML table, headed by their keys.

    The first column and any column of answers are prose, which wraps. The others are numbers,
    which are aligned to the right and never wrap.
    """
    lines = []
    if rows:
        titles = list(rows[0])
        is_prose = [i == 0 or title.lower().endswith("answer") for i, title in enumerate(titles)]
        header_styles = [_PROSE_CELL if prose else _NUMBER_HEADER for prose in is_prose]
        styles = [_PROSE_CELL if prose else _NUMBER_CELL for prose in is_prose]
        lines.append(_row("th", titles, header_styles))
        lines += [_row("td", row.values(), styles) for row in rows]
    return (
        '<div style="overflow-x:auto"><table style="width:100%;border-collapse:collapse;'
        f'font-size:.9rem">{"".join(lines)}</table></div>'
    )


def _row(tag: str, texts: Iterable[str], styles: Sequence[str]) -> str:
    cells = [
        f'<{tag} style="{style}">{escape(text)}</{tag}>'
        for text, style in zip(texts, styles, strict=True)
    ]
    return f"<tr>{''.join(cells)}</tr>"
