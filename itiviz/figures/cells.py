"""Draws a layer × head heatmap as plain HTML, which a browser shows without waiting for Plotly.

It is for a study that is still being built, whose picture is replaced every few seconds.
"""

import numpy as np
from plotly.colors import sample_colorscale

from itiviz.core.arrays import Floats
from itiviz.figures import colours

_EMPTY_SHAPE = (32, 15)  # Of the default model. It only suggests what is to come.
# The colours span at least this much accuracy, so that early noise looks dim and not like findings.
_SMALLEST_RANGE = 0.2
_GRID_HEIGHT = 460
_LABEL = "font-size:.875rem;opacity:.7;text-align:center"


def accuracy_cells(accuracy: Floats, guessing: float) -> str:
    """Draw each head's accuracy, given as (layer, head). `guessing` gets the darkest colour."""
    highest = min(1.0, max(float(accuracy.max()), guessing + _SMALLEST_RANGE))
    shares = np.clip((accuracy - guessing) / (highest - guessing), 0, 1)
    cells = []
    for layer in reversed(range(len(accuracy))):  # Layer 0 is at the bottom.
        layer_colours = sample_colorscale(colours.ACCURACY_SCALE, shares[layer].tolist())
        for head, colour in enumerate(layer_colours):
            title = f"Layer {layer}, head {head}: about {accuracy[layer, head]:.0%}"
            cells.append(f'<i title="{title}" style="background:{colour}"></i>')
    description = "A provisional heatmap of how accurate each head is"
    return _grid(cells, accuracy.shape[1], description, _colour_bar(guessing, highest))


def empty_cells() -> str:
    """Draw the grey grid that stands in until there is something to show."""
    layer_count, head_count = _EMPTY_SHAPE
    cells = [f'<i style="background:{colours.NEUTRAL}22"></i>'] * (layer_count * head_count)
    return _grid(cells, head_count, "An empty heatmap", colour_bar="")


def _grid(cells: list[str], columns: int, description: str, colour_bar: str) -> str:
    return (
        '<div style="display:grid;grid-template-columns:1.4rem 1fr 2.2rem;gap:.3rem .5rem">'
        f'<div style="{_LABEL};writing-mode:vertical-rl;rotate:180deg">Layer, first to last</div>'
        f'<div class="cells" role="img" aria-label="{description}" style="display:grid;gap:1px;'
        f'grid-template-columns:repeat({columns},1fr);height:{_GRID_HEIGHT}px">'
        f"{''.join(cells)}</div>"
        f'<div style="display:flex;flex-direction:column;align-items:center">{colour_bar}</div>'
        f'<div style="{_LABEL};grid-column:2">Head</div></div>'
    )


def _colour_bar(lowest: float, highest: float) -> str:
    stops = ",".join(sample_colorscale(colours.ACCURACY_SCALE, 6))
    return (
        f'<div style="{_LABEL}">{highest:.0%}</div>'
        f'<div style="flex:1;width:12px;background:linear-gradient(to top,{stops})"></div>'
        f'<div style="{_LABEL}">{lowest:.0%}</div>'
    )
