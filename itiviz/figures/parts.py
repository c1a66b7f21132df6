"""Small pieces of Plotly configuration that several figures share."""

from collections.abc import Sequence

import plotly.graph_objects as go

from itiviz.core.stats import Estimate
from itiviz.figures import colours

TIGHT_MARGIN = {"l": 0, "r": 0, "t": 8, "b": 0}
THIN_COLOUR_BAR = {"thickness": 12, "outlinewidth": 0}
# Plotly's heatmap cells cannot be selected, so one of these markers is laid over each.
INVISIBLE_MARKER = {"color": "rgba(0,0,0,0)", "size": 10}


def cell_axis(title: str, size: int) -> dict[str, object]:
    """An axis of a heatmap with `size` cells along it, which has no grid and cannot be zoomed."""
    return {
        "title": title,
        "range": [-0.5, size - 0.5],
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }


def outline_cell(figure: go.Figure, x: int, y: int) -> None:
    """Mark a heatmap's cell as the selected one."""
    line = {"color": colours.SELECTED, "width": 3}
    figure.add_shape(type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line=line)


def percent_error_bars(estimates: Sequence[Estimate]) -> dict[str, object]:
    """Plotly error bars for the confidence intervals of estimates that are plotted in percent."""
    return {
        "array": [100 * (estimate.high - estimate.mean) for estimate in estimates],
        "arrayminus": [100 * (estimate.mean - estimate.low) for estimate in estimates],
    }
