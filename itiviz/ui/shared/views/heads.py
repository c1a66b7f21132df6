"""A visitor's choices on the Heads and Compare pages. Each field is a URL parameter."""

from dataclasses import dataclass
from typing import Annotated, Literal

from itiviz.probing.analysis.projections import ProjectionName
from itiviz.probing.analysis.relation import StoredDirection
from itiviz.steering.effects.maps import Measure
from itiviz.steering.setting import Ranking
from itiviz.ui.shared.views.annotations import K_RANGE, Url


@dataclass
class HeadsView:
    """The Heads page."""

    head: str = ""  # The selected head. Empty means the most accurate one.
    order: Literal["number", "accuracy"] = "number"  # How each row of the heatmap is sorted.
    measure: Annotated[Measure, Url("show")] = "accuracy"  # What the heatmap's colours show.
    own_question: str = ""  # The text that the selected head reads: its question,
    own_text: str = ""  # and its answer or statement.
    projection: ProjectionName = "probe"  # How the scatter plot reduces activations to 2-D.
    scope: Literal["head", "steered"] = "head"  # Project the selected head, or all steered ones.
    colour: Literal["label", "category"] = "label"  # What colours the points.


@dataclass
class CompareView:
    """The Compare page, on which the open study is study A."""

    other: str = ""  # The id of study B.
    others: tuple[
        str, ...
    ] = ()  # More studies' ids. Each one's probes are tried on all their data.
    k: Annotated[int | None, K_RANGE, Url("top")] = None  # How many top heads are compared.
    ranking: Annotated[Ranking, Url("top_by")] = "accuracy"  # What orders them.
    # The direction of each head whose angle between the two studies is shown.
    direction: Annotated[StoredDirection, Url("along")] = "mass-mean"
