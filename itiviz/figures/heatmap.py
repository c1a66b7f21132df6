"""The layer × head heatmap, alone and for two studies."""

from collections.abc import Iterable

import numpy as np
import plotly.graph_objects as go

from itiviz.core.arrays import Floats, Integers
from itiviz.figures import colours
from itiviz.probing.analysis.relation import Relation
from itiviz.probing.study.study import Study
from itiviz.steering.effects.maps import Measure, head_map

_DOT = {"color": "white", "size": 5, "line": {"color": "black", "width": 1}}
_TITLES = {
    "accuracy": "Validation accuracy",
    "effect": "Effect, in nats",
    "removal": "Removal, in nats",
    "offsets": "Offsets, in σ",
}


def heatmap(
    study: Study,
    *,
    marked: Iterable[str | tuple[int, int]] = (),
    selected: str | tuple[int, int] | None = None,
    sort: bool = False,
    show: Measure = "accuracy",
) -> go.Figure:
    """Each head's `show`, with a dot on `marked` heads. `sort` puts each layer's highest first.

    That is its validation "accuracy", its "effect" or "removal", which are measured on first use,
    or the size of its learned "offsets".
    """
    values = head_map(study, show)
    figure, (layers, heads) = cells(study, show, values, marked, sort), np.indices(values.shape)
    column = np.argsort(order(study, show, values, sort), axis=1)
    # A heatmap cannot be selected from, so each cell has an invisible marker.
    figure.add_scatter(
        x=column.ravel(),
        y=layers.ravel(),
        name="heads",
        mode="markers",
        marker={"color": "rgba(0,0,0,0)", "size": 10},
        customdata=np.stack([heads, study.accuracy, study.test_accuracy, values], -1).reshape(
            -1, 4
        ),
        hovertemplate="<b>L%{y}H%{customdata[0]}</b><br>validation %{customdata[1]:.1%}"
        "<br>test %{customdata[2]:.1%}"
        + f"<br>{show} %{{customdata[3]:.3f}}" * (show != "accuracy")
        + "<extra></extra>",
    )
    if selected is not None:
        head = study.checked(selected)
        x, y = int(column[head]), head.layer
        outline = {"color": colours.SELECTED, "width": 3}
        figure.add_shape(type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line=outline)
    return figure


def cells(
    study: Study, show: Measure, values: Floats, marked: Iterable[str | tuple[int, int]], sort: bool
) -> go.Figure:
    """`heatmap` without hovers. The few largest effects would wash out the rest, so are capped."""
    shown, top = order(study, show, values, sort), float(np.nanmax(values))
    reach = max(float(np.nanquantile(np.abs(values), 0.99)), 1e-9)
    signed = (-reach, reach, colours.EFFECT_SCALE, ".2~r")
    low, high, scale, ticks = {
        "accuracy": (min(study.baselines.majority, top - 0.05), top, colours.ACCURACY_SCALE, ".0%"),
        "offsets": (0, top, colours.ACCURACY_SCALE, ".2~r"),
    }.get(show, signed)
    title = {"text": _TITLES[show], "side": "right"}
    heat = go.Heatmap(
        z=np.take_along_axis(np.where(study.blank, np.nan, values), shown, axis=1),
        zmin=low,
        zmax=high,
        colorscale=scale,
        colorbar={"tickformat": ticks, "thickness": 12, "outlinewidth": 0, "title": title},
        hoverinfo="skip",
        xgap=1,
        ygap=1,
    )
    dotted, column = [*map(study.checked, marked)], np.argsort(shown, axis=1)
    dots = go.Scatter(
        x=np.array([column[head] for head in dotted]),
        y=np.array([head.layer for head in dotted]),
        name="marked",
        mode="markers",
        marker={**_DOT, "size": min(5, 200 / max(values.shape))},
        unselected={"marker": {"opacity": 1}},
        hoverinfo="skip",
    )
    across = "Rank within the layer" if sort else "Head"
    return _laid_out(go.Figure([heat, dots]), values.shape, across)


def order(study: Study, show: Measure, values: Floats, sort: bool) -> Integers:
    """(layer, column): the head that each cell shows."""
    if sort and show == "accuracy":
        ranked = np.array(study.top_heads(values.size))
        by_layer = ranked[np.argsort(ranked[:, 0], kind="stable")]
        return by_layer[:, 1].reshape(values.shape)
    return np.argsort(-values if sort else np.zeros_like(values), axis=1, kind="stable")


def compared(relation: Relation) -> tuple[go.Figure, go.Figure, go.Figure]:
    """Both studies on one colour scale with dots on their top K, and their difference."""
    studies, difference = (relation.first, relation.second), relation.difference
    low = min(study.baselines.majority for study in studies)
    high = max(low + 0.05, *(float(study.accuracy.max()) for study in studies))
    first, second = (
        heatmap(study, marked=top).update_traces(zmin=low, zmax=high, selector={"type": "heatmap"})
        for study, top in zip(studies, relation.tops, strict=False)
    )
    reach = max(float(np.abs(difference).max()), 0.01)
    heat = go.Heatmap(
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
    third = _laid_out(go.Figure([heat, dots]), difference.shape, "Head")
    for figure in (first, second, third):
        figure.update_xaxes(dtick=1 + difference.shape[1] // 8).update_layout(height=420)
    return first, second, third


def _laid_out(figure: go.Figure, shape: tuple[int, ...], across: str) -> go.Figure:
    def axis(title: str, size: int) -> dict[str, object]:
        bare = {"showgrid": False, "zeroline": False, "fixedrange": True}
        return {"title": title, "range": [-0.5, size - 0.5], "dtick": 1 + size // 12, **bare}

    return figure.update_layout(
        xaxis=axis(across, shape[1]),
        yaxis=axis("Layer", shape[0]),
        hovermode="closest",
        hoverdistance=-1,
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 8, "b": 0},
        height=500,
    )
