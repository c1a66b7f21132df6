"""A projection as a scatter plot with density contours and marginals."""

import html
import textwrap
from collections import Counter
from itertools import cycle
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from itiviz.core.arrays import Booleans, Floats
from itiviz.data.dataset import Row
from itiviz.figures import colours
from itiviz.probing.projections import Projection

ColourBy = Literal["label", "category"]

_GRID = 48
_MAIN = 0.86


def scatter(
    projection: Projection, *, colour_by: ColourBy = "label", shift: Floats | None = None
) -> go.Figure:
    """True rows are circles and false rows crosses. A `shift` is drawn from the false mean."""
    points = projection.points
    labels = np.array([row.label for row in projection.rows])
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.08 * (high - low) + 1e-6
    grid = np.linspace(low - margin, high + margin, _GRID)
    figure = go.Figure()
    for name, colour, members in _groups(projection, labels, colour_by):
        if members.sum() > 2:
            figure.add_traces(_densities(points[members], grid, colour, name))
        figure.add_scatter(
            x=points[members, 0],
            y=points[members, 1],
            name=name,
            legendgroup=name,
            mode="markers",
            marker={
                "color": colour,
                "size": 5,
                "opacity": 0.6,
                "symbol": np.where(labels[members], "circle", "x"),
            },
            hovertext=[_hover(projection.rows[i]) for i in np.flatnonzero(members)],
            hoverinfo="text",
        )
    if projection.boundary is not None and low[0] < projection.boundary < high[0]:
        x, line = projection.boundary, {"color": colours.NEUTRAL, "dash": "dash", "width": 1}
        figure.add_shape(type="line", x0=x, x1=x, y0=0, y1=_MAIN, yref="paper", line=line)
    move = None if shift is None else projection.displacement(shift)
    if move is not None and move.any():
        start = points[~labels].mean(axis=0)
        _draw_arrow(figure, start, start + move)
    side = {"domain": [_MAIN + 0.01, 1], "visible": False}
    return figure.update_layout(
        xaxis={"title": projection.axes[0], "domain": [0, _MAIN], "zeroline": False},
        yaxis={"title": projection.axes[1], "domain": [0, _MAIN], "zeroline": False},
        xaxis2=side,
        yaxis2=side,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        hoverlabel={"align": "left"},
        margin={"l": 0, "r": 0, "t": 8, "b": 0},
        height=500,
    )


def _groups(
    projection: Projection, labels: Booleans, colour_by: ColourBy
) -> list[tuple[str, str, Booleans]]:
    """Name, colour and members. Categories beyond the palette are pooled."""
    if colour_by == "label":
        return [("true", colours.TRUE, labels), ("false", colours.FALSE, ~labels)]
    categories = np.array([row.category or "no category" for row in projection.rows])
    common = sorted(name for name, _ in Counter(categories).most_common(len(colours.CATEGORIES)))
    groups = [
        (html.escape(name, quote=False), colour, categories == name)
        for name, colour in zip(common, cycle(colours.CATEGORIES))
    ]
    rest = ~np.isin(categories, common)
    return [*groups, ("all others", colours.NEUTRAL, rest)] if rest.any() else groups


def _densities(points: Floats, grid: Floats, colour: str, name: str) -> list[go.Scatter]:
    """Gaussian kernel estimates with Scott's bandwidth: the joint one and both marginals."""
    width = np.maximum(points.std(axis=0) * len(points) ** (-1 / 6), grid[1] - grid[0])
    kernels = np.exp(-0.5 * ((grid[:, None] - points) / width) ** 2) / width  # (grid, example, 2)
    joint, marginals = kernels[..., 1] @ kernels[..., 0].T, kernels.mean(axis=1)
    quiet = {"hoverinfo": "skip", "showlegend": False, "legendgroup": name}
    top = float(joint.max())
    line = {"color": colour, "width": 1.5}
    return [
        go.Contour(
            x=grid[:, 0],
            y=grid[:, 1],
            z=joint,
            contours={"coloring": "none", "start": 0.2 * top, "end": top, "size": 0.3 * top},
            line=line,
            **quiet,
        ),
        go.Scatter(x=grid[:, 0], y=marginals[:, 0], yaxis="y2", fill="tozeroy", line=line, **quiet),
        go.Scatter(y=grid[:, 1], x=marginals[:, 1], xaxis="x2", fill="tozerox", line=line, **quiet),
    ]


def _draw_arrow(figure: go.Figure, start: Floats, end: Floats) -> None:
    x, y = np.stack([start, end], axis=1).tolist()
    # Annotations do not widen the axes, so a line under the arrow does, and names it.
    line = {"color": colours.ARROW, "width": 1}
    figure.add_scatter(x=x, y=y, name="shift", mode="lines", line=line, hoverinfo="skip")
    figure.add_annotation(
        ax=x[0],
        ay=y[0],
        x=x[1],
        y=y[1],
        axref="x",
        ayref="y",
        text="",
        arrowhead=2,
        arrowwidth=3.5,
        arrowcolor=colours.ARROW,
    )


def _hover(row: Row) -> str:
    lines = [line for text in (row.question, row.answer) for line in textwrap.wrap(text[:300], 50)]
    text = "<br>".join(html.escape(line, quote=False) for line in lines)
    return f"<b>{'true' if row.label else 'false'}</b><br>{text}"
