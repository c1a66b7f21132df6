"""Probe accuracy and steering gain against the amount of data."""

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from itiviz.figures import colours
from itiviz.steering.results.kinds import Comparison


def data_curve(result: Comparison) -> go.Figure:
    rows, figure = result.rows, make_subplots(1, 2, horizontal_spacing=0.12)
    sizes = [row.fitted_on for row in rows]
    panels = {
        "Best head's test accuracy, %": [row.accuracy for row in rows if row.accuracy],
        "MC2 change, points": [row.change["mc2"] for row in rows],
    }
    for column, (title, estimates) in enumerate(panels.items(), 1):
        figure.add_scatter(
            x=sizes,
            y=[100 * each.mean for each in estimates],
            error_y={
                "array": [100 * (each.high - each.mean) for each in estimates],
                "arrayminus": [100 * (each.mean - each.low) for each in estimates],
                "thickness": 1,
            },
            mode="lines+markers",
            line={"color": colours.TRUE},
            hovertemplate="%{x} questions: %{y:.1f}<extra></extra>",
            row=1,
            col=column,
        )
        figure.update_yaxes(title=title, row=1, col=column)
    figure.add_hline(0, line={"color": colours.NEUTRAL, "width": 1}, row=1, col=2)
    figure.update_xaxes(title="Questions fitted on", type="log", tickvals=sizes)
    return figure.update_layout(
        showlegend=False, height=300, margin={"l": 0, "r": 0, "t": 8, "b": 0}
    )
