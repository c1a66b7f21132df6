"""Choosing how to steer an answer when the user gives only some of the options, or none.

Steering adds vectors to the outputs of K attention heads, with a strength α. A *direction* is a
method of finding those vectors. There are two sources of them:

- The built-in offsets are vectors that were trained for the default models, and ship with itiviz.
  They are used if the user gives no options.
- A *study* is the probes and directions fitted to one model on one data set. It is needed if the
  user names data, heads or another model.

The Steer page, its links and `itiviz ask` all call `direction_to_use`, so they answer alike.
`itiviz.ask` without a steering is the case in which no option is given.
"""

from dataclasses import dataclass

from itiviz.steering.directions.table import LEARNED, MASS_MEAN
from itiviz.steering.learning.shipped import is_named_model

BUILT_IN = "built-in"
"""The learned offsets that come with the package. They need no study."""


@dataclass(frozen=True, kw_only=True)
class SteeringRequest:
    """The options that the user gave with the question.

    Attributes:
        direction: The name of the direction that was asked for, if any.
        model: The name of the model that was asked for, if any.
        names_study: Whether a study's id was given, or data or anything else that describes one.
        names_strength: Whether α or K was given.
        names_heads: Whether heads were chosen in any other way than as the K best.
    """

    direction: str | None = None
    model: str | None = None
    names_study: bool = False
    names_strength: bool = False
    names_heads: bool = False


def direction_to_use(request: SteeringRequest) -> str:
    """Return `BUILT_IN`, or the name of a direction that a study has to supply.

    The mass-mean direction runs from a head's mean output on false answers to its mean on true ones
    (Li et al. 2023). It is the default with a study. It is also the default if α or K is given,
    because the manual gives their values for that direction.
    """
    # `is_named_model` says whether there are built-in offsets for this model.
    is_other_model = request.model is not None and not is_named_model(request.model)
    needs_study = is_other_model or request.names_study or request.names_heads
    if request.direction is None:
        return MASS_MEAN if needs_study or request.names_strength else BUILT_IN
    # `LEARNED` asks for trained offsets: a study's own, or else the built-in ones.
    if request.direction == LEARNED and not needs_study:
        return BUILT_IN
    return request.direction
