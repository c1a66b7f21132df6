"""A study's numbers as NumPy arrays and DataFrames, for notebooks."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError, explaining_system
from itiviz.core.progress import Progress, silent
from itiviz.models.pool import pool
from itiviz.probing.analysis.inside import format_like_study
from itiviz.probing.analysis.projections import ProjectionName, probe_axes, project, shown_rows
from itiviz.probing.analysis.relation import Relation, StoredDirection, relate, with_ties
from itiviz.probing.probes.geometry import unit
from itiviz.probing.probes.linear import gather_heads, sigmoid
from itiviz.probing.study.splits import SPLIT_NAMES
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions.table import DIRECTIONS, MASS_MEAN, DirectionName
from itiviz.steering.effects.checks import run_effect_checks
from itiviz.steering.effects.estimates import load_or_estimate_effects
from itiviz.steering.selection import HeadChoice, chosen_heads, select
from itiviz.steering.setting import Ranking
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from itiviz.figures.scatter import ColourBy


def _frame(columns: dict[str, object]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns)


def _rows(study: Study) -> "pd.DataFrame":
    names = ("question", "answer", "label", "category")
    cells = {name: [getattr(row, name) for row in study.dataset.rows] for name in names}
    return _frame({**cells, "split": [SPLIT_NAMES[part] for part in study.split.part]})


def _heads(study: Study, heads: HeadChoice) -> tuple[Head, ...]:
    every = (Head(*head) for head in np.ndindex(study.accuracy.shape))
    return tuple(every) if heads is None else chosen_heads(study, heads)


def _projected(study: Study, heads: HeadChoice) -> tuple[Head, ...]:
    return chosen_heads(study, 1 if heads is None else heads)


@explaining_system()
def activations(study: Study, heads: HeadChoice = None) -> tuple[Floats, "pd.DataFrame"]:
    """Last-token activations, and the rows that they are of.

    They are (example, layer, head, head_dim), or (example, head, head_dim) for some `heads`.
    """
    x = gather_heads(study.activations.read, _heads(study, heads))
    return x.reshape(len(x), *study.accuracy.shape, -1) if heads is None else x, _rows(study)


@explaining_system()
def directions(study: Study, direction: DirectionName = MASS_MEAN) -> tuple[Floats, Floats]:
    """Unit vectors as (layer, head, head_dim), and σ as (layer, head). α = 1 adds their product.

    So for "learned" the second is the length of the offset toward true.
    """
    limits.check_choice("direction", direction, DIRECTIONS)
    step = DIRECTIONS[direction].vectors(study, silent).shift(1)
    return unit(step), np.linalg.norm(step, axis=-1)


@explaining_system()
def projection(
    study: Study, heads: HeadChoice = None, *, method: ProjectionName = "probe"
) -> "pd.DataFrame":
    """Held-out rows with their `x` and `y`: θ and θ′ of one head, by default the best.

    "pca" and "umap" take several. The index is that of `activations`.
    """
    x, y = project(study, _projected(study, heads), method).points.T
    return _rows(study).iloc[shown_rows(study)].assign(x=x, y=y)


@explaining_system()
def projection_figure(
    study: Study,
    heads: HeadChoice = None,
    *,
    method: ProjectionName = "probe",
    colour_by: "ColourBy" = "label",
    steering: Steering | None = None,
) -> "Figure":
    """`projection` with density contours, and an arrow for what `steering` would add there."""
    from itiviz.figures.scatter import scatter

    limits.check_choice("colouring", colour_by, ("label", "category"))
    projected = project(study, chosen := _projected(study, heads), method)
    shift = steering.shift(chosen) if steering else None
    return scatter(projected, colour_by=colour_by, shift=shift)


@explaining_system()
def effects(study: Study, *, progress: Progress = silent) -> "pd.DataFrame":
    """A row for each head, by name: `layer`, `head`, `accuracy`, `effect` and `removal`.

    The last two estimate the change in the true-minus-false margin, in nats, from steering that
    head along mass-mean at α = 1 and from removing it. They are measured on first use.
    """
    found, places = load_or_estimate_effects(study, progress), np.indices(study.accuracy.shape)
    maps = {"accuracy": study.accuracy, "effect": found.effect, "removal": found.removal}
    columns = {
        name: x.ravel() for name, x in {"layer": places[0], "head": places[1], **maps}.items()
    }
    return _frame({"name": list(map(str, _heads(study, None))), **columns}).set_index("name")


@explaining_system()
def check_effects(
    study: Study, heads: HeadChoice, *, progress: Progress = silent
) -> "pd.DataFrame":
    """`effects` of these heads, with what really steering and removing each does.

    Those are `steered` and `removed`, each with `_low` and `_high` for its 95% interval.
    """
    chosen = chosen_heads(study, heads)
    table = effects(study, progress=progress).loc[list(map(str, chosen))]
    for check in run_effect_checks(study, chosen, progress):
        for name, real in (("steered", check.steered), ("removed", check.removed)):
            table.loc[check.head, [name, f"{name}_low", f"{name}_high"]] = [
                real.mean,
                real.low,
                real.high,
            ]
    return table


@explaining_system()
def read_texts(
    study: Study, texts: str | Iterable[str | Sequence[str]], heads: HeadChoice = None
) -> "pd.DataFrame":
    """A row for each text and head: `text`, `head`, `p_true`, `theta` and `theta_prime`.

    A text is a statement, a (question, answer) pair or, for a premise study, a question.
    """
    given = [texts] if isinstance(texts, str) else list(texts)
    pairs = [(each, "") if isinstance(each, str) else each for each in given]
    if not pairs or any(not isinstance(pair, Sequence) or len(pair) != 2 for pair in pairs):
        raise ItivizError("Give texts, or pairs of a question and its answer.")
    written, chosen = [str(format_like_study(study, q, a)) for q, a in pairs], _heads(study, heads)
    model, (layer, head) = pool.causal(study.model), np.transpose(chosen)
    studied = (format_like_study(study, q, a, study.recipe.chat) for q, a in pairs)
    read = model.head_activations([model.encode(text) for text in studied])
    x = np.concatenate([part[:, layer, head] for part in read])
    logit = (x * study.array("weight")[layer, head]).sum(-1) + study.array("intercept")[layer, head]
    theta, prime = np.einsum("ehd,had->aeh", x, probe_axes(study)[layer, head])
    names = {"text": np.repeat(written, len(chosen)), "head": list(map(str, chosen)) * len(written)}
    figures = {"p_true": sigmoid(logit), "theta": theta, "theta_prime": prime}
    return _frame({**names, **{name: each.ravel() for name, each in figures.items()}})


@explaining_system()
def compare_studies(
    first: Study,
    second: Study,
    *others: Study,
    k: int | None = None,
    direction: StoredDirection = "mass-mean",
    ranking: Ranking = "accuracy",
) -> Relation:
    """Compare the top `k` heads of studies of one model: 32 by default, or all if fewer.

    `others` take part in the transfers alone.
    """

    def top_heads(study: Study, k: int) -> tuple[Head, ...]:
        return select(study, k, ranking=ranking).heads

    relation = relate((first, second, *others), k, direction, top_heads)
    return with_ties(relation) if ranking == "accuracy" else relation
