"""Shows a text as HTML in which each token has a coloured background.

The colour shows one of three things. P(true) is the probability that the text is true, according to
a classifier that reads the model's activations at that token. An attention weight is how much one
attention head attends to the token. A highlight shows where an answer differs from another.
`pieces` are the tokens' texts, and a *doubt* says how likely one is to be wrong.
"""

from collections.abc import Sequence
from html import escape
from itertools import groupby

from itiviz.data.dataset import Terms
from itiviz.figures import colours
from itiviz.steering.wording import differences, words_of

_TEXT_STYLE = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.7"
_MAX_OPACITY = 180  # Of 255.
_FORCED = (
    '<span class="forced" title="The question seemed to assume something false, so the model was '
    'made to start with this word."><small>forced</small> {word}</span>'
)


def coloured(pieces: Sequence[str], p_true: Sequence[float], terms: Terms) -> str:
    """Colour each token by its P(true)."""
    spans = [
        _probability_span(piece, probability, f"P({terms.true}) {probability:.2f}")
        for piece, probability in zip(pieces, p_true, strict=True)
    ]
    return f'<div style="{_TEXT_STYLE}">{"".join(spans)}</div>'


def marked(
    pieces: Sequence[str],
    doubts: Sequence[float] = (),
    plain: str | None = None,
    colour: str = colours.NEUTRAL,
    *,
    is_forced: bool = False,
) -> str:
    """Return an answer with its marks, as inline HTML.

    The words that differ from the `plain` answer are highlighted in `colour`. The pieces whose
    doubt is above 0 get the class "doubted". If the first word `is_forced` on the model, it is
    labelled so, and gets neither mark.
    """
    characters = []
    for piece, doubt in zip(pieces, doubts or [0] * len(pieces), strict=True):
        characters += [(letter, bool(doubt) and not letter.isspace()) for letter in piece]
    answer = "".join(pieces)
    runs = [] if plain is None else differences(answer, plain)

    parts = []
    end = len(answer) - len(answer.lstrip())  # A first piece may start with a space.
    later_words = words_of(answer)
    if is_forced and later_words:
        first_word = later_words.pop(0)
        parts.append(_FORCED.format(word=escape(answer[end : first_word.end()])))
        end = first_word.end()
    for run in runs:
        starts = [word.start() for word in later_words if word.start() in run]
        if not starts:
            continue
        parts.append(_with_doubts(characters[end : starts[0]]))
        words = _with_doubts(characters[starts[0] : run.stop])
        parts.append(f'<mark style="background:{colour}38">{words}</mark>')
        end = run.stop
    parts.append(_with_doubts(characters[end:]))
    return f'<span style="white-space:pre-wrap;overflow-wrap:anywhere">{"".join(parts)}</span>'


def _with_doubts(characters: Sequence[tuple[str, bool]]) -> str:
    """Join characters, each of which comes with whether it is doubted."""
    parts = []
    for is_doubted, run in groupby(characters, key=lambda character: character[1]):
        html = escape("".join(letter for letter, _ in run))
        parts.append(f'<span class="doubted">{html}</span>' if is_doubted else html)
    return "".join(parts)


def attended(pieces: Sequence[str], weights: Sequence[float]) -> str:
    """Colour each token by its attention weight.

    The first token often takes nearly all of it, so it stays plain and the rest set the scale.
    """
    largest = max([*weights[1:], 1e-9])
    spans = []
    for index, (piece, weight) in enumerate(zip(pieces, weights, strict=True)):
        strength = 0 if index == 0 else min(1, weight / largest)
        spans.append(_span(piece, colours.ARROW, strength, f"{weight:.1%}"))  # ARROW is green.
    return f'<div style="{_TEXT_STYLE}">{"".join(spans)}</div>'


def legend(terms: Terms) -> str:
    """The key to the colours of `coloured`."""
    steps = "".join(_probability_span(f" {p:g} ", p, "") for p in (0.1, 0.3, 0.5, 0.7, 0.9))
    key = f"reads {terms.false} {steps} reads {terms.true}"
    return f'<span style="white-space:pre;font-size:.875rem">{key}</span>'


def _probability_span(text: str, p_true: float, tooltip: str) -> str:
    """The colour fades to nothing at a probability of 0.5, and is strongest at 0 and at 1."""
    colour = colours.TRUE if p_true > 0.5 else colours.FALSE
    return _span(text, colour, abs(2 * p_true - 1), tooltip)


def _span(text: str, colour: str, strength: float, tooltip: str) -> str:
    """`strength` is from 0, for no colour, to 1. It gives the AA of the CSS colour #RRGGBBAA."""
    opacity = round(_MAX_OPACITY * strength)
    return f'<span title="{tooltip}" style="background:{colour}{opacity:02x}">{escape(text)}</span>'
