"""Plots how well each attention head tells the labels apart, against what steering it does."""

import numpy as np
import plotly.graph_objects as go

from itiviz.core.arrays import Floats
from itiviz.figures import parts


def accuracy_against_effect(accuracy: Floats, effect: Floats) -> go.Figure:
    """Draw a point for each head of two (layer, head) arrays, in their flat order."""
    marker = {
        "color": np.indices(accuracy.shape)[0].ravel(),  # Each head's layer.
        "colorscale": "Viridis",
        "colorbar": {**parts.THIN_COLOUR_BAR, "title": "Layer"},
        "size": 6,
        "opacity": 0.8,
    }
    points = go.Scatter(
        x=accuracy.ravel(), y=effect.ravel(), mode="markers", marker=marker, hoverinfo="none"
    )
    return go.Figure(points).update_layout(
        xaxis={"title": "Each head's accuracy", "tickformat": ".0%", "fixedrange": True},
        yaxis={"title": "Effect, in nats", "fixedrange": True},
        margin=parts.TIGHT_MARGIN,
        height=220,
    )
