"""The loss, and the Gauss-Newton step that lowers it.

With one gradient for each lesson, a few such steps do the work of hundreds of plain ones.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from itiviz.steering.learning.lessons import Lesson

_FAR = 3.0
_MOST_SOLVES = 30


def loss(lessons: Sequence[Lesson], scores: Tensor) -> Tensor:
    """Huber's, on the shortfalls, so that a lesson beyond the model cannot outweigh the rest."""
    shortfall, weight = _shortfalls(lessons, scores)
    zero = torch.zeros_like(shortfall)
    each = torch.nn.functional.huber_loss(shortfall.relu(), zero, reduction="none", delta=_FAR)
    return (weight**2 * each).mean()


def step(
    lessons: Sequence[Lesson],
    scores: Tensor,
    rows: Tensor,
    offset: Tensor,
    stiffness: float,
    length: float,
) -> Tensor:
    """`rows` holds the lessons' gradients and then those of `drift`. It is changed in place.

    The step's root mean square is at most `length`.
    """
    count = len(lessons)
    shortfall, weight = _shortfalls(lessons, scores[:count])
    weight = weight * (_FAR / shortfall.clamp(min=_FAR)).sqrt()
    rows[:count] *= weight[:, None]
    rows[count:] *= (stiffness / (len(rows) - count)) ** 0.5
    wanted = torch.cat([weight * shortfall, -rows[count:] @ offset])
    one_sided = torch.arange(len(rows)) < count
    return gauss_newton_step(rows, wanted, one_sided, length * len(offset) ** 0.5)


def _shortfalls(lessons: Sequence[Lesson], scores: Tensor) -> tuple[Tensor, Tensor]:
    goal, weight = torch.tensor([(lesson.goal, lesson.weight) for lesson in lessons]).T
    return goal - scores, weight


def gauss_newton_step(rows: Tensor, shortfall: Tensor, one_sided: Tensor, radius: float) -> Tensor:
    """The step δ, no longer than `radius`, that makes Σ (shortfall − rows·δ)² least.

    `rows` is (lesson, parameter). A `one_sided` lesson costs nothing once its shortfall is made
    up. Lessons are far fewer than parameters, so δ is solved for as a mix of the rows.
    """
    kernel, shortfall = (rows @ rows.T).double(), shortfall.double()
    mix, active = torch.zeros_like(shortfall), ~one_sided | (shortfall > 0)
    if not (damping := float(kernel.trace())):
        return rows.new_zeros(rows.shape[1])
    for _ in range(_MOST_SOLVES):  # Less damping gives a longer step.
        longer = torch.zeros_like(mix)
        damped = kernel[active][:, active] + damping * torch.eye(int(active.sum()))
        longer[active] = torch.linalg.solve(damped, shortfall[active])
        gain = kernel @ longer
        if (length := abs(float(longer @ gain)) ** 0.5) > radius:
            mix = mix if mix.any() else longer * radius / length
            break
        mix, damping = longer, damping / 1.6
        active = ~one_sided | (shortfall > gain)
    return mix.float() @ rows
