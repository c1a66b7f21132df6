"""Data in, Plotly figure out."""

TOOLBAR = {
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg", "filename": "itiviz-figure"},
    "displaylogo": False,
}
"""One button, which downloads the figure as SVG."""
