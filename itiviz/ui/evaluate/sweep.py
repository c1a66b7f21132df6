"""The α × K grid, and the best setting in it."""

import math
from dataclasses import replace
from functools import partial

import streamlit as st

from itiviz.backend import evaluating
from itiviz.core import limits
from itiviz.figures import TOOLBAR
from itiviz.figures.sweep import Marks, gain_against_kl, metrics_of, sweep_heatmap
from itiviz.migration.rankings import heads_to_pick
from itiviz.steering.directions.table import MASS_MEAN, is_trained
from itiviz.steering.evaluation import sweeps
from itiviz.steering.evaluation.best import known_best
from itiviz.steering.evaluation.grid import Axes, Grid, default_alphas, with_ks
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.measures import strength
from itiviz.steering.measures.metrics import IN_NATS, METRIC_TITLES
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Best, Sweep
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import single, work
from itiviz.ui.shared import controls, demo, shell, text, view, widgets

_GOALS = {goal: METRIC_TITLES[goal] for goal in ("mc2", "mc1", "true_info")}


def section(steering: Steering, protocol: Protocol) -> None:
    state, study = view.current(), steering.require_study()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        grid = _grid(steering)
        grid.check(protocol)
        budget = state.budget
        work.button(
            "Run the sweep",
            "Sweeping α × K on validation questions",
            lambda progress: evaluating.sweep(study, grid, protocol, progress=progress),
        )
        work.button(
            "Find the best setting",
            f"Finding the best setting within KL {budget:g}",
            lambda p: evaluating.find_best(study, grid, protocol, max_kl=budget, progress=p),
            primary=True,
            help="Picks on validation questions within the budget, then scores only that setting "
            "on test questions.",
        )
    work.status()
    best = known_best(study, grid, protocol, budget)
    swept = sweeps.known_sweep(study, grid, protocol, or_all=not (state.alphas or state.ks))
    figures(steering, swept.grid if swept else grid, swept, best)


def figures(steering: Steering | None, grid: Axes, swept: Sweep | None, best: Best | None) -> None:
    _charts(steering, grid, swept, best)
    if best:
        _best(best, steering)


def _heads_to_pick(swept: Sweep | None, k: int) -> tuple[str, ...]:
    study = shell.current_study()
    return heads_to_pick(study, swept, k) if study and swept else ()


def _adopted(
    steering: Steering | None, grid: Axes, swept: Sweep | None
) -> tuple[float, int] | None:
    """The current setting's place, if it can be in this grid."""
    if not steering:
        return None
    picked = steering.setting.heads if steering.is_picked else ()
    if set(picked) != set(_heads_to_pick(swept, steering.k)):
        return None
    if (steering.direction, steering.setting.ranking) != (grid.direction, grid.ranking):
        return None
    return (
        (steering.alpha, steering.k)
        if steering.is_pointwise == (grid.selection == "points")
        else None
    )


def _grid(steering: Steering) -> Grid:
    state = view.current()
    selection = controls.selection()
    base = Grid(direction=steering.direction, selection=selection, ranking=steering.setting.ranking)
    with st.spinner("Measuring KL to choose the grid…"):
        default = evaluating.filled(
            steering.require_study(), _unmeasured(steering) if demo.on() else base
        )
    for label, name, values in (
        ("α values", "alphas", default.alphas),
        ("K values", "ks", default.ks),
    ):
        st.text_input(
            label,
            placeholder=", ".join(f"{value:g}" for value in values),
            disabled=name == "ks" and selection == "all",
            **widgets.bound(name),
        )
    st.selectbox(
        "Best at",
        width=120,
        help="True × Info needs a judge, and makes every cell write answers, which is slow.",
        **widgets.one_of("goal", _GOALS),
    )
    st.number_input(
        "KL budget",
        0.0,
        float(limits.KL_BUDGET),
        step=0.05,
        width=100,
        help="The most that the chosen setting may move predictions on ordinary text.",
        **widgets.bound("budget"),
    )
    typed = Grid.parse(state.alphas, state.ks)
    grid = replace(base, alphas=typed.alphas or default.alphas, ks=typed.ks, goal=state.goal)
    return with_ks(grid, steering.require_study())


def _unmeasured(steering: Steering) -> Grid:
    """The default grid, as far as it is known without the model."""
    along = steering.direction if is_trained(steering.direction) else MASS_MEAN
    scale = strength.known_alpha_range(select(steering.require_study(), None, along))
    return Grid(alphas=default_alphas(along, scale.default if scale else 1), direction=along)


def _adopt(grid: Axes, swept: Sweep | None, alpha: float, k: int) -> None:
    state = view.current()
    state.turn_to(grid.direction)
    state.alpha, state.k, state.ranking = float(alpha), int(k), grid.ranking
    state.heads = "top" if grid.selection == "heads" else grid.selection
    picked = _heads_to_pick(swept, int(k))
    if picked:
        state.heads, state.picked = "picked", picked


def _clicked(grid: Axes, swept: Sweep | None, key: str) -> None:
    for point in st.session_state[key].selection.points[:1]:
        _adopt(grid, swept, *point["customdata"])


def _charts(steering: Steering | None, grid: Axes, swept: Sweep | None, best: Best | None) -> None:
    state, parts = view.current(), swept.parts if swept else []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = metrics_of([cell for part in parts for cell in part.cells])
        metric = state.metric if state.metric in shown else "mc2"
        widgets.choice(
            "Show", "metric", {name: METRIC_TITLES[name] for name in shown}, shown=metric
        )
        if len(parts) > 1:
            widgets.choice("Validation questions of", "fold", {"1": "Fold 1", "2": "Fold 2"})
    number = min(int(state.fold), len(parts)) - 1
    cells = parts[number].cells if parts else []
    marks = Marks(
        max_kl=(budget := best.max_kl if best else math.inf if state.result else state.budget),
        current=_adopted(steering, grid, swept),
        best=(pick.alpha, pick.k) if best and (pick := best.picks[number]) else None,
        dark=st.context.theme.type == "dark",
    )
    gain = "mc2" if metric in IN_NATS else metric
    charts = {
        "cells": sweep_heatmap(grid, cells, metric, marks),
        "gains": gain_against_kl(cells, gain, budget) if any(c.change for c in cells) else None,
    }
    for column, (key, figure) in zip(st.columns(2, gap="large"), charts.items(), strict=True):
        if figure:
            clicked = partial(_clicked, grid, swept, key)
            column.plotly_chart(
                figure, key=key, on_select=clicked, selection_mode="points", config=TOOLBAR
            )
        else:
            with column:
                work.invite(
                    "No cell of this grid is scored yet. Find the best setting fills in the "
                    "cells within the KL budget, and Run the sweep fills in all of them."
                )
    st.caption(f"**Click a cell to adopt it.** {display.CELLS}")
    if swept and cells and swept is not best:
        text.notice(swept.reading)
    with st.container(horizontal=True, vertical_alignment="center"):
        if steering:
            shell.link(shell.STEER, f"Steer with the current setting: {steering.setting}")
        if swept and swept is not best:
            work.downloads(swept)
    if swept and swept is not best:
        work.judge_note(swept)


def _best(best: Best, steering: Steering | None) -> None:
    st.subheader("The best setting")
    evaluation = best.evaluation
    text.notice(best.reading, "info" if evaluation and evaluation.helps else "warning")
    with st.container(horizontal=True, vertical_alignment="center"):
        for alpha, k in dict.fromkeys((p.alpha, p.k) for p in best.picks if p):
            if (alpha, k) == _adopted(steering, best.grid, best):
                shell.link(shell.STEER, f"Adopted. Try α = {alpha:g}, K = {k} on the Steer page")
            else:
                st.button(
                    f"Adopt α = {alpha:g}, K = {k}",
                    on_click=_adopt,
                    args=(best.grid, best, alpha, k),
                )
    if evaluation:
        single.figures(evaluation, with_reading=False)
