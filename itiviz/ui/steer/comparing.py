"""Fills the Steer page for one steering, with the quickest parts first.

1. The sliders and the folded controls.
2. The picture of the scan, if that has been made, since the cards can take their answers from it.
3. The cards with the answers.
4. The scan, if it is still to make, and then the damage that each push does.
"""

import streamlit as st

from itiviz.core import limits
from itiviz.ui.shared import text
from itiviz.ui.steer import answers, asking, effect, explanation, history, scan, sliders
from itiviz.ui.steer.layout import Places
from itiviz.ui.steer.sliders import Stops
from itiviz.ui.steer.source import Source


def show(question: str, source: Source, places: Places) -> None:
    slider_stops = sliders.stops_of(source)
    with places.sliders:
        sliders.show(source, slider_stops)
    with places.pushing:
        sliders.exact_boxes(source)
    if source.steering.study:
        with places.effect, st.expander("Does it steer the right way?"):
            effect.show_panel(source.steering)
    if question:
        _show_answers(limits.checked_question(question), source, slider_stops, places)
    elif asking.decoding().earlier:  # The conversation has earlier turns.
        text.notice("Type your next message above.")
    else:
        text.notice("Type a question or pick an example to see the answers.")


def _show_answers(question: str, source: Source, slider_stops: Stops, places: Places) -> None:
    decoding = asking.decoding()
    with places.scan:
        picture = scan.Panel(question, decoding, source, slider_stops)
    cards = answers.show(question, decoding, source)
    picture.start()
    with places.explanation, st.expander("What was done to the answers"):
        explanation.show(question, decoding, cards[-1])
        damage_figures = st.empty()
    picture.finish()
    answers.measure_damage(cards)
    damage_figures.html(explanation.damage_html(cards))
    history.record(question, decoding, cards)
