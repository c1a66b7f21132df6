"""A projection as a scatter plot with density contours and marginals."""

import html
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np
import plotly.graph_objects as go

from itiviz.core.arrays import Booleans, Floats
from itiviz.data.dataset import Row
from itiviz.figures import colours
from itiviz.probing.analysis.projections import MAX_POINTS, Projection

ColourBy = Literal["label", "category"]

_GRID = 48
_MAIN = 0.86
# Plotly draws every point again to fit its margins, which only a legend that may wrap needs.
_FRAME = {"l": 64, "r": 0, "t": 30, "b": 48, "autoexpand": False}


class TokenPath(NamedTuple):
    """`points` is (token, 2), and `pieces` the tokens' texts."""

    name: str
    colour: str
    points: Floats
    pieces: Sequence[str]


def scatter(
    projection: Projection, *, colour_by: ColourBy = "label", shift: Floats | None = None
) -> go.Figure:
    """True rows are circles and false rows crosses. A `shift` is drawn from the false mean.

    explorer/plane.js refills this figure, and finds each point's row in `customdata`.
    """
    points, labels, terms = projection.points, projection.examples.truth, projection.examples.terms
    sides = np.where(labels, terms.true, terms.false)
    hovers = np.array(list(map(_hover, projection.rows, sides)), dtype=object)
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
            marker={"color": colour, "size": 5, "opacity": 0.6, "symbol": _symbol(labels[members])},
            customdata=np.flatnonzero(members).tolist(),
            hovertext=hovers[members],
            hoverinfo="text",
        )
    if (x := projection.boundary) is not None:
        line = {"color": colours.NEUTRAL, "dash": "dash", "width": 1}
        upright = {"y0": 0, "y1": _MAIN, "yref": "paper", "visible": bool(low[0] < x < high[0])}
        figure.add_shape(type="line", x0=x, x1=x, line=line, **upright)
    move = None if shift is None else projection.displacement(shift)
    if move is not None and move.any():
        start = points[~labels].mean(axis=0)
        _draw_arrow(figure, start, start + move)
    main = {"domain": [0, _MAIN], "zeroline": False, "automargin": colour_by != "label"}
    side = {"domain": [_MAIN + 0.01, 1], "visible": False}
    return figure.update_layout(
        xaxis={"title": projection.axes[0], **main},
        yaxis={"title": projection.axes[1], **main},
        xaxis2=side,
        yaxis2=side,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        hoverlabel={"align": "left"},
        margin=_FRAME if colour_by == "label" else {"l": 0, "r": 0, "t": 8, "b": 0},
        height=500,
    )


def with_paths(figure: go.Figure, paths: Sequence[TokenPath]) -> go.Figure:
    """Draws each answer's tokens over a faded `scatter`. The last token is a diamond."""
    figure.update_traces(marker_opacity=0.15, hoverinfo="skip", selector={"mode": "markers"})
    for path in paths:
        inner = len(path.points) - 1
        figure.add_scatter(
            x=path.points[:, 0],
            y=path.points[:, 1],
            name=path.name,
            mode="lines+markers",
            line={"color": path.colour, "width": 1},
            marker={
                "size": [6] * inner + [13],
                "symbol": ["circle"] * inner + ["diamond"],
                "opacity": 1,
                "line": {"width": 0},
            },
            hovertext=[
                f"{html.escape(''.join(path.pieces[:i])[-40:], quote=False)}"
                f"<b>{html.escape(piece, quote=False)}</b>"
                for i, piece in enumerate(path.pieces)
            ],
            hoverinfo="text",
        )
    return figure.update_layout(height=420, margin_autoexpand=True)


def _groups(
    projection: Projection, labels: Booleans, colour_by: ColourBy
) -> list[tuple[str, str, Booleans]]:
    """Name, colour and members. Categories beyond the palette are pooled."""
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
    """One for all where that will do, as Plotly validates an array item by item."""
    symbols = np.where(labels, "circle", "x")
    return str(symbols[0]) if len(set(symbols)) == 1 else symbols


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
