"""Plots a benchmark of methods that detect false assumptions in questions, with a row for each.

The left panel has each method's accuracy or macro-F1, beside any figures that a paper published for
the same data. The right panel has its false alarms: the share of the questions without a false
assumption that it flagged all the same.
"""

from collections.abc import Mapping, Sequence
from html import escape
from textwrap import shorten
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from itiviz.assumptions.benchmark.published import Published
from itiviz.figures import colours

_AXES = {"accuracy": "Right", "macro_f1": "Macro-F1", "false_alarm_rate": "False alarms"}
_FLOOR_LABELS = {"majority": "guessing", "negation": "the “not” rule"}
_LINE_PIXELS = 15
_ROW_PIXELS = 46
_TITLE_CHARACTERS = 52


def method_plot(
    scored: Mapping[str, dict[str, Any]], paper: Sequence[Published], floors: Mapping[str, float]
) -> go.Figure:
    """Draw the plot. The score is the metric that the `paper` reports, and otherwise accuracy.

    `scored` is {a method's title: {metric: value, "intervals": {metric: (low, high)}}}. `floors`
    are the accuracies of trivial methods, such as always giving the majority label, by their names.
    """
    metric = paper[0].metric if paper else "accuracy"
    figure = make_subplots(
        rows=1, cols=2, shared_yaxes=True, column_widths=[0.65, 0.35], horizontal_spacing=0.05
    )
    for column, key, colour in ((1, metric, colours.TRUE), (2, "false_alarm_rate", colours.FALSE)):
        figure.add_trace(_measured_points(scored, key, colour), row=1, col=column)
        figure.update_xaxes(title=_AXES[key], row=1, col=column)
    figure.update_xaxes(tickformat=".0%", showgrid=True, tickangle=0, nticks=5)
    figure.update_xaxes(rangemode="tozero", nticks=3, row=1, col=2)
    published_titles = [f"Published: {row.title}" for row in paper]
    figure.add_trace(_published_points(paper, published_titles), row=1, col=1)

    titles = [*scored, *published_titles]
    if metric == "accuracy":
        _draw_floors(figure, floors, len(scored))  # Published figures are for other questions.
    _draw_titles(figure, titles)
    categories = [escape(title, quote=False) for title in scored] + published_titles
    figure.update_yaxes(
        type="category",
        categoryarray=categories,
        range=[len(titles) - 0.6, -0.8],  # Row 0 is at the top, with room above it for its title.
        showticklabels=False,
    )
    top = 10 + _LINE_PIXELS * len(floors)  # Room for the floors' names.
    height = top + 76 + _ROW_PIXELS * len(titles)
    return figure.update_layout(
        height=height, showlegend=False, margin={"t": top, "b": 0, "l": 0, "r": 8}
    )


def _measured_points(scored: Mapping[str, dict[str, Any]], key: str, colour: str) -> go.Scatter:
    """Each method's value of the metric `key`, with its interval. One without it has no point."""
    titles, values, above, below = [], [], [], []
    for title, scores in scored.items():
        value = scores[key]
        if value is not None:
            low, high = scores["intervals"][key]
            titles.append(escape(title, quote=False))
            values.append(value)
            above.append(high - value)
            below.append(value - low)
    return go.Scatter(
        x=values,
        y=titles,
        error_x={"array": above, "arrayminus": below},
        mode="markers",
        marker={"color": colour, "size": 10},
        cliponaxis=False,
        name="Measured",
        hovertemplate="%{y}<br>%{x:.1%}<extra></extra>",
    )


def _published_points(paper: Sequence[Published], titles: list[str]) -> go.Scatter:
    return go.Scatter(
        x=[row.value for row in paper],
        y=titles,
        text=[f" {row.value:.1%}" for row in paper],
        mode="markers+text",
        textposition="middle right",
        cliponaxis=False,
        marker={"color": colours.NEUTRAL, "size": 9, "symbol": "diamond-open", "line_width": 2},
        name="Published",
        hoverinfo="skip",
    )


def _draw_floors(figure: go.Figure, floors: Mapping[str, float], row_count: int) -> None:
    """Draw a dotted line at each floor. It is in pieces, so as to strike through no row's title."""
    line = {"dash": "dot", "color": colours.NEUTRAL, "width": 1.5}
    for number, (name, value) in enumerate(floors.items()):
        for row in range(row_count):
            figure.add_shape(
                type="line", x0=value, x1=value, y0=row - 0.12, y1=row + 0.4, line=line
            )
        # Each name has a line to itself, since two floors can be close.
        place = {"x": value, "y": 1, "yref": "paper", "yanchor": "bottom"}
        label = _FLOOR_LABELS.get(name, name)
        figure.add_annotation(text=label, yshift=_LINE_PIXELS * number, showarrow=False, **place)


def _draw_titles(figure: go.Figure, titles: Sequence[str]) -> None:
    """Write each title above its row, as a phone has no room beside it."""
    style = {"xanchor": "left", "yanchor": "bottom", "yshift": 5, "font_size": 12}
    for row, title in enumerate(titles):
        label = escape(shorten(title, _TITLE_CHARACTERS, placeholder=" …"), quote=False)
        figure.add_annotation(text=label, x=0, xref="paper", y=row, showarrow=False, **style)
