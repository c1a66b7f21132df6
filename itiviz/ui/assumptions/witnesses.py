"""Getting the heads ready for the Assumptions page."""

from dataclasses import replace
from functools import partial

import streamlit as st

from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.witnesses import probes
from itiviz.backend import checking
from itiviz.core.errors import ItivizError
from itiviz.ui.shared import demo, progress, text

_SLOT = "heads"
_ROWS_A_MINUTE = 800


def invited(method: Method) -> Method | None:
    """The method, with the heads as witnesses if they are ready. None while it has to wait."""
    if not (method.procedure.decomposes or method.procedure.reads_heads):
        return method
    wanted = replace(method, witnesses=True)
    try:
        if (rows := probes.unread_rows(wanted)) is None:
            return wanted
    except ItivizError as error:
        if method.procedure.reads_heads:
            raise
        text.caption(demo.screened(f"The heads cannot be asked. {error}"))
        return method
    if not demo.on():
        _offer(wanted, rows)
    elif method.procedure.reads_heads:
        text.notice("The heads were not fitted for this demo. Choose the atomic method.")
    return method if probes.unread_rows(method) is None else None


def _offer(method: Method, rows: int) -> None:
    if progress.running(_SLOT):
        return
    progress.ended(_SLOT, method)
    minutes = max(1, round(rows / _ROWS_A_MINUTE))
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(
            "Fit the heads", type="primary" if method.procedure.reads_heads else "secondary"
        )
        text.caption(
            "The model's own attention heads can give a second opinion. Fitting them takes about "
            f"{minutes} min with the default model on 2 cores, once."
        )
    if pressed:
        work = partial(checking.checker, method, "none", "")
        title = "Fitting the heads. It pauses during a check."
        progress.redraw(progress.begin(_SLOT, title, work, method))
