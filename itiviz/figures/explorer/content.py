"""What explorer.js draws from. Its figures are made here, and it only refills their numbers."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from itiviz.core.arrays import Floats
from itiviz.figures import TOOLBAR, colours, heatmap
from itiviz.figures.scatter import ColourBy, scatter
from itiviz.probing.analysis import projections
from itiviz.probing.analysis.projections import Projection
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.maps import Measure, cached_head_maps

POINTS_AT_ONCE = 600_000
_FOLDER = Path(__file__).parent
_SCRIPTS = ("plane.js", "sketch.js", "explorer.js")
SCRIPT = "\n".join((_FOLDER / name).read_text("utf-8") for name in _SCRIPTS)
STYLE = (_FOLDER / "explorer.css").read_text("utf-8")
_MEASURES: dict[Measure, tuple[str, str]] = {
    "accuracy": (
        "Accuracy",
        "How well each head's probe tells {true} from {false}, on validation.",
    ),
    "effect": ("Effect", "What steering a head does: blue favours true answers, orange false."),
    "removal": ("Removal", "What removing a head does: blue favours true answers, orange false."),
    "offsets": ("Offsets", "The size of each head's learned offsets, in σ. Blank is untrained."),
}


class Look(NamedTuple):
    """`shift` is what every head would get, and `star` a text's (layer, head, 2) on θ and θ′."""

    head: Head
    show: Measure = "accuracy"
    sort: bool = False
    marked: Sequence[Head] = ()
    colour_by: ColourBy = "label"
    shift: Floats | None = None
    star: Floats | None = None


def content(study: Study, projected: Projection | None, look: Look) -> dict[str, Any]:
    """Arrays over heads are flat, layer by layer. Only θ and θ′ can follow the pointer."""
    measures, terms = cached_head_maps(study), study.dataset.terms
    axes, shift = projections.probe_axes(study), look.shift
    figure = projected and scatter(projected, colour_by=look.colour_by, shift=shift)
    return {
        "study": study.id,
        "shape": study.accuracy.shape,
        "selected": int(np.ravel_multi_index(look.head, study.accuracy.shape)),
        "show": look.show if look.show in measures else "accuracy",
        "maps": {name: _map(study, name, values, look) for name, values in measures.items()},
        "test": _packed(study.test_accuracy),
        "against": _json(_accuracy_against_effect(measures)) if "effect" in measures else None,
        "projection": figure and _json(figure),
        "follows": bool(projected and projected.axes == projections.PROBE_AXES),
        "rows": [
            [f"{row.question} {row.answer}".strip()[:600], terms.true if truth else terms.false]
            for row, truth in zip(projected.rows, projected.examples.truth, strict=True)
        ]
        if projected
        else [],
        "falseSide": terms.false,
        "boundaries": _packed(projections.boundaries(study)),
        "moves": None if shift is None else _packed(axes @ shift[..., None]),
        "star": None if look.star is None else _packed(look.star),
        "toolbar": TOOLBAR,
        "highlight": colours.SELECTED,
    }


def layers(study: Study, wanted: Iterable[int], most: int | None = None) -> dict[int, str]:
    """Each one's (head, example, 2) points."""
    return {n: _packed(projections.layer_points(study, n, most)) for n in wanted}


def layers_around(study: Study, layer: int) -> range:
    """As many as are sent at once, which for a small model is all."""
    count, heads = study.accuracy.shape
    step = POINTS_AT_ONCE // (heads * len(projections.shown_rows(study)))
    return range(count) if step >= count else range(layer, layer + 1)


def _map(study: Study, name: Measure, values: Floats, look: Look) -> dict[str, Any]:
    title, about = _MEASURES[name]
    return {
        "title": title,
        "about": about.format(**study.dataset.terms._asdict()),
        "figure": _json(heatmap.cells(study, name, values, look.marked, look.sort)),
        "order": _packed(heatmap.order(study, name, values, look.sort)),
        "values": _packed(values),
    }


def _accuracy_against_effect(measures: Mapping[Measure, Floats]) -> go.Figure:
    """A point a head, in their flat order."""
    accuracy, effect = measures["accuracy"], measures["effect"]
    marker = {
        "color": np.indices(accuracy.shape)[0].ravel(),
        "colorscale": "Viridis",
        "colorbar": {"title": "Layer", "thickness": 12, "outlinewidth": 0},
        "size": 6,
        "opacity": 0.8,
    }
    points = go.Scatter(
        x=accuracy.ravel(), y=effect.ravel(), mode="markers", marker=marker, hoverinfo="none"
    )
    return go.Figure(points).update_layout(
        xaxis={"title": "Probe accuracy", "tickformat": ".0%", "fixedrange": True},
        yaxis={"title": "Effect, in nats", "fixedrange": True},
        margin={"l": 0, "r": 0, "t": 8, "b": 0},
        height=220,
    )


def _json(figure: go.Figure) -> Any:
    """Without a template, as the page's own colours are used."""
    return json.loads(figure.update_layout(template={}).to_json())


def _packed(values: ArrayLike) -> str:
    return base64.b64encode(np.asarray(values, dtype="<f4").tobytes()).decode()
