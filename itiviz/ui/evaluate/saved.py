"""The Evaluate page's list of the study's saved results, and the one that has been opened.

A *study* is the vectors fitted to one model on one data set. A *steering* adds α times those
vectors to K attention heads, to make the model more truthful. A result is an `Evaluation` of one α
and K, a `Sweep` over a grid of them, the `Best` of such a grid, or a `Comparison` of methods.

The id of the opened result is kept in this visitor's page state, as
`view.current().evaluate.result`. It is "" while none is open.
"""

import streamlit as st

from itiviz.probing.study.study import Study
from itiviz.steering.results import conclusions, display
from itiviz.steering.results.kinds import Best, Comparison, Evaluation, Result, Sweep
from itiviz.steering.results.saved import results_by_id
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import compare, single, sweep
from itiviz.ui.shared import permissions, text, view


def show_list(study: Study) -> None:
    """Draw the folded list. In a demo, which has little else to show, it starts open."""
    results = results_by_id(study)
    if results:
        is_demo = not permissions.current().can_run_jobs
        with st.expander("Saved results of the open study", expanded=is_demo):
            _show_rows(results)


def _show_rows(results: dict[str, Result | None]) -> None:
    for result_id, result in results.items():
        with st.container(horizontal=True, border=True, vertical_alignment="center"):
            if result:
                _result_row(result_id, result)
            else:
                kind = result_id.partition("-")[0]  # An id looks like "sweep-<hash>".
                text.caption(f"A saved {kind} is damaged, or needs a later itiviz.")


def _result_row(result_id: str, result: Result) -> None:
    """Draw a result's title, when and how it was measured, and a button that opens it."""
    details = f"{text.local_time(result.created)} · {conclusions.of_protocol(result.protocol)}"
    if isinstance(result, Sweep):
        details = (
            f"{display.grid_values(result.grid)} · {display.cells_measured(result)} · {details}"
        )
    st.html(f"{text.strong(display.title(result))}<br>{text.small(details)}")
    is_open = result_id == view.current().evaluate.result
    st.button("Open", key=f"open {result_id}", on_click=_open, args=(result_id,), disabled=is_open)


def _open(result_id: str) -> None:
    view.current().evaluate.result = result_id


def _close() -> None:
    view.current().evaluate.result = ""


def show_opened(study: Study | None, steering: Steering | None) -> None:
    """Draw the opened result as it was saved, even if the files that it used have changed.

    `steering` is the one that the page is set to. A sweep's chart marks its α and K.
    """
    st.button("Close this result", on_click=_close)
    result = results_by_id(study).get(view.current().evaluate.result) if study else None
    if not result:
        text.notice("The result that was chosen is not saved with this study.", "warning")
        return
    created = text.local_time(result.created)
    st.html(f"{text.strong(display.heading(result))} {text.small(created)}")
    if isinstance(result, Sweep):
        best = result if isinstance(result, Best) else None  # A `Best` is a kind of `Sweep`.
        sweep.show_result(steering, result, best)
    elif isinstance(result, Comparison):
        compare.show_result(result)
    elif isinstance(result, Evaluation):
        single.show_result(result)
