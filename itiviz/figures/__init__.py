"""Data in, Plotly figure out."""

NO_TOOLBAR = {"displayModeBar": False}
