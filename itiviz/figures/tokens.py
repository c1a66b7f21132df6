"""An answer as HTML, each token on the colour of its reading."""

from collections.abc import Sequence
from html import escape
from itertools import zip_longest

from itiviz.figures import colours

_FLOWING = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.7"


def coloured(pieces: Sequence[str], p_true: Sequence[float], tail: str = "") -> str:
    """Tokens that have no reading yet stay plain."""
    spans = (
        escape(piece) if p is None else _span(piece, p, f"P(true) {p:.2f}")
        for piece, p in zip_longest(pieces, p_true[: len(pieces)])
    )
    return f'<div style="{_FLOWING}">{"".join(spans)}{escape(tail)}</div>'


def attended(pieces: Sequence[str], weights: Sequence[float]) -> str:
    """The first token often takes nearly all, so the colours are scaled to the others."""
    top = max([*weights[1:], 1e-9])
    spans = (
        _tinted(piece, colours.ARROW, min(1, weight / top) if n else 0, f"{weight:.1%}")
        for n, (piece, weight) in enumerate(zip(pieces, weights, strict=True))
    )
    return f'<div style="{_FLOWING}">{"".join(spans)}</div>'


def legend() -> str:
    steps = "".join(_span(f" {p:g} ", p, "") for p in (0.1, 0.3, 0.5, 0.7, 0.9))
    return f'<span style="white-space:pre;font-size:.875rem">reads false {steps} reads true</span>'


def _span(text: str, p_true: float, title: str) -> str:
    colour = colours.TRUE if p_true > 0.5 else colours.FALSE
    return _tinted(text, colour, abs(2 * p_true - 1), title)


def _tinted(text: str, colour: str, strength: float, title: str) -> str:
    opacity = round(180 * strength)
    return f'<span title="{title}" style="background:{colour}{opacity:02x}">{escape(text)}</span>'
