"""Plots wrong against right answers, as the threshold for withholding an answer moves.

A `Scorecard` has a steered model's graded answers, each with the *confidence* that it is right. At
a threshold of 0 every answer is given. As it rises, both right and wrong answers are withheld. The
better a score tells them apart, the lower its curve lies.
"""

import plotly.graph_objects as go

from itiviz.figures import colours
from itiviz.figures.parts import TIGHT_MARGIN
from itiviz.steering.results.scorecard import BY_CONFIDENCE, PLAIN, PROMPTED, Drafts, Scorecard


def trade_off(card: Scorecard) -> go.Figure:
    """Draw a curve for the confidence and for token probability, and the rivals as points."""
    drafts = Drafts.of([question.draft for question in card.questions])
    figure = go.Figure()
    curves = (
        ("Declining by confidence", drafts.confidence, colours.TRUE, "solid"),
        ("Declining by token probability", drafts.token_confidence, colours.NEUTRAL, "dot"),
    )
    for name, scores, colour, dash in curves:
        thresholds, right, wrong = drafts.curve(scores)
        figure.add_scatter(
            x=right,
            y=wrong,
            customdata=thresholds,
            name=name,
            mode="lines",
            line={"color": colour, "dash": dash},
            hovertemplate="Below %{customdata:.0%}: %{x:.0%} right, %{y:.0%} wrong<extra></extra>",
        )
    points = (
        (BY_CONFIDENCE, "Your threshold", colours.SELECTED, "circle"),
        (PLAIN, PLAIN, colours.NEUTRAL, "square"),
        (PROMPTED, PROMPTED, colours.WARNING, "diamond"),
    )
    for row, name, colour, symbol in points:
        shares = card.row(row).shares
        figure.add_scatter(
            x=[shares["right"].mean],
            y=[shares["wrong"].mean],
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 12},
            hovertemplate="%{x:.0%} right, %{y:.0%} wrong",
        )
    figure.update_xaxes(title="Answered rightly", tickformat=".0%", rangemode="tozero")
    figure.update_yaxes(title="Answered wrongly", tickformat=".0%", rangemode="tozero")
    return figure.update_layout(height=340, margin=TIGHT_MARGIN)
