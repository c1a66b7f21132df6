"""`HtmlFigure`: a picture that the pages draw in HTML and not with Plotly, for use outside them."""

from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Self

from itiviz.core import destinations
from itiviz.core.destinations import Location
from itiviz.core.errors import encodable, explain_system_errors

SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)
"""The Content-Security-Policy of a document that holds all it needs, and may fetch nothing."""

# The two variables are the colours that Streamlit sets on a page. A browser prints no backgrounds
# unless `print-color-adjust` asks for them.
_BASE_STYLE = """
body {
  --st-background-color: #fff; --st-text-color: #222; margin: 1rem;
  font: 16px/1.5 system-ui, sans-serif; print-color-adjust: exact;
  color: var(--st-text-color); background: var(--st-background-color);
}
"""


@dataclass(frozen=True, repr=False)
class HtmlFigure:
    """A figure that a notebook shows as a cell's last value, in a frame `height` pixels high."""

    body: str
    style: str = ""
    height: int = 320

    def with_style(self, css: str) -> Self:
        """Return the figure with more CSS rules, which overrule its own."""
        return replace(self, style=f"{self.style}\n{css}")

    def to_html(self) -> str:
        """Return a whole HTML document, which fetches nothing."""
        return encodable(
            '<!doctype html><html lang="en"><head><meta charset="utf-8"><title>itiviz</title>'
            f'<meta http-equiv="Content-Security-Policy" content="{SECURITY_POLICY}">'
            f"<style>{_BASE_STYLE}{self.style}</style></head><body>{self.body}</body></html>"
        )

    @explain_system_errors()
    def write_html(self, path: Location) -> Path:
        """Write that document. As with a Plotly figure, an existing file is replaced."""
        target = destinations.destination(path)
        destinations.check_file(target, overwrite=True)
        destinations.write_files({target: self.to_html().encode()})
        return target

    def _repr_html_(self) -> str:
        """Jupyter calls this. The frame keeps the figure's style out of the notebook."""
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{escape(self.to_html())}" '
            f'style="width:100%;height:{self.height}px;border:0"></iframe>'
        )
