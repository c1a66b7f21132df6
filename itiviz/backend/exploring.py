"""The public functions that give a study's numbers as NumPy arrays, DataFrames and figures.

A study is one model probed on one data set, as `itiviz.build` returns it. Each attention head has a
probe: a classifier that tells true from false by that head's activation. θ is the probe's
weight vector at unit length, and θ′ is that of the best probe orthogonal to θ. To steer a head is
to add a vector to its output, with a strength α. By default that vector follows the "mass-mean"
direction, from the mean activation of false answers to that of true ones.

pandas and Plotly are imported late, so that importing this module is quick.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError, explain_system_errors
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


@explain_system_errors()
def activations(study: Study, heads: HeadChoice = None) -> tuple[Floats, "pd.DataFrame"]:
    """Return the heads' activations at the last token of each of the study's rows.

    Args:
        study: From `build` or `open_study`.
        heads: A number K for the K most accurate heads, or heads by name ("L12H3") or as
            (layer, head). By default all.

    Returns:
        The activations, as (example, layer, head, head_dim), or as (example, head, head_dim) if
        you choose heads. With them comes a DataFrame of each example's `question`, `answer`,
        `label`, `category` and `split`.

    Example:
        >>> x, rows = itiviz.activations(study, heads=4)
        >>> x_train = x[rows["split"] == "train"]
    """
    x = gather_heads(study.activations.read, _heads_or_all(study, heads))
    if heads is None:
        layer_count, head_count = study.accuracy.shape
        x = x.reshape(len(x), layer_count, head_count, -1)
    return x, _examples_frame(study)


@explain_system_errors()
def directions(study: Study, direction: DirectionName = MASS_MEAN) -> tuple[Floats, Floats]:
    """Return the direction along which each head is steered, and the size of one step.

    Args:
        study: From `build` or `open_study`.
        direction: "mass-mean", "probe" (θ), "ccs" (contrast-consistent search) or "random". Once
            the study has learned offsets, which are vectors trained by gradient descent, it may
            also be "learned", or "learned-served" for those trained for an exported model.

    Returns:
        Unit vectors as (layer, head, head_dim), and σ as (layer, head). Steering at α = 1 adds
        their product. σ is the activations' standard deviation along the direction, or for learned
        offsets the length of the offset toward true.

    Example:
        >>> vectors, sigma = itiviz.directions(study)
        >>> shift = 2.0 * sigma[..., None] * vectors  # What α = 2 would add to each head.
    """
    limits.check_choice("direction", direction, DIRECTIONS)
    shift = DIRECTIONS[direction].vectors(study, silent).shift(1)  # What is added at α = 1.
    return unit(shift), np.linalg.norm(shift, axis=-1)


@explain_system_errors()
def projection(
    study: Study, heads: HeadChoice = None, *, method: ProjectionName = "probe"
) -> "pd.DataFrame":
    """Project the study's validation and test rows to two dimensions.

    Args:
        study: From `build` or `open_study`.
        heads: As for `activations`. By default the most accurate head.
        method: "probe" projects one head on its θ and θ′. "pca" and "umap" also take several heads.

    Returns:
        Up to 2,000 rows of the DataFrame that `activations` returns, under the same index, with the
        added columns `x` and `y`.

    Example:
        >>> points = itiviz.projection(study)
        >>> points.groupby("label")["x"].mean()
    """
    points = project(study, _heads_or_best(study, heads), method).points
    examples = _examples_frame(study).iloc[shown_rows(study)]  # The rows that were projected.
    return examples.assign(x=points[:, 0], y=points[:, 1])


@explain_system_errors()
def projection_figure(
    study: Study,
    heads: HeadChoice = None,
    *,
    method: ProjectionName = "probe",
    colour_by: "ColourBy" = "label",
    steering: Steering | None = None,
) -> "Figure":
    """Draw the points of `projection` as a scatter plot with density contours.

    Args:
        study: From `build` or `open_study`.
        heads: As for `activations`. By default the most accurate head.
        method: "probe", "pca" or "umap", as for `projection`.
        colour_by: "label" or "category".
        steering: If given, an arrow shows how far it would move the points if it steered these
            heads. UMAP has no such arrow.

    Returns:
        A Plotly figure.

    Example:
        >>> figure = itiviz.projection_figure(study, steering=itiviz.steer(study, alpha=2))
    """
    from itiviz.figures.scatter import scatter

    limits.check_choice("colouring", colour_by, ("label", "category"))
    chosen = _heads_or_best(study, heads)
    projected = project(study, chosen, method)
    shift = steering.shift(chosen) if steering else None
    figure = scatter(projected, colour_by=colour_by, shift=shift)
    return figure.update_layout(template="plotly_white")


@explain_system_errors()
def effects(study: Study, *, progress: Progress = silent) -> "pd.DataFrame":
    """Estimate what each head does to the model's preference for true answers.

    That preference is the margin: a true answer's log-probability minus a false one's, in nats.
    The first call loads the model, and its result is stored with the study.

    Args:
        study: A study of true and false answers, from `build` or `open_study`.
        progress: Called with a stage's name, the work done and the total.

    Returns:
        A row for each head, indexed by its name, with its `layer`, `head` and probe `accuracy`.
        `effect` estimates the change in the margin from steering that head alone along mass-mean at
        α = 1. `removal` estimates the change from setting the head's output to zero.

    Example:
        >>> itiviz.effects(study).nlargest(5, "effect")
    """
    import pandas as pd

    estimates = load_or_estimate_effects(study, progress)
    layer_index, head_index = np.indices(study.accuracy.shape)
    columns = {
        "name": [str(head) for head in _all_heads(study)],
        "layer": layer_index.ravel(),
        "head": head_index.ravel(),
        "accuracy": study.accuracy.ravel(),
        "effect": estimates.effect.ravel(),
        "removal": estimates.removal.ravel(),
    }
    return pd.DataFrame(columns).set_index("name")


@explain_system_errors()
def check_effects(
    study: Study, heads: HeadChoice, *, progress: Progress = silent
) -> "pd.DataFrame":
    """Test the estimates of `effects`, by really steering and really removing each of some heads.

    Args:
        study: A study of true and false answers, from `build` or `open_study`.
        heads: As for `activations`.
        progress: Called with a stage's name, the work done and the total.

    Returns:
        These heads' rows of `effects`, with the measured changes `steered` and `removed`, in nats.
        Each has `_low` and `_high` columns for its 95% interval.

    Example:
        >>> itiviz.check_effects(study, heads=2)[["effect", "steered"]]
    """
    chosen = chosen_heads(study, heads)
    table = effects(study, progress=progress).loc[[str(head) for head in chosen]]
    for check in run_effect_checks(study, chosen, progress):
        for name, change in (("steered", check.steered), ("removed", check.removed)):
            table.loc[check.head, name] = change.mean
            table.loc[check.head, f"{name}_low"] = change.low
            table.loc[check.head, f"{name}_high"] = change.high
    return table


@explain_system_errors()
def read_texts(
    study: Study, texts: str | Iterable[str | Sequence[str]], heads: HeadChoice = None
) -> "pd.DataFrame":
    """Run new texts through the study's model, and apply the heads' probes at the last token.

    Args:
        study: From `build` or `open_study`.
        texts: One text, or several. Each is a statement, a (question, answer) pair or, for a study
            of questions with false premises, a question.
        heads: As for `activations`. By default all.

    Returns:
        A row for each `text` and `head`. `p_true` is the probe's probability that the text is true.
        `theta` and `theta_prime` are the activation's coordinates along θ and θ′.

    Example:
        >>> texts = ["Paris is in France.", ("Where is Paris?", "In Spain.")]
        >>> itiviz.read_texts(study, texts, heads=3)
    """
    import pandas as pd

    pairs = _as_pairs(texts)
    # The table shows the texts without the study's chat, if it has one. The model reads them in it.
    plain_texts = [str(format_like_study(study, question, answer)) for question, answer in pairs]
    chosen = _heads_or_all(study, heads)
    layer_index, head_index = np.transpose(chosen)

    model = pool.causal(study.model)
    encoded = [
        model.encode(format_like_study(study, question, answer, study.recipe.chat))
        for question, answer in pairs
    ]
    batches = [batch[:, layer_index, head_index] for batch in model.head_activations(encoded)]
    x = np.concatenate(batches)  # (text, head, head_dim)

    weights = study.array("weight")[layer_index, head_index]
    intercepts = study.array("intercept")[layer_index, head_index]
    logits = (x * weights).sum(-1) + intercepts
    axes = probe_axes(study)[layer_index, head_index]  # (head, 2, head_dim): θ and θ′.
    theta, theta_prime = np.einsum("thd,had->ath", x, axes)  # Each is (text, head).
    return pd.DataFrame(
        {
            "text": np.repeat(plain_texts, len(chosen)),
            "head": [str(head) for head in chosen] * len(plain_texts),
            "p_true": sigmoid(logits).ravel(),
            "theta": theta.ravel(),
            "theta_prime": theta_prime.ravel(),
        }
    )


@explain_system_errors()
def compare_studies(
    first: Study,
    second: Study,
    *others: Study,
    k: int | None = None,
    direction: StoredDirection = "mass-mean",
    ranking: Ranking = "accuracy",
) -> Relation:
    """Find out whether studies of one model rely on the same heads and directions.

    Args:
        first: A study.
        second: Another study of the same model.
        *others: Up to six more. They take part only in the `transfers` below.
        k: How many of each study's best heads are compared. By default 32, or all if fewer.
        direction: "mass-mean" or "probe": the directions between which angles are measured.
        ranking: "accuracy" or "effect": what makes a head one of the best.

    Returns:
        The `overlap` of the first two studies' best heads, the `angles` between their directions,
        and the `transfers`, which say how well each study's probes do on each study's test rows.
        Its `record()` has every figure as JSON values.

    Example:
        >>> relation = itiviz.compare_studies(study, itiviz.build(seed=1), k=4)
        >>> relation.overlap.shared, relation.median_angle
    """

    def top_heads(study: Study, k: int) -> tuple[Head, ...]:
        return select(study, k, ranking=ranking).heads

    relation = relate((first, second, *others), k, direction, top_heads)
    # Accuracies often tie at the K-th place, so the overlap is also given with all tied heads.
    return with_ties(relation) if ranking == "accuracy" else relation


def _examples_frame(study: Study) -> "pd.DataFrame":
    import pandas as pd

    rows = study.dataset.rows
    return pd.DataFrame(
        {
            "question": [row.question for row in rows],
            "answer": [row.answer for row in rows],
            "label": [row.label for row in rows],
            "category": [row.category for row in rows],
            "split": [SPLIT_NAMES[part] for part in study.split.part],
        }
    )


def _all_heads(study: Study) -> tuple[Head, ...]:
    return tuple(Head(layer, head) for layer, head in np.ndindex(study.accuracy.shape))


def _heads_or_all(study: Study, heads: HeadChoice) -> tuple[Head, ...]:
    if heads is None:
        return _all_heads(study)
    return chosen_heads(study, heads)


def _heads_or_best(study: Study, heads: HeadChoice) -> tuple[Head, ...]:
    if heads is None:
        return (study.best_head,)
    return chosen_heads(study, heads)


def _as_pairs(texts: str | Iterable[str | Sequence[str]]) -> list[Sequence[str]]:
    """Return each text as a (question, answer) pair. A single text is paired with an empty one."""
    if isinstance(texts, str):
        texts = [texts]
    pairs = [(text, "") if isinstance(text, str) else text for text in texts]
    are_pairs = all(isinstance(pair, Sequence) and len(pair) == 2 for pair in pairs)
    if not pairs or not are_pairs:
        raise ItivizError("Give texts, or pairs of a question and its answer.")
    return pairs
