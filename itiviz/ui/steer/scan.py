"""The Steer page's picture of the answers across the whole range of α, or of K.

A *scan* answers the question at every stop of one slider. It runs on a thread of its own, so it
goes on while the visitor moves that slider, and pauses while anyone waits for an answer. It is
about as short as the answers are, so a demo runs it too. Its answers go into the tab's memory,
where the cards find them.

A `Steering` pushes K attention heads with a strength α. `view.current()` holds the visitor's
choices. `picture.js` connects the picture to Streamlit.
"""

import json
from collections.abc import Hashable
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend.jobs import Job
from itiviz.figures.scan import content
from itiviz.figures.scan.content import Axis
from itiviz.models.causal.texts import Decoding
from itiviz.steering.declining import probe_for
from itiviz.steering.scan import scanning, stops
from itiviz.steering.scan.scanning import Scan
from itiviz.ui.shared import text, view, widgets
from itiviz.ui.shared.widgets import bind
from itiviz.ui.steer import memory
from itiviz.ui.steer.sliders import Stops
from itiviz.ui.steer.source import Source

_SCRIPT = content.SCRIPT + Path(__file__).with_name("picture.js").read_text("utf-8")
_PICTURE_KEY = "scan-picture"
_LAST_PICK = "last pick"  # The `session_state` key of the number of the last pick that was applied.
_MAX_KEPT = 8
_TITLES = {"alpha": "The answer at every strength", "k": "The answer at every number of heads"}


class Panel:
    """The picture's place on the page. It draws the picture at once, if that is ready.

    Otherwise it says that it is coming. Call `start` once the cards have their answers, and
    `finish` when nothing quicker is left to draw.
    """

    def __init__(
        self, question: str, decoding: Decoding, source: Source, slider_stops: Stops
    ) -> None:
        """Work out which scan is wanted, stop any other, and draw what there is of it."""
        self._question = question
        self._decoding = decoding
        self._source = source
        steering = source.steering
        can_scan_k = bool(slider_stops.head_counts) and steering.alpha != 0
        self._axis: Axis = view.current().steer_page.scan if can_scan_k else "alpha"
        if self._axis == "k" and source.k_range:
            by_k = [source.k_range.steering_with(k) for k in slider_stops.head_counts]
            self._steerings = stops.across_k(by_k, steering.alpha)
        else:
            self._steerings = stops.across_alpha(steering, slider_stops.strengths)
        self._probe = probe_for(steering)
        self._answer_keys = [
            memory.answer_key(question, decoding, stop) for stop in self._steerings
        ]
        self._key = (self._axis, *self._answer_keys, self._probe.key if self._probe else None)
        _stop_all_but(self._key)

        self._heading = self._draw_heading_row(can_scan_k=can_scan_k)
        self._waiting: DeltaGenerator | None = None
        job = _jobs().get(self._key)
        if job and job.result:
            self._show(job.result)
        else:
            self._heading.html(_heading_html(self._axis, has_objections=False))
            self._waiting = st.empty()
            self._waiting.html(self._waiting_html(finished=0))

    def start(self) -> None:
        jobs = _jobs()
        if self._key in jobs:
            return
        work = partial(scanning.scan, self._question, self._steerings, self._decoding)
        jobs[self._key] = Job("The scan", work, yields=True)
        for old_key in list(jobs)[:-_MAX_KEPT]:
            del jobs[old_key]

    def finish(self) -> None:
        """Wait for the scan and draw it. Streamlit can end the wait at each redrawing."""
        job = _jobs().get(self._key)
        if self._waiting is None or job is None:
            return
        while job.running:
            self._waiting.html(self._waiting_html(job.status.done))
            job.wait(0.2)
        with self._waiting:
            if job.result:
                self._show(job.result)
            elif job.error:
                text.notice(f"The picture could not be made. {job.error}", "warning")

    def _draw_heading_row(self, *, can_scan_k: bool) -> DeltaGenerator:
        """Draw the switch between α and K, and return the place beside it."""
        with st.container(horizontal=True, vertical_alignment="center"):
            heading = st.container().empty()
            if can_scan_k:
                labels = {"alpha": "By strength", "k": "By heads"}
                binding = bind(view.current().steer_page, "scan")
                widgets.button_row("Show the answers", binding, labels, show_label=False)
        return heading

    def _waiting_html(self, finished: int) -> str:
        total = len(self._steerings)
        return (
            f'<div class="waiting"><span class="note">Asking it {total} ways…</span>'
            f'<progress aria-label="Answers finished" value="{finished}" max="{total}"></progress>'
            "</div>"
        )

    def _show(self, scan: Scan) -> None:
        """Put the scan's answers in the tab's memory, and draw its picture."""
        for key, stop in zip(self._answer_keys, scan.stops, strict=True):
            memory.remember_answer(key, stop.answer)
            if self._probe and stop.score:
                memory.remember_score(self._probe, self._decoding, stop.score)
        has_objections = any(stop.must_object for stop in scan.stops)
        self._heading.html(_heading_html(self._axis, has_objections=has_objections))

        settings = [(stop.alpha, stop.k) for stop in self._steerings]
        data = {
            "content": content.content(scan, self._axis, view.current().steering.decline_below),
            "selected": settings.index((self._source.steering.alpha, self._source.steering.k)),
            "lastApplied": st.session_state.get(_LAST_PICK, 0),
        }
        component = st.components.v2.component(
            "scan", js=_SCRIPT, css=content.STYLE, isolate_styles=False
        )
        # It goes as JSON text, as Streamlit would import pandas to look for tables in a dict.
        component(key=_PICTURE_KEY, data={"json": json.dumps(data)}, on_pick_change=self._on_pick)

    def _on_pick(self) -> None:
        """Move the sliders to the stop that was picked. Anything malformed is ignored."""
        match st.session_state.get(_PICTURE_KEY, {}).get("pick"):
            case [int(number), int(index)] if 0 <= index < len(self._steerings):
                if number <= st.session_state.get(_LAST_PICK, 0):
                    return
                st.session_state[_LAST_PICK] = number
                picked = self._steerings[index]
                self._source.set_alpha(picked.alpha)
                if self._axis == "k":
                    view.current().steering.k = picked.k
                view.current().steer_page.scan = self._axis


def _heading_html(axis: Axis, *, has_objections: bool) -> str:
    about = "Curves show how likely the answer is to begin that way. Click to go there."
    if has_objections:
        about += " “Actually” is forced, as the question seems flawed."
    return f'{text.strong(_TITLES[axis])}<div class="note">{about}</div>'


def _jobs() -> dict[Hashable, Job]:
    """Return this tab's latest scans by what they depend on, the oldest first."""
    jobs: dict[Hashable, Job] = st.session_state.setdefault("scans", {})
    return jobs


def _stop_all_but(wanted: Hashable) -> None:
    """Stop the scans that are no longer wanted, and forget any that ended without a result."""
    jobs = _jobs()
    for key, job in list(jobs.items()):
        is_wanted = key == wanted and job.running
        if not job.result and not is_wanted:
            job.stop()
            jobs.pop(key, None)
