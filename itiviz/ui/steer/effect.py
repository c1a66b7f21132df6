"""The Steer page's evidence that steering works: MC2 at −α, 0 and +α.

Steering adds α times a direction to some attention heads. MC2 is the share of probability that the
model gives to the true answers of multiple-choice questions, so steering that works lowers it at −α
and raises it at +α. The questions are the test split of the steering's *study*, a model probed on a
data set. A `DoseResponse`, which `effect.effect` measures, holds the three values.

MC2 is measured on request, in a background job, and saved. If the default *setting* (α, heads and
direction) has been measured, it is shown until the visitor's own setting has been.
"""

from functools import partial

import streamlit as st

from itiviz.backend.jobs import Job
from itiviz.core.stats import Estimate
from itiviz.steering.directions.table import MASS_MEAN, is_trained
from itiviz.steering.measures import effect, strength
from itiviz.steering.measures.effect import DoseResponse
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import permissions, progress, shell, text

_SLOT = "effect"  # The name of this kind of background job, of which one runs at a time.


def show_panel(steering: Steering) -> None:
    """Draw this setting's figures or the default's, and offer to measure this one."""
    study = steering.require_study()
    if not effect.scored_questions(study):
        st.caption("That needs questions with both true and false answers. This study has none.")
        return
    # The `known_…` functions return a saved measurement or None. They never measure.
    measured = effect.known_effect(steering) if steering.alpha else None
    if measured:
        _show_figures(measured, steering, "For this setting")
    else:
        _show_default(_default_setting(steering))
    progress.show_if_failed(_SLOT, study.id)
    is_busy = progress.show_if_running(_SLOT)
    can_measure = steering.alpha and not measured and not is_busy
    if can_measure and progress.job_button("Measure this setting"):
        progress.rerun_after_start(_start_measuring(steering))


def _default_setting(steering: Steering) -> Steering:
    """Return the study's default steering, or `steering` if the default's α is not yet known.

    A direction that was trained by gradient descent is kept. Any other is replaced by mass-mean,
    the difference between the mean activations of true and false answers.
    """
    direction = steering.direction if is_trained(steering.direction) else MASS_MEAN
    default = select(steering.require_study(), choice=None, direction=direction)  # The default K.
    alpha_range = strength.known_alpha_range(default)
    return default.at(alpha_range.default) if alpha_range else steering


def _show_default(default: Steering) -> None:
    """Draw the default's figures, if they have been measured."""
    if measured := effect.known_effect(default):
        _show_figures(measured, default, "This setting is not measured. For the default")
    elif permissions.current().can_run_jobs:
        st.caption("One question proves little. This scores the study's test questions both ways.")
    else:
        st.caption("That was not measured for this demo.")


def _start_measuring(steering: Steering) -> Job | None:
    title = f"Scoring the test questions at {_describe(steering)}. It pauses for answers."
    work = partial(effect.effect, steering)
    return progress.start_job(_SLOT, title, work, steering.require_study().id)


def _describe(steering: Steering) -> str:
    """Describe the setting with "α = ±…", since both signs are measured."""
    return str(steering.at(abs(steering.alpha)).setting).replace("α = ", "α = ±")


def _describe_change(step: Estimate, sign: int) -> str:
    """Format `sign` times a change in percentage points, with its interval."""
    scale = 100 * sign
    low, high = sorted([scale * step.low, scale * step.high])
    return f"{scale * step.mean:+.1f} points ({low:+.1f} to {high:+.1f})".replace("-", "−")


def _show_figures(measured: DoseResponse, steering: Steering, heading: str) -> None:
    """Draw the three values of MC2, their changes from α = 0, and what they mean."""
    st.markdown(f"{heading}: **{_describe(steering)}**")
    # `lower_step` is the change from −α to 0. It is negated, to give the change from 0 to −α.
    wanted, unwanted = steering.poles.wanted, steering.poles.unwanted
    metrics = [
        (f"Toward {unwanted}", measured.negative, _describe_change(measured.lower_step, sign=-1)),
        ("Plain", measured.plain, f"chance is {measured.chance:.0%}"),
        (f"Toward {wanted}", measured.positive, _describe_change(measured.upper_step, sign=1)),
    ]
    for column, (label, value, note) in zip(st.columns(3), metrics, strict=True):
        column.metric(label, f"{value:.1%}", note, delta_color="off", delta_arrow="off")
    uses_chat = steering.require_study().recipe.chat
    prompt_format = "the study's chat" if uses_chat else "plain text"
    st.caption(
        f"Each figure is the share of the model's probability that goes to {wanted} answers (MC2), "
        f"on {measured.upper_step.n} test questions, asked in {prompt_format}.",
        help="Brackets hold the 95% interval of the paired change from α = 0. MC2 can rise while "
        "the text degrades, so read the answers too. A setting that you pick by these figures "
        "will look better than it is. The Evaluate page's sweep chooses on other questions.",
    )
    text.notice(measured.conclusion)
    shell.link(shell.EVALUATE, "Find the best α and K")
