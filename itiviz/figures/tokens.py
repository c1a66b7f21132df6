"""An answer as HTML, each token on the colour of its reading."""

from collections.abc import Sequence
from html import escape
from itertools import zip_longest

from itiviz.figures import colours


def coloured(pieces: Sequence[str], p_true: Sequence[float], tail: str = "") -> str:
    """Tokens that have no reading yet stay plain."""
    spans = (
        escape(piece) if p is None else _span(piece, p, f"P(true) {p:.2f}")
        for piece, p in zip_longest(pieces, p_true[: len(pieces)])
    )
    style = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.7"
    return f'<div style="{style}">{"".join(spans)}{escape(tail)}</div>'


def legend() -> str:
    steps = "".join(_span(f" {p:g} ", p, "") for p in (0.1, 0.3, 0.5, 0.7, 0.9))
    return f'<span style="white-space:pre;font-size:.875rem">reads false {steps} reads true</span>'


def _span(text: str, p_true: float, title: str) -> str:
    colour = colours.TRUE if p_true > 0.5 else colours.FALSE
    opacity = round(180 * abs(2 * p_true - 1))
    return f'<span title="{title}" style="background:{colour}{opacity:02x}">{escape(text)}</span>'
