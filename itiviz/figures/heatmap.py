"""Draws a value for each attention head as a heatmap, with layers up the side and heads across.

The values come from a study, which fits a true/false classifier (a probe) to each head of one
model, on one data set. `heatmap` draws one study, and `compared` two of them with their difference.
Arrays here are (layer, head). Steering a head means adding a vector to its output.
"""

from collections.abc import Iterable

import numpy as np
import plotly.graph_objects as go

from itiviz.core.arrays import Floats, Integers
from itiviz.core.errors import ItivizError
from itiviz.figures import colours, parts
from itiviz.probing.analysis.relation import Relation
from itiviz.probing.analysis.summaries import rounded_percent
from itiviz.probing.study.study import Study
from itiviz.steering.effects.maps import Measure, head_map

_DOT = {"color": "white", "size": 5, "line": {"color": "black", "width": 1}}
_TITLES = {
    "accuracy": "Accuracy",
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
    """Draw a study's attention heads as a layer × head heatmap.

    Args:
        study: From `build` or `open_study`.
        marked: Heads to put a dot on, as names such as "L15H8" or as (layer, head) pairs.
        selected: A head to outline.
        sort: Whether to put each layer's highest values first.
        show: "accuracy" is that of each head's probe on validation rows. "effect" and "removal"
            are how much steering the head, or zeroing its output, makes the model favour true
            answers, in nats. They are measured on first use. "offsets" is the size of the steering
            vectors that were learned for the head, in standard deviations (σ) of its activations.

    Returns:
        A Plotly figure.

    Example:
        >>> itiviz.heatmap(study, marked=study.top_heads(16), sort=True).show()
    """
    if not isinstance(study, Study):
        raise ItivizError(f"A heatmap needs a study, not {type(study).__name__}.")
    values = head_map(study, show)
    figure = bare_heatmap(study, show, values, marked, sort)
    # `argsort` inverts the order: from each column's head to each head's column.
    column_of_head = np.argsort(head_order(study, show, values, sort), axis=1)
    layers, heads = np.indices(values.shape)
    accuracies = rounded_percent(np.stack([study.accuracy, study.test_accuracy])) / 100
    hover_values = np.stack([heads, *accuracies, values], axis=-1)
    hover = (
        "<b>L%{y}H%{customdata[0]}</b><br>validation %{customdata[1]:.1%}"
        "<br>test %{customdata[2]:.1%}"
    )
    if show != "accuracy":
        hover += f"<br>{show} %{{customdata[3]:.3f}}"
    figure.add_scatter(
        x=column_of_head.ravel(),
        y=layers.ravel(),
        name="heads",
        mode="markers",
        marker=parts.INVISIBLE_MARKER,
        customdata=hover_values.reshape(-1, 4),
        hovertemplate=f"{hover}<extra></extra>",
    )
    if selected is not None:
        head = study.checked(selected)  # As a (layer, head) tuple that the model is known to have.
        parts.outline_cell(figure, int(column_of_head[head]), head.layer)
    return figure


def bare_heatmap(
    study: Study, show: Measure, values: Floats, marked: Iterable[str | tuple[int, int]], sort: bool
) -> go.Figure:
    """The cells and dots of `heatmap`, without its hover texts and its outline."""
    order = head_order(study, show, values, sort)
    # Some models have layers without attention, whose cells are left empty.
    visible_values = np.where(study.blank, np.nan, values)
    colour_bar = {
        **parts.THIN_COLOUR_BAR,
        "tickformat": ".0%" if show == "accuracy" else ".2~r",  # Two significant digits.
        "title": {"text": _TITLES[show], "side": "right"},
    }
    cells = go.Heatmap(
        z=np.take_along_axis(visible_values, order, axis=1),
        colorbar=colour_bar,
        hoverinfo="skip",
        xgap=1,
        ygap=1,
        **_colour_scale(study, show, values),
    )
    marked_heads = [study.checked(head) for head in marked]
    column_of_head = np.argsort(order, axis=1)
    dots = go.Scatter(
        x=np.array([column_of_head[head] for head in marked_heads]),
        y=np.array([head.layer for head in marked_heads]),
        name="marked",
        mode="markers",
        marker={**_DOT, "size": min(5, 200 / max(values.shape))},  # Smaller in a large model.
        unselected={"marker": {"opacity": 1}},
        hoverinfo="skip",
    )
    x_title = "Rank within the layer" if sort else "Head"
    figure = _with_layout(go.Figure([cells, dots]), values.shape, x_title)
    if sort:  # Heads are numbered from 0, but ranks from 1.
        columns = list(range(0, values.shape[1], figure.layout.xaxis.dtick))
        ranks = [str(column + 1) for column in columns]
        figure.update_xaxes(tickmode="array", tickvals=columns, ticktext=ranks)
    return figure


def _colour_scale(study: Study, show: Measure, values: Floats) -> dict[str, object]:
    highest = float(np.nanmax(values))
    if show == "accuracy":
        # The scale starts at the accuracy of guessing the commonest label, but spans at least 5%.
        lowest = min(study.baselines.majority, highest - 0.05)
        return {"zmin": lowest, "zmax": highest, "colorscale": colours.ACCURACY_SCALE}
    if show == "offsets":
        return {"zmin": 0, "zmax": highest, "colorscale": colours.ACCURACY_SCALE}
    # The few largest effects would wash out the rest, so the scale stops short of them.
    limit = max(float(np.nanquantile(np.abs(values), 0.99)), 1e-9)
    return {"zmin": -limit, "zmax": limit, "colorscale": colours.EFFECT_SCALE}


def head_order(study: Study, show: Measure, values: Floats, sort: bool) -> Integers:
    """The number of the head that each cell shows, as a (layer, column) array."""
    if not sort:
        return np.asarray(np.indices(values.shape)[1])
    if show != "accuracy":
        return np.argsort(-values, axis=1, kind="stable")
    # The study's own ranking, as (layer, head) pairs, so that ties fall as they do everywhere else.
    ranked = np.array(study.top_heads(values.size))
    by_layer = ranked[np.argsort(ranked[:, 0], kind="stable")]
    return by_layer[:, 1].reshape(values.shape)


def compared(relation: Relation) -> tuple[go.Figure, go.Figure, go.Figure]:
    """Heatmaps of two studies' accuracy on one colour scale, and a third of their difference.

    `relation` is the comparison of the two. The first two figures have dots on each study's most
    accurate heads, and the third on those heads that both have.
    """
    studies = (relation.first, relation.second)
    low = min(study.baselines.majority for study in studies)
    best = max(float(study.accuracy.max()) for study in studies)
    high = max(low + 0.05, best)
    first = heatmap(relation.first, marked=relation.tops[0])
    second = heatmap(relation.second, marked=relation.tops[1])
    for figure in (first, second):
        figure.update_traces(zmin=low, zmax=high, selector={"type": "heatmap"})
    difference = _difference_heatmap(relation)
    head_count = relation.difference.shape[1]
    for figure in (first, second, difference):
        figure.update_xaxes(dtick=1 + head_count // 8).update_layout(height=340)
    return first, second, difference


def _difference_heatmap(relation: Relation) -> go.Figure:
    """The first study's accuracy minus the second's.

    Each study finds a direction from false to true in a head's activations. Hovering shows the
    angle between the two studies' directions.
    """
    limit = max(float(np.abs(relation.difference).max()), 0.01)
    cells = go.Heatmap(
        z=relation.difference,
        zmin=-limit,
        zmax=limit,
        colorscale=colours.DIFFERENCE_SCALE,
        colorbar={**parts.THIN_COLOUR_BAR, "tickformat": "+.0%"},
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
    return _with_layout(go.Figure([cells, dots]), relation.difference.shape, "Head")


def _with_layout(figure: go.Figure, shape: tuple[int, ...], x_title: str) -> go.Figure:
    layer_count, head_count = shape
    return figure.update_layout(
        xaxis={**parts.cell_axis(x_title, head_count), "dtick": 1 + head_count // 12},
        yaxis={**parts.cell_axis("Layer", layer_count), "dtick": 1 + layer_count // 12},
        hovermode="closest",
        hoverdistance=-1,  # The nearest marker responds, however far away the pointer is.
        showlegend=False,
        margin=parts.TIGHT_MARGIN,
        height=500,
    )
