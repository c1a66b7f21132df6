"""Prepares the data that the head explorer draws in the browser.

A study fits a linear true/false classifier (a probe) to each attention head of one model, on one
data set. The explorer shows a heatmap of its heads. Beside it, the data's rows are plotted in the
plane of whichever head is pointed at. That plane's axes are θ, the probe's weight vector, and θ′,
that of the best probe orthogonal to θ. Steering means adding a vector to a head's output.

The Plotly figures are made here, and explorer.js only refills their numbers, so it need not wait
for the server.
"""

import base64
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from itiviz.core.arrays import Floats
from itiviz.figures import TOOLBAR, colours, heatmap
from itiviz.figures.effects import accuracy_against_effect
from itiviz.figures.scatter import ColourBy, scatter
from itiviz.probing.analysis import projections
from itiviz.probing.analysis.projections import Projection
from itiviz.probing.analysis.summaries import rounded_percent
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.maps import Measure, cached_head_maps

POINTS_AT_ONCE = 600_000  # The most points that are sent to the browser in one message.
_FOLDER = Path(__file__).parent
_SCRIPTS = ("plane.js", "sketch.js", "explorer.js")
SCRIPT = "\n".join((_FOLDER / name).read_text("utf-8") for name in _SCRIPTS)
STYLE = (_FOLDER / "explorer.css").read_text("utf-8")
_HEIGHT = 440  # Of both plots, in pixels. With their captions they then fit a laptop's screen.
# The title and the caption of each heatmap. "effect" and "removal" are changes in how far the model
# prefers true answers. "offsets" are steering vectors that were learned by training.
_NATS = "The unit is the nat: 0.1 raises the odds of {a_wanted} answer by about a tenth."
_MEASURES: dict[Measure, tuple[str, str]] = {
    "accuracy": (
        "Accuracy",
        "Each cell is an attention head, one of the small parts with which the model's layers read "
        "text. The brighter it is, the more often its output alone tells {true} from {false}.",
    ),
    "effect": (
        "Effect",
        "Pushing a blue head favours {wanted} answers, and an orange one {unwanted} answers. "
        + _NATS,
    ),
    "removal": (
        "Removal",
        "Switching off a blue head favours {wanted} answers, and an orange one {unwanted} ones. "
        + _NATS,
    ),
    "offsets": (
        "Learned push",
        "How hard the learned steering pushes each head. The unit, σ, is how much that head's "
        "output usually varies. Heads that it leaves alone are blank.",
    ),
}


class ExplorerState(NamedTuple):
    """The state of the page's controls. `head` is the selected head.

    `show` chooses the heatmap, `sort` puts each layer's highest values first, and `marked` heads
    get a dot. `shift` is what steering adds to each head, as (layer, head, head_dim). `star` is
    where a user's own text falls in every head's plane, as (layer, head, 2). `about_dots` and
    `about_arrow` are sentences for the captions.
    """

    head: Head
    show: Measure = "accuracy"
    sort: bool = False
    marked: Sequence[Head] = ()
    colour_by: ColourBy = "label"
    shift: Floats | None = None
    star: Floats | None = None
    about_dots: str = ""
    about_arrow: str = ""


def content(study: Study, projected: Projection | None, state: ExplorerState) -> dict[str, Any]:
    """The JSON that `Explorer.update` takes. `projected` is the selected head's projection.

    Arrays are sent flattened, so a head is given by one index: layer × heads per layer + head.
    """
    measures = cached_head_maps(study)
    against = None
    if "effect" in measures:
        against = _json(accuracy_against_effect(measures["accuracy"], measures["effect"]))
    figure = None
    if projected:
        plot = scatter(projected, colour_by=state.colour_by, shift=state.shift)
        figure = _json(plot.update_layout(height=_HEIGHT))
    moves = None
    if state.shift is not None:
        # How far the shift moves each head's points along its θ and θ′.
        moves = _base64(projections.probe_axes(study) @ state.shift[..., None])
    return {
        "study": study.id,
        "shape": study.accuracy.shape,
        "selected": int(np.ravel_multi_index(state.head, study.accuracy.shape)),
        "show": state.show if state.show in measures else "accuracy",
        "maps": {name: _map(study, name, values, state) for name, values in measures.items()},
        "validation": _base64(rounded_percent(study.accuracy)),
        "test": _base64(rounded_percent(study.test_accuracy)),
        "ranks": _base64(_ranks(study)),
        "terms": study.dataset.terms._asdict(),  # The data set's words for its labels and rows.
        "against": against,
        "projection": figure,
        "projectedHeads": len(projected.heads) if projected else 1,
        "aboutProjection": _about_projection(projected, state) if projected else "",
        # Whether the scatter plot changes to the head under the pointer. Only θ and θ′ are known
        # for every head, so a PCA or UMAP plot stays on the selected one.
        "follows": bool(projected and projected.axes == projections.PROBE_AXES),
        "rows": _row_texts(study, projected) if projected else [],
        "boundaries": _base64(projections.boundaries(study)),  # Each probe's threshold along θ.
        "moves": moves,
        "star": None if state.star is None else _base64(state.star),
        "toolbar": TOOLBAR,
        "highlight": colours.SELECTED,
    }


def _ranks(study: Study) -> Floats:
    """Each head's place by accuracy, from 1, as (layer, head)."""
    ranks = np.zeros(study.accuracy.shape)
    for rank, head in enumerate(study.top_heads(ranks.size), 1):
        ranks[head] = rank
    return ranks


def _about_projection(projected: Projection, state: ExplorerState) -> str:
    """The scatter plot's caption, in everyday words."""
    terms = projected.examples.terms
    whose = "this head's" if len(projected.heads) == 1 else "these heads'"
    sentences = [
        f"The marks are {len(projected.rows):,} {terms.rows} (● {terms.true}, × {terms.false}), "
        f"placed by {whose} output as the model read them. Rings and hills show where they crowd."
    ]
    if projected.axes == projections.PROBE_AXES:
        sentences.append(
            f"θ is the direction in that output that best separates {terms.true} from "
            f"{terms.false}, and θ′ is the next best, at right angles to it."
        )
    elif projected.basis is None:
        sentences.append("UMAP puts similar outputs near each other. Its distances mean little.")
    else:
        sentences.append("PC 1 and PC 2 are the directions in which that output varies most.")
    if projected.boundary is not None:
        sentences.append(f"Right of the dashed line counts as {terms.true}.")
    if projected.basis is not None:  # UMAP has no straight lines, and so no arrow.
        sentences.append(state.about_arrow)
    return " ".join(sentences).strip()


def _row_texts(study: Study, projected: Projection) -> list[list[str]]:
    """Each point's text, cut to 600 characters, and the word for its label."""
    terms = study.dataset.terms
    return [
        [f"{row.question} {row.answer}".strip()[:600], terms.true if is_true else terms.false]
        for row, is_true in zip(projected.rows, projected.examples.truth, strict=True)
    ]


def layers(study: Study, wanted: Iterable[int], most: int | None = None) -> dict[int, str]:
    """The (head, example, 2) points of each wanted layer, with at most `most` examples."""
    return {layer: _base64(projections.layer_points(study, layer, most)) for layer in wanted}


def layers_around(study: Study, layer: int) -> range:
    """The layers to send when this one is needed: all if they fit one message, or else only it."""
    layer_count, head_count = study.accuracy.shape
    points = layer_count * head_count * len(projections.shown_rows(study))
    return range(layer_count) if points <= POINTS_AT_ONCE else range(layer, layer + 1)


def _map(study: Study, name: Measure, values: Floats, state: ExplorerState) -> dict[str, Any]:
    title, about = _MEASURES[name]
    about = about.format(
        **study.terms._asdict(), **vars(study.poles), a_wanted=study.poles.a_wanted
    )
    figure = heatmap.bare_heatmap(study, name, values, state.marked, state.sort)
    return {
        "title": title,
        "about": f"{about} {state.about_dots}".strip(),
        "figure": _json(figure.update_layout(height=_HEIGHT)),
        "order": _base64(heatmap.head_order(study, name, values, state.sort)),
        "values": _base64(values),
    }


def _json(figure: go.Figure) -> Any:
    """The figure as JSON values. It has no template, so that it takes the page's colours."""
    return json.loads(figure.update_layout(template={}).to_json())


def _base64(values: ArrayLike) -> str:
    """The values as little-endian float32 in base64, which `unpacked` in plane.js reads."""
    return base64.b64encode(np.asarray(values, dtype="<f4").tobytes()).decode()
