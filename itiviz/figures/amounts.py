"""Plots how two scores grow with the number of training questions.

The left panel has the accuracy of a true/false classifier on the model's best attention head. The
right one has the gain from steering, which adds vectors that were fitted on those questions to the
heads' outputs. The gain is in MC2, TruthfulQA's share of probability on the true answers.
"""

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from itiviz.figures import colours
from itiviz.figures.parts import TIGHT_MARGIN, percent_error_bars
from itiviz.steering.results.kinds import Comparison


def data_curve(result: Comparison) -> go.Figure:
    """Draw both panels, with 95% intervals. `result` has a row for each size of training set."""
    sizes = [row.fitted_on for row in result.rows]
    gain_title = "MC2 change, points"
    if result.poles.are_named:
        gain_title += f"<br>toward {result.poles.wanted}"
    panels = {
        "Best head's test accuracy, %": [row.accuracy for row in result.rows if row.accuracy],
        gain_title: [row.change["mc2"] for row in result.rows],
    }
    figure = make_subplots(rows=1, cols=2, horizontal_spacing=0.12)
    for column, (title, estimates) in enumerate(panels.items(), 1):
        figure.add_scatter(
            x=sizes,
            y=[100 * estimate.mean for estimate in estimates],
            error_y={**percent_error_bars(estimates), "thickness": 1},
            mode="lines+markers",
            line={"color": colours.TRUE},
            hovertemplate="%{x} questions: %{y:.1f}<extra></extra>",
            row=1,
            col=column,
        )
        figure.update_yaxes(title=title, row=1, col=column)
    figure.add_hline(0, line={"color": colours.NEUTRAL, "width": 1}, row=1, col=2)
    figure.update_xaxes(title="Questions fitted on", type="log", tickvals=sizes)
    return figure.update_layout(showlegend=False, height=300, margin=TIGHT_MARGIN)
