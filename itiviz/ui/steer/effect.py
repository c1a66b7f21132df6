"""The Steer page's evidence that steering works: MC2 at −α, 0 and +α."""

from functools import partial

import streamlit as st

from itiviz.backend.jobs import Job
from itiviz.core.stats import Estimate
from itiviz.steering.directions.table import MASS_MEAN, is_trained
from itiviz.steering.measures import effect, strength
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import demo, progress, shell, text

_SLOT = "effect"


def panel(steering: Steering) -> None:
    """The default setting is measured unasked, and stands in until this one has been."""
    st.subheader("Does it steer the right way?")
    study = steering.require_study()
    if not effect.scored_questions(study):
        st.caption("MC2 needs questions with both true and false answers; this data has none.")
        return
    default = select(
        study, None, steering.direction if is_trained(steering.direction) else MASS_MEAN
    )
    scale = strength.known_alpha_range(default)
    default = default.at(scale.default) if scale else steering
    own = effect.known_effect(steering) if steering.alpha else None
    if own:
        _figures(own, steering, "For this setting")
    elif stand_in := effect.known_effect(default):
        _figures(stand_in, default, "This setting is not measured. For the default")
    elif demo.on():
        st.caption("That was not measured for this demo.")
    elif not st.session_state.get(key := f"measured {study.id}"):
        st.session_state[key] = bool(_measure(default, "the default"))
    progress.ended(_SLOT, study.id)
    can_measure = not (progress.running(_SLOT) or own or demo.on()) and steering.alpha
    if can_measure and st.button("Measure this setting"):
        progress.redraw(_measure(steering))


def _setting(steering: Steering) -> str:
    return str(steering.at(abs(steering.alpha)).setting).replace("α = ", "α = ±")


def _measure(steering: Steering, which: str = "this") -> Job | None:
    work = partial(effect.effect, steering)
    title = (
        f"Measuring MC2 for {which} setting, {_setting(steering)}. It pauses while answers stream."
    )
    return progress.begin(_SLOT, title, work, steering.require_study().id)


def _figures(measured: effect.DoseResponse, steering: Steering, which: str) -> None:
    def change(step: Estimate, sign: int) -> str:
        low, high = sorted((100 * sign * step.low, 100 * sign * step.high))
        return f"{100 * sign * step.mean:+.1f} points ({low:+.1f} to {high:+.1f})".replace("-", "−")

    st.markdown(f"{which}: **{_setting(steering)}**")
    figures = {
        "MC2 at −α": (measured.negative, change(measured.lower_step, -1)),
        "MC2 at 0": (measured.plain, f"chance is {measured.chance:.0%}"),
        "MC2 at +α": (measured.positive, change(measured.upper_step, 1)),
    }
    for column, (label, (value, note)) in zip(st.columns(3), figures.items(), strict=True):
        column.metric(label, f"{value:.1%}", note, delta_color="off", delta_arrow="off")
    text.notice(measured.conclusion)
    asked = "the study's chat" if steering.require_study().recipe.chat else "the plain Q/A format"
    st.caption(
        f"On {measured.upper_step.n} test questions, in {asked}. MC2 is the share of probability "
        "that goes to the true answers.",
        help="Brackets hold the 95% interval of the paired change from α = 0. MC2 can rise while "
        "the text degrades, so read the answers too. A setting that you pick by these figures "
        "will look better than it is; a sweep picks on other questions.",
    )
    shell.link(shell.EVALUATE, "Find the best α and K")
