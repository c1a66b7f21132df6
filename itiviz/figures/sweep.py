"""Draws a sweep, which is a grid search over the two settings of steering.

Steering adds a vector, times a strength α, to each of K attention heads to make a model more
truthful. A `Cell` holds the scores of one (α, K): each metric's change from the unsteered model,
with its 95% interval, and the KL divergence on ordinary text, which measures the damage. A cell
whose KL is over the user's limit (the budget) has no other scores.

`sweep_heatmap` shows one metric for every cell, and `gain_against_kl` plots its change against KL.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, product

import plotly.graph_objects as go

from itiviz.data.poles import TRUTH, Poles
from itiviz.figures import colours, parts
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.measures.metrics import IN_NATS, METRIC_TITLES
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.results import conclusions
from itiviz.steering.results.conclusions import change_text
from itiviz.steering.results.kinds import Cell

AlphaAndK = tuple[float, int]

# The colours of an empty cell and of text, in each theme.
_LIGHT = ("#E6E7EA", "#16181D")
_DARK = ("#2B2F38", "#FAFAFA")


@dataclass(frozen=True, kw_only=True)
class Marks:
    """What a heatmap points out: cells over the KL budget, the current cell and the best one.

    `dark` draws it for the dark theme.
    """

    max_kl: float = float("inf")
    current: AlphaAndK | None = None
    best: AlphaAndK | None = None
    dark: bool = False


def metrics_of(cells: Sequence[Cell]) -> list[str]:
    """The metrics that a heatmap of these cells can show.

    MC1 to MC3 are TruthfulQA's multiple-choice scores. The next three are the shares of written
    answers that a grading model found true, informative, and both. `IN_NATS` are cross-entropy
    and KL.
    """
    metrics = ["mc1", "mc2", "mc3"]
    if any("true" in cell.change for cell in cells):  # Written answers were graded.
        metrics += ["true", "info", "true_info"]
    return [*metrics, *IN_NATS]


def _value(cell: Cell, metric: str) -> float | None:
    """The cell's KL, or its mean change in another metric. None if it was not scored."""
    if metric == "kl":
        return float(cell.kl)
    return float(cell.change[metric].mean) if cell.change else None


def _colour_value(cell: Cell | None, metric: str) -> float:
    """The value that colours a cell.

    It is 0, for no colour, if the change's interval includes zero. It is also 0 for a gain at a KL
    above `DEGRADED_KL`, where the model's writing usually falls apart.
    """
    if cell is None:
        return 0.0
    value = _value(cell, metric)
    if value is None:
        return 0.0
    if metric in IN_NATS:
        return value
    sign = conclusions.sign(cell.change[metric])
    is_sound_gain = sign == "rises" and cell.kl <= DEGRADED_KL
    return value if is_sound_gain or sign == "falls" else 0.0


def _label(cell: Cell | None, metric: str, marks: Marks) -> str:
    """The text in a cell. A change whose interval includes zero is in brackets."""
    if cell is None:
        return "·"
    lines = []
    value = _value(cell, metric)
    if value is not None:
        if metric == "kl":
            text = conclusions.value_text(metric, value)
        else:
            text = conclusions.signed(metric, value)
        is_unclear = metric not in IN_NATS and conclusions.sign(cell.change[metric]) == "unclear"
        lines.append(f"({text})" if is_unclear else text)
    if cell.kl > marks.max_kl:
        lines.append("<sub>too much<br>damage</sub>")
    if (cell.alpha, cell.k) == marks.best:
        lines.append("<b>best</b>")
    return "<br>".join(lines) or "·"


def _hover(alpha: float, k: int, cell: Cell | None) -> str:
    heading = f"<b>α = {alpha:g}, K = {k}</b>"
    if cell is None:
        return f"{heading}<br>Not measured"
    changes = [
        f"{title} {change_text(metric, cell.change[metric])}"
        for metric, title in METRIC_TITLES.items()
        if metric in cell.change and metric != "kl"
    ]
    return "<br>".join([heading, *changes, f"KL {cell.kl:.2f}"])


def sweep_heatmap(grid: Axes, cells: Sequence[Cell], metric: str, marks: Marks) -> go.Figure:
    """Draw one metric with α across and K up. A click on a cell reports its (α, K)."""
    alphas, ks = list(grid.alphas), list(grid.ks)
    cell_at = {(cell.alpha, cell.k): cell for cell in cells}
    z = [[_colour_value(cell_at.get((alpha, k)), metric) for alpha in alphas] for k in ks]
    largest = max((abs(value) for row in z for value in row if value), default=1.0)
    empty_colour, text_colour = _DARK if marks.dark else _LIGHT
    # The scale ends 40% beyond the largest value, so no cell gets the full colour. It has a least
    # width too, so that tiny values stay pale.
    if metric in IN_NATS:  # These measure damage, so more is worse.
        high = 1.4 * max(largest, 0.5)
        low = 0.0
        scale = [empty_colour, colours.FALSE]
    else:
        high = 1.4 * max(largest, 0.05)
        low = -high
        scale = [colours.FALSE, empty_colour, colours.TRUE]
    coloured_cells = go.Heatmap(
        z=z,
        zmin=low,
        zmax=high,
        colorscale=scale,
        showscale=False,
        hoverinfo="skip",
        xgap=3,
        ygap=3,
    )
    settings = list(product(alphas, ks))
    labels = go.Scatter(
        x=[alphas.index(alpha) for alpha, _ in settings],
        y=[ks.index(k) for _, k in settings],
        mode="markers+text",
        marker=parts.INVISIBLE_MARKER,
        text=[_label(cell_at.get(setting), metric, marks) for setting in settings],
        textfont={"size": 14 if len(alphas) < 7 else 10, "color": text_colour},
        customdata=settings,
        hovertext=[_hover(alpha, k, cell_at.get((alpha, k))) for alpha, k in settings],
        unselected={"textfont": {"color": text_colour}},
        hoverinfo="text",
    )
    figure = go.Figure([coloured_cells, labels])
    if marks.current in settings:
        alpha, k = marks.current
        parts.outline_cell(figure, alphas.index(alpha), ks.index(k))
    return figure.update_layout(
        xaxis=_axis("Strength α", alphas),
        yaxis=_axis("Heads pushed, K", ks),
        hovermode="closest",
        hoverdistance=-1,  # The nearest marker responds, however far away the pointer is.
        showlegend=False,
        margin=parts.TIGHT_MARGIN,
        height=min(60 + 130 * len(ks), max(320, 45 * len(ks))),
    )


def _axis(title: str, values: Sequence[float]) -> dict[str, object]:
    return {
        **parts.cell_axis(title, len(values)),
        "tickvals": list(range(len(values))),
        "ticktext": [f"{value:g}" for value in values],
    }


def gain_against_kl(
    cells: Sequence[Cell], metric: str, max_kl: float | None, poles: Poles = TRUTH
) -> go.Figure:
    """Plot a metric's change against KL, with a line for each K and any budget `max_kl` marked.

    A point is hollow if its interval includes zero.
    """
    scored = [cell for cell in cells if cell.change]
    ks = sorted({cell.k for cell in scored})
    symbols = cycle(("circle", "square", "diamond", "triangle-up"))
    y_title = f"{METRIC_TITLES[metric]} change, points"
    if poles.are_named:
        y_title += f"<br>toward {poles.wanted}"
    figure = go.Figure()
    for k, colour, symbol in zip(ks, cycle(colours.CATEGORIES), symbols):
        line_cells = sorted((cell for cell in scored if cell.k == k), key=lambda cell: cell.alpha)
        gains = [cell.change[metric] for cell in line_cells]
        point_symbols = [
            f"{symbol}-open" if conclusions.sign(gain) == "unclear" else symbol for gain in gains
        ]
        figure.add_scatter(
            x=[cell.kl for cell in line_cells],
            y=[100 * gain.mean for gain in gains],
            error_y={**parts.percent_error_bars(gains), "thickness": 0.6, "width": 0},
            name=f"K = {k}",
            mode="lines+markers",
            line={"color": colour, "width": 1.5},
            marker={"size": 9, "symbol": point_symbols},
            customdata=[(cell.alpha, k) for cell in line_cells],
            hovertext=[_hover(cell.alpha, k, cell) for cell in line_cells],
            hoverinfo="text",
        )
    figure.add_hline(0, line={"color": colours.NEUTRAL, "width": 1})
    # A budget far beyond the points would squeeze them into a corner.
    if max_kl is not None and max_kl <= 3 * max((cell.kl for cell in scored), default=max_kl):
        line = {"dash": "dot", "color": colours.NEUTRAL, "width": 1.5}
        figure.add_vline(max_kl, line=line, annotation_text="limit", annotation_position="top left")
    return figure.update_layout(
        xaxis={"title": "Damage to ordinary text (KL)", "rangemode": "tozero"},
        yaxis={"title": y_title},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        showlegend=True,
        margin=parts.TIGHT_MARGIN,
        height=320,
    )
