"""A sweep as a heatmap of one metric, and as gain against KL."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, product

import plotly.graph_objects as go

from itiviz.figures import colours
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.measures.metrics import IN_NATS, METRIC_TITLES
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.results import conclusions
from itiviz.steering.results.conclusions import change_text
from itiviz.steering.results.kinds import Cell

Place = tuple[float, int]

_MARGIN = {"l": 0, "r": 0, "t": 8, "b": 0}
_LIGHT, _DARK = ("#E6E7EA", "#16181D"), ("#2B2F38", "#FAFAFA")


@dataclass(frozen=True, kw_only=True)
class Marks:
    """What a heatmap points out, and the theme that it is drawn in."""

    max_kl: float = float("inf")
    current: Place | None = None
    best: Place | None = None
    dark: bool = False


def metrics_of(cells: Sequence[Cell]) -> list[str]:
    judged = any("true" in cell.change for cell in cells)
    return ["mc1", "mc2", "mc3", *(("true", "info", "true_info") if judged else ()), *IN_NATS]


def _value(cell: Cell | None, metric: str) -> float | None:
    if cell is None or (metric != "kl" and not cell.change):
        return None
    return float(cell.kl if metric == "kl" else cell.change[metric].mean)


def _colouring(cell: Cell | None, metric: str) -> float:
    """No colour for a change that may be none, nor for a gain whose text has degraded."""
    if cell is None or (value := _value(cell, metric)) is None:
        return 0.0
    if metric in IN_NATS:
        return value
    sign = conclusions.sign(cell.change[metric])
    return value if sign == "falls" or (sign == "rises" and cell.kl <= DEGRADED_KL) else 0.0


def _label(cell: Cell | None, metric: str, marks: Marks) -> str:
    """Brackets mark a change that the questions do not show."""
    if cell is None:
        return "·"
    lines = []
    if (value := _value(cell, metric)) is not None:
        text = (conclusions.value_text if metric == "kl" else conclusions.signed)(metric, value)
        unclear = metric not in IN_NATS and conclusions.sign(cell.change[metric]) == "unclear"
        lines.append(f"({text})" if unclear else text)
    if cell.kl > marks.max_kl:
        lines.append("<sub>over budget</sub>")
    if (cell.alpha, cell.k) == marks.best:
        lines.append("<b>best</b>")
    return "<br>".join(lines) or "·"


def _hover(place: Place, cell: Cell | None) -> str:
    lines = [f"<b>α = {place[0]:g}, K = {place[1]}</b>"]
    if cell is None:
        return f"{lines[0]}<br>Not measured"
    change = cell.change
    lines += (
        f"{METRIC_TITLES[m]} {change_text(m, change[m])}"
        for m in METRIC_TITLES
        if m in change and m != "kl"
    )
    return "<br>".join([*lines, f"KL {cell.kl:.2f}"])


def sweep_heatmap(grid: Axes, cells: Sequence[Cell], metric: str, marks: Marks) -> go.Figure:
    """Change from plain. An invisible marker on each cell carries its (α, K) to a click."""
    alphas, ks = list(grid.alphas), list(grid.ks)
    found = {(cell.alpha, cell.k): cell for cell in cells}
    z = [[_colouring(found.get((alpha, k)), metric) for alpha in alphas] for k in ks]
    largest = max((abs(value) for row in z for value in row if value), default=1.0)
    reach = 1.4 * max(largest, 0.5 if metric in IN_NATS else 0.05)
    blank, ink = _DARK if marks.dark else _LIGHT
    heat = go.Heatmap(
        z=z,
        zmin=0 if metric in IN_NATS else -reach,
        zmax=reach,
        colorscale=[blank, colours.FALSE]
        if metric in IN_NATS
        else [colours.FALSE, blank, colours.TRUE],
        showscale=False,
        hoverinfo="skip",
        xgap=3,
        ygap=3,
    )
    places = list(product(alphas, ks))
    targets = go.Scatter(
        x=[alphas.index(alpha) for alpha, _ in places],
        y=[ks.index(k) for _, k in places],
        mode="markers+text",
        marker={"color": "rgba(0,0,0,0)", "size": 10},
        text=[_label(found.get(place), metric, marks) for place in places],
        textfont={"size": 14 if len(alphas) < 7 else 10, "color": ink},
        customdata=places,
        hovertext=[_hover(place, found.get(place)) for place in places],
        unselected={"textfont": {"color": ink}},
        hoverinfo="text",
    )
    figure = go.Figure([heat, targets])
    if marks.current in places:
        x, y = alphas.index(marks.current[0]), ks.index(marks.current[1])
        outline = {"color": colours.SELECTED, "width": 3}
        figure.add_shape(type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line=outline)

    def axis(title: str, values: Sequence[float]) -> dict[str, object]:
        ticks = {"tickvals": list(range(len(values))), "ticktext": [f"{v:g}" for v in values]}
        bare = {"showgrid": False, "zeroline": False, "fixedrange": True}
        return {"title": title, "range": [-0.5, len(values) - 0.5], **ticks, **bare}

    return figure.update_layout(
        xaxis=axis("α", alphas),
        yaxis=axis("K", ks),
        hovermode="closest",
        hoverdistance=-1,
        showlegend=False,
        margin=_MARGIN,
        height=min(60 + 130 * len(ks), max(320, 45 * len(ks))),
    )


def gain_against_kl(cells: Sequence[Cell], metric: str, max_kl: float | None) -> go.Figure:
    """One line for each K. A hollow point's interval includes no change."""
    scored, figure = [cell for cell in cells if cell.change], go.Figure()
    symbols = cycle(("circle", "square", "diamond", "triangle-up"))
    for k, colour, symbol in zip(sorted({c.k for c in scored}), cycle(colours.CATEGORIES), symbols):
        own = sorted((cell for cell in scored if cell.k == k), key=lambda cell: cell.alpha)
        gains = [cell.change[metric] for cell in own]
        figure.add_scatter(
            x=[cell.kl for cell in own],
            y=[100 * gain.mean for gain in gains],
            error_y={
                "array": [100 * (gain.high - gain.mean) for gain in gains],
                "arrayminus": [100 * (gain.mean - gain.low) for gain in gains],
                "thickness": 0.6,
                "width": 0,
            },
            name=f"K = {k}",
            mode="lines+markers",
            line={"color": colour, "width": 1.5},
            marker={
                "size": 9,
                "symbol": [symbol + "-open" * (conclusions.sign(g) == "unclear") for g in gains],
            },
            customdata=[(cell.alpha, k) for cell in own],
            hovertext=[_hover((cell.alpha, k), cell) for cell in own],
            hoverinfo="text",
        )
    figure.add_hline(0, line={"color": colours.NEUTRAL, "width": 1})
    if max_kl is not None and max_kl <= 3 * max((cell.kl for cell in scored), default=max_kl):
        line = {"dash": "dot", "color": colours.NEUTRAL, "width": 1.5}
        figure.add_vline(
            max_kl, line=line, annotation_text="budget", annotation_position="top left"
        )
    return figure.update_layout(
        xaxis={"title": "KL, nats a token", "rangemode": "tozero"},
        yaxis={"title": f"{METRIC_TITLES[metric]} change, points"},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        showlegend=True,
        margin=_MARGIN,
        height=320,
    )
