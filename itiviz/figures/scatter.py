"""Draws a projection, which is the outputs of some attention heads mapped to two dimensions.

Each row of the data, a text that is labelled true or false, is a point. Each colour group also gets
density contours, and a marginal density along the top and the right. A dashed line is the decision
boundary of the head's linear true/false classifier. An arrow shows the `shift`, which is the vector
that is added to the heads' outputs to steer the model toward true answers.
"""

import html
import textwrap
from collections import Counter
from functools import lru_cache
from itertools import cycle
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from itiviz.core.arrays import Booleans, Floats
from itiviz.data.dataset import Row
from itiviz.figures import colours
from itiviz.figures.parts import TIGHT_MARGIN
from itiviz.probing.analysis.projections import MAX_POINTS, Projection

ColourBy = Literal["label", "category"]

_GRID_SIZE = 48  # The densities are evaluated at this many values along each axis.
_MAIN_SHARE = 0.86  # Of the width and the height. The marginals take the rest.
# Automatic margins make Plotly draw every point a second time. They are needed only for the long
# legend of categories, which may wrap, so a plot that is coloured by label has these fixed ones.
_FIXED_MARGIN = {"l": 64, "r": 0, "t": 30, "b": 48, "autoexpand": False}


def scatter(
    projection: Projection, *, colour_by: ColourBy = "label", shift: Floats | None = None
) -> go.Figure:
    """Draw the projection. True rows are circles and false rows are crosses.

    A `shift` is drawn as an arrow from the mean of the false rows. explorer/plane.js refills this
    figure with other heads' points, and finds each point's row in `customdata`.
    """
    points = projection.points
    is_true = projection.examples.truth
    terms = projection.examples.terms  # The data set's own words for its two labels.
    sides = np.where(is_true, terms.true, terms.false)
    hovers = np.array(
        [_hover(row, side) for row, side in zip(projection.rows, sides, strict=True)], dtype=object
    )
    low, high = points.min(axis=0), points.max(axis=0)
    padding = 0.08 * (high - low) + 1e-6
    grid = np.linspace(low - padding, high + padding, _GRID_SIZE)  # (grid, 2)

    figure = go.Figure()
    for name, colour, members in _groups(projection, is_true, colour_by):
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
                "symbol": _symbol(is_true[members]),
            },
            customdata=np.flatnonzero(members).tolist(),
            hovertext=hovers[members],
            hoverinfo="text",
        )
    boundary = projection.boundary
    if boundary is not None:
        figure.add_shape(
            type="line",
            x0=boundary,
            x1=boundary,
            y0=0,
            y1=_MAIN_SHARE,
            yref="paper",
            line={"color": colours.NEUTRAL, "dash": "dash", "width": 1},
            visible=bool(low[0] < boundary < high[0]),
        )
    displacement = None if shift is None else projection.displacement(shift)
    if displacement is not None and displacement.any():
        false_mean = points[~is_true].mean(axis=0)
        _draw_arrow(figure, false_mean, false_mean + displacement)

    main_axis = {"domain": [0, _MAIN_SHARE], "zeroline": False, "automargin": colour_by != "label"}
    marginal_axis = {"domain": [_MAIN_SHARE + 0.01, 1], "visible": False}
    return figure.update_layout(
        xaxis={"title": projection.axes[0], **main_axis},
        yaxis={"title": projection.axes[1], **main_axis},
        xaxis2=marginal_axis,
        yaxis2=marginal_axis,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        hoverlabel={"align": "left"},
        margin=_FIXED_MARGIN if colour_by == "label" else TIGHT_MARGIN,
        height=500,
    )


def _groups(
    projection: Projection, labels: Booleans, colour_by: ColourBy
) -> list[tuple[str, str, Booleans]]:
    """Each colour group's name, colour and rows. Categories beyond the palette share one group."""
    if colour_by == "label":
        terms = projection.examples.terms
        return [(terms.true, colours.TRUE, labels), (terms.false, colours.FALSE, ~labels)]
    categories = np.array([row.category or "no category" for row in projection.rows])
    common = sorted(name for name, _ in Counter(categories).most_common(len(colours.CATEGORIES)))
    groups = [
        (html.escape(name, quote=False), colour, categories == name)
        for name, colour in zip(common, cycle(colours.CATEGORIES))
    ]
    rest = ~np.isin(categories, common)
    return [*groups, ("all others", colours.NEUTRAL, rest)] if rest.any() else groups


def _symbol(labels: Booleans) -> object:
    """The points' symbols, or just one if all are alike, as Plotly validates an array slowly."""
    symbols = np.where(labels, "circle", "x")
    return str(symbols[0]) if len(set(symbols)) == 1 else symbols


def _densities(points: Floats, grid: Floats, colour: str, name: str) -> list[go.Scatter]:
    """Traces of the points' joint density and both marginal ones.

    They are Gaussian kernel estimates with Scott's bandwidth, which is at least one grid step.
    """
    # Scott's rule in d dimensions is std × n^(−1 / (d + 4)), and here d = 2.
    bandwidth = np.maximum(points.std(axis=0) * len(points) ** (-1 / 6), grid[1] - grid[0])
    distances = (grid[:, None] - points) / bandwidth  # (grid, example, 2)
    kernels = np.exp(-0.5 * distances**2) / bandwidth
    # A 2-D Gaussian is the product of two 1-D ones, so its sum over the points is a matrix product.
    joint = kernels[..., 1] @ kernels[..., 0].T  # (y, x)
    marginals = kernels.mean(axis=1)
    peak = float(joint.max())
    style = {
        "line": {"color": colour, "width": 1.5},
        "hoverinfo": "skip",
        "showlegend": False,
        "legendgroup": name,
    }
    levels = {"coloring": "none", "start": 0.2 * peak, "end": peak, "size": 0.3 * peak}
    return [
        go.Contour(x=grid[:, 0], y=grid[:, 1], z=joint, contours=levels, **style),
        go.Scatter(x=grid[:, 0], y=marginals[:, 0], yaxis="y2", fill="tozeroy", **style),
        go.Scatter(y=grid[:, 1], x=marginals[:, 1], xaxis="x2", fill="tozerox", **style),
    ]


def _draw_arrow(figure: go.Figure, start: Floats, end: Floats) -> None:
    x, y = np.stack([start, end], axis=1).tolist()
    figure.add_scatter(
        x=x,
        y=y,
        name="shift",
        mode="lines+markers",
        line={"color": colours.ARROW, "width": 3},
        marker={"symbol": "triangle-up", "angleref": "previous", "size": [0, 14], "opacity": 1},
        hoverinfo="skip",
    )


@lru_cache(maxsize=2 * MAX_POINTS)
def _hover(row: Row, side: str) -> str:
    lines = [line for text in (row.question, row.answer) for line in textwrap.wrap(text[:300], 50)]
    text = "<br>".join(html.escape(line, quote=False) for line in lines)
    return f"<b>{side}</b><br>{text}"
