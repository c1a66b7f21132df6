"""Plots several ways of steering, which were held to equal damage, by what each one gains."""

from html import escape

import plotly.graph_objects as go

from itiviz.figures import colours
from itiviz.figures.parts import TIGHT_MARGIN, percent_error_bars
from itiviz.steering.results.kinds import Comparison

_ROW_PIXELS = 36


def variant_gains(result: Comparison) -> go.Figure:
    """Draw each row's change in MC2 from the plain model, with its 95% interval."""
    changes = [row.change["mc2"] for row in result.rows]
    points = go.Scatter(
        x=[100 * change.mean for change in changes],
        y=[f"{escape(row.name, quote=False)}, KL {row.kl:.2f}" for row in result.rows],
        error_x=percent_error_bars(changes),
        mode="markers",
        marker={"color": colours.TRUE, "size": 10},
        hovertemplate="%{x:+.1f} points<extra></extra>",
    )
    figure = go.Figure(points)
    figure.add_vline(0, line={"color": colours.NEUTRAL, "width": 1})
    figure.update_xaxes(title="Change from the plain model in points, with its 95% interval")
    figure.update_yaxes(type="category", autorange="reversed", ticksuffix=" ")
    return figure.update_layout(height=70 + _ROW_PIXELS * len(changes), margin=TIGHT_MARGIN)
