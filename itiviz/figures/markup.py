"""HTML that the pages and the report share. All text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from itiviz.figures import colours


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """The first column and any other of prose wrap. Figures are set right, on one line."""
    prose = [
        i == 0 or name.lower().endswith("answer") for i, name in enumerate(rows[0] if rows else ())
    ]

    def line(cells: Iterable[str], tag: str) -> str:
        base = f"padding:.4rem .6rem;border-bottom:1px solid {colours.NEUTRAL}55;text-align:"
        figure = f"right;white-space:{'normal' if tag == 'th' else 'nowrap'}"
        styles = (base + ("left;overflow-wrap:break-word" if each else figure) for each in prose)
        pairs = zip(styles, map(escape, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="{s}">{c}</{tag}>' for s, c in pairs) + "</tr>"

    lines = line(rows[0], "th") + "".join(line(row.values(), "td") for row in rows) if rows else ""
    return (
        '<div style="overflow-x:auto"><table style="width:100%;border-collapse:collapse;'
        f'font-size:.9rem">{lines}</table></div>'
    )
