"""The layer × head accuracy heatmap, alone and for two studies."""

from collections.abc import Iterable

import numpy as np
import plotly.graph_objects as go

from itiviz.core.arrays import Integers
from itiviz.figures import colours
from itiviz.probing.analysis.relation import Relation
from itiviz.probing.study.study import Head, Study

_DOT = {"color": "white", "size": 5, "line": {"color": "black", "width": 1}}
_FRAME = {"l": 50, "r": 58, "t": 8, "b": 48}


def heatmap(
    study: Study,
    *,
    marked: Iterable[str | tuple[int, int]] = (),
    selected: str | tuple[int, int] | None = None,
    sort: bool = False,
) -> go.Figure:
    """Validation accuracy, with a dot on `marked` heads. `sort` puts each layer's best first.

    A heatmap reports no clicks, so each cell has an invisible marker, in the heads' flat order.
    """
    accuracy = study.accuracy
    layers, heads = np.indices(accuracy.shape)
    order = _order(study, sort)
    column = np.argsort(order, axis=1)
    floor = min(study.baselines.majority, float(accuracy.max()) - 0.05)
    cells = go.Heatmap(
        z=np.take_along_axis(accuracy, order, axis=1),
        zmin=floor,
        zmax=float(accuracy.max()),
        colorscale=colours.ACCURACY_SCALE,
        colorbar={"tickformat": ".0%", "thickness": 12, "outlinewidth": 0},
        hoverinfo="skip",
        xgap=1,
        ygap=1,
    )
    targets = go.Scatter(
        x=column.ravel(),
        y=layers.ravel(),
        name="heads",
        mode="markers",
        marker={"color": "rgba(0,0,0,0)", "size": 10},
        customdata=np.stack([heads, accuracy, study.test_accuracy], axis=-1).reshape(-1, 3),
        hovertemplate="<b>L%{y}H%{customdata[0]}</b><br>validation %{customdata[1]:.1%}"
        "<br>test %{customdata[2]:.1%}<extra></extra>",
    )
    dotted = [*map(study.checked, marked)]
    dots = go.Scatter(
        x=np.array([column[head] for head in dotted]),
        y=np.array([head.layer for head in dotted]),
        name="marked",
        mode="markers",
        marker=_DOT,
        unselected={"marker": {"opacity": 1}},
        hoverinfo="skip",
    )
    figure = go.Figure([cells, dots, targets])
    if selected is not None:
        head = study.checked(selected)
        x, y = int(column[head]), head.layer
        outline = {"color": colours.SELECTED, "width": 3}
        figure.add_shape(type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line=outline)

    return _laid_out(figure, accuracy.shape, "Rank within the layer" if sort else "Head")


def _order(study: Study, sort: bool) -> Integers:
    """(layer, column): the head that each cell shows."""
    keys = -study.accuracy if sort else np.zeros_like(study.accuracy)
    return np.argsort(keys, axis=1, kind="stable")


def framed(figure: go.Figure) -> go.Figure:
    """With fixed margins, so that `outline_css` knows where each cell lies."""
    figure.update_xaxes(automargin=False).update_yaxes(automargin=False)
    return figure.update_layout(margin={**_FRAME, "autoexpand": False})


def outline_css(study: Study, head: Head, *, sort: bool) -> str:
    """For a box over a `framed` heatmap. It marks a head without the cost of a redraw."""
    layers, heads = study.accuracy.shape
    column = _order(study, sort)[head.layer].tolist().index(head.head)
    width = f"(100% - {_FRAME['l'] + _FRAME['r']}px) / {heads}"
    height = f"(100% - {_FRAME['t'] + _FRAME['b']}px) / {layers}"
    return (
        f"content: ''; position: absolute; pointer-events: none; "
        f"outline: 3px solid {colours.SELECTED}; outline-offset: -1px; "
        f"width: calc({width}); left: calc({_FRAME['l']}px + {column} * {width}); "
        f"height: calc({height}); bottom: calc({_FRAME['b']}px + {head.layer} * {height})"
    )


def compared(relation: Relation) -> tuple[go.Figure, go.Figure, go.Figure]:
    """Both studies on one colour scale with dots on their top K, and their difference."""
    studies, difference = (relation.first, relation.second), relation.difference
    low = min(study.baselines.majority for study in studies)
    high = max(low + 0.05, *(float(study.accuracy.max()) for study in studies))
    first, second = (
        heatmap(study, marked=study.top_heads(relation.k)).update_traces(
            zmin=low, zmax=high, selector={"type": "heatmap"}
        )
        for study in studies
    )
    reach = max(float(np.abs(difference).max()), 0.01)
    cells = go.Heatmap(
        z=difference,
        zmin=-reach,
        zmax=reach,
        colorscale=colours.DIFFERENCE_SCALE,
        colorbar={"tickformat": "+.0%", "thickness": 12, "outlinewidth": 0},
        customdata=relation.angles,
        hovertemplate="<b>L%{y}H%{x}</b><br>difference %{z:.1%}"
        "<br>angle %{customdata:.0f}°<extra></extra>",
        xgap=1,
        ygap=1,
    )
    shared = relation.overlap.shared
    dots = go.Scatter(
        x=[head.head for head in shared],
        y=[head.layer for head in shared],
        mode="markers",
        marker=_DOT,
        hoverinfo="skip",
    )
    third = _laid_out(go.Figure([cells, dots]), difference.shape, "Head")
    for figure in (first, second, third):
        figure.update_xaxes(dtick=1 + difference.shape[1] // 8).update_layout(height=420)
    return first, second, third


def _laid_out(figure: go.Figure, shape: tuple[int, ...], across: str) -> go.Figure:
    def axis(title: str, size: int) -> dict[str, object]:
        bare = {"showgrid": False, "zeroline": False, "fixedrange": True}
        return {"title": title, "range": [-0.5, size - 0.5], "dtick": 1 + size // 20, **bare}

    return figure.update_layout(
        xaxis=axis(across, shape[1]),
        yaxis=axis("Layer", shape[0]),
        hovermode="closest",
        hoverdistance=-1,
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 8, "b": 0},
        height=500,
    )
