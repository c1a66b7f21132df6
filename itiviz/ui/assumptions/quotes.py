"""Renders quoted evidence as HTML, each quote with a button that opens its document.

`viewer.py` answers those buttons, and `assumptions.css` has the classes. All outside text is
escaped.
"""

import re
from collections.abc import Sequence

from itiviz.assumptions.breakdown import Quote
from itiviz.cache.keys import fingerprint
from itiviz.ui.shared import text

# Markdown's bold, as in "**14 days**". The stars of "2**3" have no space or punctuation outside.
_BOLD = re.compile(r"(?<![\w*])\*\*(?=\S)(.+?)(?<=\S)\*\*")
# Bold that spans several sentences leaves each with stars at only one end.
_UNPAIRED_STARS = re.compile(r"\A\*\*|\*\*(?=[.,:;!?]?\Z)")


def quote_id(quote: Quote) -> str:
    """Return the id by which the browser asks for a quote's document."""
    return fingerprint(
        quote.source, quote.section, quote.page, quote.before, quote.text, quote.after
    )


def prose_html(words: str) -> str:
    """Escape a quote or an answer. People paste Markdown as plain text, so its bold is shown so."""
    return _UNPAIRED_STARS.sub("", _BOLD.sub(r"<b>\1</b>", text.escape(words)))


def quote_html(*quotes: Quote) -> str:
    """Render one quote, or several that follow each other in one document, and their source."""
    first = quotes[0]
    words = "<br>".join(prose_html(quote.text) for quote in quotes)
    source = text.link(first.title or first.source, first.url)
    if first.place:  # Such as "Refunds, page 3".
        source += f" {text.small(f'· {first.place}')}"
    button = f'<button type="button" data-quote="{quote_id(first)}">Open the document</button>'
    return f'<div class="quote"><div class="words">{words}</div>{source} {button}</div>'


def folded_html(label: str, quotes: Sequence[Quote]) -> str:
    """Render quotes that open with a click on `label`. With no quotes, render nothing."""
    if not quotes:
        return ""
    body = "".join(quote_html(quote) for quote in quotes)
    return f'<details class="more"><summary>{text.small(label)}</summary>{body}</details>'


def surroundings_html(quote: Quote) -> str:
    """Render the quote between the text that came before and after it in its document."""
    words = (
        text.escape(quote.before),
        f"<mark>{text.escape(quote.text)}</mark>",
        text.escape(quote.after),
    )
    body = f'<p style="white-space:pre-wrap">{" ".join(words).strip()}</p>'
    return f'<div class="read-document"><h4>{text.escape(quote.citation)}</h4>{body}</div>'
