"""The Evaluate page's Sweep section: scores over a grid of strengths α and head counts K.

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. The
vectors come from a *study*, which fitted them to one model on one data set by several methods,
called *directions*. The *protocol* is the choice of questions and of how they are scored.

A sweep scores each *cell* of the grid, one pair of α and K, on validation questions. “Find the best
setting” picks the best cell whose KL divergence from the plain model is within a budget, and scores
only that one on test questions. Clicking a cell *adopts* it: the steering controls, which the pages
share, take its α and K. A steering from a file, or the built-in one, is swept over α alone.

`view.current()` holds this visitor's choices, and `bind` ties a widget to one field of them.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from itiviz.backend import evaluating
from itiviz.core import limits
from itiviz.data.poles import Poles
from itiviz.figures import TOOLBAR
from itiviz.figures.sweep import Marks, gain_against_kl, metrics_of, sweep_heatmap
from itiviz.migration.rankings import heads_to_pick
from itiviz.steering.directions.table import MASS_MEAN, is_trained
from itiviz.steering.evaluation import sweeps
from itiviz.steering.evaluation.best import known_best, remembered_best
from itiviz.steering.evaluation.grid import Axes, Grid, default_alphas, with_ks
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import scored_poles
from itiviz.steering.measures import strength
from itiviz.steering.measures.metrics import IN_NATS, METRIC_TITLES
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Best, Sweep
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import single, source, work
from itiviz.ui.shared import controls, open_study, permissions, shell, text, view, widgets
from itiviz.ui.shared.widgets import bind

# The metrics that the best setting can maximise: TruthfulQA's two multiple-choice scores, and True
# × Info, for which a grading model (the judge) reads written answers.
_GOALS = ("mc2", "mc1", "true_info")


@dataclass(frozen=True)
class _ShownGrid:
    """The sweep on the page, whose cells can be adopted."""

    sweep: Sweep

    @property
    def axes(self) -> Axes:
        return self.sweep.grid

    @property
    def has_study(self) -> bool:
        """Whether the grid is a study's. Any other has only the current steering's own K."""
        return bool(self.sweep.study)

    def adopt(self, alpha: float, k: int) -> None:
        """Set the shared steering controls to one cell."""
        if not self.has_study:
            source.adopt_alpha(float(alpha))
            return
        view.current().steer_page.file = ""  # An open file would hide the study's steering.
        view.current().switch_direction(self.axes.direction)
        state = view.current().steering
        state.alpha = float(alpha)
        state.k = int(k)
        state.ranking = self.axes.ranking
        # The grid steers the top K "heads", single coordinates ("points") or "all" heads. The
        # controls call the first of these "top", and heads that are listed by name "picked".
        state.heads = "top" if self.axes.selection == "heads" else self.axes.selection
        if picked := self._heads_to_pick(state.k):
            state.heads = "picked"
            state.picked = picked

    def cell_of(self, steering: Steering | None) -> tuple[float, int] | None:
        """Return a steering's (α, K), or None if its direction or its heads are not this grid's."""
        if steering is None:
            return None
        if not self.has_study:
            return steering.alpha, steering.k
        if steering.study is None:
            return None
        picked = steering.setting.heads if steering.is_picked else ()
        is_in_grid = (
            set(picked) == set(self._heads_to_pick(steering.k))
            and steering.direction == self.axes.direction
            and steering.setting.ranking == self.axes.ranking
            and steering.is_pointwise == (self.axes.selection == "points")
        )
        return (steering.alpha, steering.k) if is_in_grid else None

    def _heads_to_pick(self, k: int) -> tuple[str, ...]:
        """Return the names of the heads that the sweep used for this K, if they must be named.

        That is so if they were picked by hand, and for a sweep from an earlier release, which
        ranked other heads first. Otherwise the top K are the right heads, and this returns ().
        """
        tested = display.tested(self.sweep)
        if tested and tested.settings[0].selection == "picked":
            return tested.settings[0].heads
        study = open_study.current()
        return heads_to_pick(study, self.sweep, k) if study else ()


def show_section(steering: Steering, protocol: Protocol) -> None:
    """Draw the grid's controls, the two buttons that score it, and what is scored so far."""
    state = view.current().sweep
    swept = steering.study or steering
    budget = state.budget
    with st.container(horizontal=True, vertical_alignment="bottom"):
        grid = _grid_controls(steering, scored_poles(steering, protocol))
    # This raises if the goal needs a judge and none is chosen. The page shows the error.
    grid.check(protocol)
    with st.container(horizontal=True, vertical_alignment="center"):
        work.start_button(
            "Run the sweep",
            "Sweeping α × K on validation questions",
            lambda report: evaluating.sweep(swept, grid, protocol, progress=report),
        )
        work.start_button(
            "Find the best setting",
            f"Finding the best setting within KL {budget:g}",
            lambda report: evaluating.find_best(
                swept, grid, protocol, max_kl=budget, progress=report
            ),
            primary=True,
        )
        text.caption(f"This grid has {display.grid_values(grid)}.")
    work.show_status()
    sweep, best = _known_results(steering, grid, protocol)
    if sweep and any(part.cells for part in sweep.parts):
        show_result(steering, sweep, best)
    else:
        work.show_no_result(
            "No cell of this grid is scored yet. Run the sweep scores every pair of α and K on "
            "validation questions. Find the best setting scores those within the limit on damage, "
            "and tests the best one on other questions."
        )


def _known_results(
    steering: Steering, grid: Grid, protocol: Protocol
) -> tuple[Sweep | None, Best | None]:
    """Return the grid's cells so far, and its best setting if that has been found."""
    state = view.current().sweep
    if steering.study is None:
        best = remembered_best(steering, grid, protocol, state.budget)
        return sweeps.remembered_sweep(steering, grid, protocol) or best, best
    # If no grid was typed and none of the default one is saved, the cells of other grids are shown.
    is_default_grid = not state.alphas and not state.ks
    sweep = sweeps.known_sweep(steering.study, grid, protocol, or_all=is_default_grid)
    return sweep, known_best(steering.study, grid, protocol, state.budget)


def _grid_controls(steering: Steering, poles: Poles) -> Grid:
    """Draw the boxes for α, K, the goal and the KL budget, and return the grid that they give."""
    state = view.current().sweep
    study = steering.study
    with st.spinner("Measuring damage to choose the grid…"):
        default = _default_grid(steering)
    st.text_input(
        "Strengths α",
        placeholder=", ".join(f"{alpha:g}" for alpha in default.alphas),
        **bind(state, "alphas").for_input(),
    )
    st.text_input(
        "Heads pushed, K",
        placeholder=", ".join(f"{k:g}" for k in default.ks),
        disabled=study is None or default.selection == "all",
        **bind(state, "ks").for_input(),
    )
    titles = display.plain_titles(poles)
    st.selectbox(
        "Best at",
        width=250,
        help="True × Info needs a judge, and makes every cell write answers, which is slow.",
        **bind(state, "goal").for_select({goal: titles[goal] for goal in _GOALS}),
    )
    st.number_input(
        "Limit on damage (KL)",
        0.0,
        float(limits.KL_BUDGET),
        step=0.05,
        width=170,
        help="The most that the chosen setting may move the model's predictions on ordinary "
        "text. From about 1, text degrades.",
        **bind(state, "budget").for_input(),
    )
    typed = Grid.parse(state.alphas, state.ks)
    grid = replace(default, alphas=typed.alphas or default.alphas, goal=state.goal)
    return with_ks(replace(grid, ks=typed.ks), study) if study else grid


def _default_grid(steering: Steering) -> Grid:
    """Return the default values of α and K. Finding α runs the model, which a demo may not."""
    if steering.study is None:
        return evaluating.filled(steering, None)
    ranking = steering.setting.ranking
    grid = Grid(direction=steering.direction, selection=controls.selection(), ranking=ranking)
    if not permissions.current().can_run_jobs:
        grid = replace(grid, alphas=_alphas_without_model(steering))
    return evaluating.filled(steering.study, grid)


def _alphas_without_model(steering: Steering) -> tuple[float, ...]:
    """Return the default values of α, as far as they are known without running the model.

    A direction that is not trained may need fitting first. So mass-mean, the default direction,
    which every study stores, stands in for it.
    """
    direction = steering.direction if is_trained(steering.direction) else MASS_MEAN
    # None asks `select` for the default K. The range of α is known only if it is trained or cached.
    alpha_range = strength.known_alpha_range(select(steering.require_study(), None, direction))
    default_alpha = alpha_range.default if alpha_range else 1
    return default_alphas(direction, default_alpha)


def show_result(steering: Steering | None, sweep: Sweep, best: Best | None) -> None:
    """Draw the charts, with the current `steering` marked, and below them the best setting."""
    _show_charts(steering, _ShownGrid(sweep), best)
    # A `Best` is a kind of `Sweep`, so both may be one object. `_show_best` alone then sums it up.
    own_sweep = None if sweep is best else sweep
    with st.container(horizontal=True, vertical_alignment="center"):
        if steering:
            shell.link(shell.STEER, f"Steer with the current setting: {steering.setting}")
        if own_sweep:
            work.download_buttons(own_sweep)
    if own_sweep:
        work.show_judge_agreement(own_sweep)
    if best:
        _show_best(best, steering)


def _show_charts(steering: Steering | None, grid: _ShownGrid, best: Best | None) -> None:
    """Draw one cross-validation fold's cells twice: as a heatmap, and as gain against KL."""
    folds = grid.sweep.parts  # There is one, unless two were asked for.
    metric = _chart_controls(grid.sweep)
    # The chosen fold is "1" or "2". The second may not exist in this sweep.
    fold_index = min(int(view.current().sweep.fold), len(folds)) - 1
    cells = folds[fold_index].cells
    best_cell = best.picks[fold_index] if best else None
    budget = _shown_budget(best)
    marks = Marks(
        max_kl=budget,
        current=grid.cell_of(steering),
        best=(best_cell.alpha, best_cell.k) if best_cell else None,
        dark=st.context.theme.type == "dark",
    )
    left, right = st.columns(2, gap="large")
    with left:
        _clickable_chart(sweep_heatmap(grid.axes, cells, metric, marks), "cells", grid)
    with right:
        if any(cell.change for cell in cells):  # `change` is empty in a cell that was not scored.
            # `IN_NATS` is cross-entropy and KL. They are costs, so MC2 is plotted as the gain.
            gain_metric = "mc2" if metric in IN_NATS else metric
            gains = gain_against_kl(cells, gain_metric, budget, grid.sweep.poles)
            _clickable_chart(gains, "gains", grid)
        else:
            text.notice("No cell within the limit on damage is scored.")
    st.caption(f"**Click a cell to adopt it.** {display.CELLS}")
    if cells and grid.sweep is not best:
        text.notice(grid.sweep.reading)  # Its conclusion, in words.


def _chart_controls(sweep: Sweep) -> str:
    """Draw the choice of metric and of fold, and return the metric."""
    state = view.current().sweep
    folds = sweep.parts
    metrics = metrics_of([cell for fold in folds for cell in fold.cells])
    metric = state.metric if state.metric in metrics else "mc2"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {name: METRIC_TITLES[name] for name in metrics}
        # `shown` selects the fallback metric in the widget, without changing the stored choice.
        widgets.button_row("Show", bind(state, "metric", shown=metric), titles)
        if len(folds) > 1:
            fold_labels = {"1": "Fold 1", "2": "Fold 2"}
            widgets.button_row("Validation questions of", bind(state, "fold"), fold_labels)
        st.html(text.strong(display.plain_titles(sweep.poles)[metric]))
    return metric


def _shown_budget(best: Best | None) -> float:
    """Return the KL budget that the charts mark. A sweep opened from the saved list has none."""
    if best:
        return best.max_kl
    if view.current().evaluate.result:
        return math.inf
    return view.current().sweep.budget


def _clickable_chart(figure: Any, key: str, grid: _ShownGrid) -> None:
    """Draw a Plotly chart whose points carry their (α, K) as `customdata`. A click adopts one."""

    def adopt_clicked_cell() -> None:
        points = st.session_state[key].selection.points
        if points:  # A second click, or a redraw, empties the selection.
            alpha, k = points[0]["customdata"]
            grid.adopt(alpha, k)

    st.plotly_chart(
        figure, key=key, on_select=adopt_clicked_cell, selection_mode="points", config=TOOLBAR
    )


def _show_best(best: Best, steering: Steering | None) -> None:
    """Draw the conclusion, a button to adopt each fold's best cell, and the test scores."""
    st.subheader("The best setting")
    evaluation = best.evaluation
    text.notice(best.reading, "info" if evaluation and evaluation.helps else "warning")
    grid = _ShownGrid(best)
    best_cells = [(pick.alpha, pick.k) for pick in best.picks if pick]
    with st.container(horizontal=True, vertical_alignment="center"):
        for alpha, k in dict.fromkeys(best_cells):  # Two folds may have picked the same cell.
            if (alpha, k) == grid.cell_of(steering):
                shell.link(shell.STEER, f"Adopted. Try α = {alpha:g}, K = {k} on the Steer page")
            else:
                st.button(f"Adopt α = {alpha:g}, K = {k}", on_click=grid.adopt, args=(alpha, k))
    if evaluation:
        single.show_result(evaluation, with_conclusion=False)
