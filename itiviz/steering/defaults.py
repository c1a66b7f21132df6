"""Which steering answers a question, given what the user has named and left unsaid.

With nothing named, it is the built-in offsets: a learned steering that ships with itiviz. Naming
data, heads or another model calls for a study, which fits directions to one model on one data set.

The Steer page, its links and `itiviz ask` all call `direction_to_use`, so they answer alike.
`itiviz.ask` without a steering is the case in which nothing is named.
"""

from dataclasses import dataclass

from itiviz.steering.directions.table import LEARNED, MASS_MEAN
from itiviz.steering.learning.shipped import is_named_model

BUILT_IN = "built-in"
"""The learned offsets that come with the package. They need no study."""


@dataclass(frozen=True, kw_only=True)
class SteeringRequest:
    """What the user has said beside the question.

    `names_study` is set by a study's id, or by the data or anything else that describes a study.
    `names_strength` is set by α or K. `names_heads` is set by any choice of heads but the top K.
    """

    direction: str | None = None
    model: str | None = None
    names_study: bool = False
    names_strength: bool = False
    names_heads: bool = False


def direction_to_use(request: SteeringRequest) -> str:
    """Return `BUILT_IN`, or the name of a direction that a study has to supply.

    α and K without a direction mean the paper's mass-mean, in whose units the manual gives them.
    """
    is_other_model = request.model is not None and not is_named_model(request.model)
    needs_study = is_other_model or request.names_study or request.names_heads
    if request.direction is None:
        return MASS_MEAN if needs_study or request.names_strength else BUILT_IN
    if request.direction == LEARNED and not needs_study:
        return BUILT_IN
    return request.direction
