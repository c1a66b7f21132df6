"""Functions that draw results, as Plotly figures or as HTML. None of them uses Streamlit."""

TOOLBAR = {
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg", "filename": "itiviz-figure"},
    "displaylogo": False,
}
"""Plotly's config for a toolbar with one button, which downloads the figure as SVG."""
