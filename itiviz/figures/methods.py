"""Checking methods side by side: a score and the false alarms that it costs."""

from collections.abc import Mapping, Sequence
from html import escape
from textwrap import shorten
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from itiviz.assumptions.benchmark.published import Published
from itiviz.figures import colours

_AXES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "false_alarm_rate": "False alarms"}
_ROW_PIXELS, _LINE_CHARACTERS = 46, 52


def method_plot(
    scored: Mapping[str, dict[str, Any]], paper: Sequence[Published], floors: Mapping[str, float]
) -> go.Figure:
    """`scored` holds each run's scores by its title. The metric is the paper's for that set."""
    metric = paper[0].metric if paper else "accuracy"
    titles = [escape(title, quote=False) for title in scored]
    figure = make_subplots(
        1, 2, shared_yaxes=True, column_widths=[0.65, 0.35], horizontal_spacing=0.05
    )
    for column, (key, colour) in enumerate(
        ((metric, colours.TRUE), ("false_alarm_rate", colours.FALSE)), 1
    ):
        known = {t: s for t, s in zip(titles, scored.values(), strict=True) if s[key] is not None}
        measured = go.Scatter(
            x=[each[key] for each in known.values()],
            y=list(known),
            error_x={
                "array": [each["intervals"][key][1] - each[key] for each in known.values()],
                "arrayminus": [each[key] - each["intervals"][key][0] for each in known.values()],
            },
            mode="markers",
            marker={"color": colour, "size": 10},
            cliponaxis=False,
            name="Measured",
            hovertemplate="%{y}<br>%{x:.1%}<extra></extra>",
        )
        figure.add_trace(measured, 1, column)
        figure.update_xaxes(title=_AXES[key], tickformat=".0%", showgrid=True, row=1, col=column)
    figure.update_xaxes(rangemode="tozero", row=1, col=2)
    published = go.Scatter(
        x=[row.value for row in paper],
        y=[f"Published: {row.title}" for row in paper],
        text=[f" {row.value:.1%}" for row in paper],
        mode="markers+text",
        textposition="middle right",
        cliponaxis=False,
        marker={"color": colours.NEUTRAL, "size": 9, "symbol": "diamond-open", "line_width": 2},
        name="Published",
        hoverinfo="skip",
    )
    figure.add_trace(published, 1, 1)
    rows = [*scored, *(f"Published: {row.title}" for row in paper)]
    for value in set(floors.values()) if metric == "accuracy" else ():
        name = " and ".join(name for name, floor in floors.items() if floor == value)
        line = {"dash": "dot", "color": colours.NEUTRAL, "width": 1.5}
        for place in range(len(rows)):  # In pieces, so that it strikes through no row's title.
            figure.add_shape(
                type="line", x0=value, x1=value, y0=place - 0.12, y1=place + 0.4, line=line
            )
        figure.add_annotation(text=name, x=value, y=1, yref="paper", yshift=10, showarrow=False)
    for place, title in enumerate(rows):  # Above each row, as a phone has no room beside it.
        label = escape(shorten(title, _LINE_CHARACTERS, placeholder=" …"), quote=False)
        style = {"xanchor": "left", "yanchor": "bottom", "yshift": 5, "font_size": 12}
        figure.add_annotation(text=label, x=0, xref="paper", y=place, showarrow=False, **style)
    order = [*titles, *published.y]
    figure.update_yaxes(
        type="category", categoryarray=order, range=[len(rows) - 0.6, -0.8], showticklabels=False
    )
    height = 100 + _ROW_PIXELS * len(rows)
    return figure.update_layout(
        height=height, showlegend=False, margin={"t": 24, "b": 0, "l": 0, "r": 8}
    )
