"""Draws the advice on a steering: its score beside its rivals', and the score at each strength α.

A *steering* pushes some attention heads toward true answers. The score is the model's chance of
picking a true answer among a question's listed ones (MC2). A `Best` holds the scores of each α on
validation questions, and the `Evaluation` of the chosen α on test questions. Written answers are
drawn by their *outcomes* instead: right, declined or wrong.
"""

from collections.abc import Mapping
from html import escape
from typing import NamedTuple

import plotly.graph_objects as go

from itiviz.figures import colours, parts
from itiviz.steering.results.kinds import Best, Evaluation
from itiviz.steering.results.written_advice import STEERED, WAYS, WrittenAdvice, shares_of

_BARS = "display:grid;grid-template-columns:auto 1fr auto;gap:.45rem .7rem;align-items:center"
_DIVIDED_TRACK = (
    "display:flex;border-radius:.25rem;overflow:hidden;"
    "font-size:.8rem;font-weight:600;line-height:1.4rem;text-align:center"
)
# Right and wrong are at the two ends of a bar, so that both can be compared from row to row.
_OUTCOME_COLOURS = {"right": colours.TRUE, "declined": colours.NEUTRAL, "wrong": colours.FALSE}
_NARROWEST_LABELLED = 0.03
_BAR_PIXELS = 30


class _Bar(NamedTuple):
    name: str
    share: float
    colour: str = colours.NEUTRAL


def rival_bars(evaluation: Evaluation) -> go.Figure:
    """Draw a bar from 0% to 100% for the steered model, and for each rival."""
    # With cross-validation, each fold may have its own α.
    alphas = " and ".join(dict.fromkeys(f"{setting.alpha:g}" for setting in evaluation.settings))
    steered_colour = colours.TRUE if evaluation.helps else colours.WARNING
    bars = [
        _Bar(f"<b>Steered, α = {alphas}</b>", evaluation.steered["mc2"], steered_colour),
        _Bar("Plain, with no steering", evaluation.baseline["mc2"]),
    ]
    if evaluation.prompting:
        name = f"Plain, asked for {evaluation.poles.subject}"
        bars.append(_Bar(name, evaluation.prompting.scores["mc2"]))
    if evaluation.control:
        bars.append(_Bar("Pushed at random", evaluation.control.mc2.mean))
    bars.append(_Bar("Guessing", evaluation.chance["mc2"]))
    trace = go.Bar(
        x=[bar.share for bar in bars],
        y=[bar.name for bar in bars],
        text=[f"{bar.share:.0%}" for bar in bars],
        marker_color=[bar.colour for bar in bars],
        orientation="h",
        textposition="auto",
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    return go.Figure(trace).update_layout(
        xaxis={"range": [0, 1], "tickformat": ".0%", "fixedrange": True},
        yaxis={"autorange": "reversed", "fixedrange": True, "ticksuffix": " ", "tickfont_size": 14},
        bargap=0.3,
        margin={**parts.TIGHT_MARGIN, "r": 24},  # Room for the axis's last label.
        height=_BAR_PIXELS * (len(bars) + 1),
    )


def tested_outcomes(advice: WrittenAdvice) -> str:
    """Return HTML with a title, a legend, and a bar for the steered model and for each rival."""
    steered = f"{STEERED}, α = {advice.alpha:g}"
    rows = {steered if way == STEERED else way: shares_of(advice.outcomes(way)) for way in WAYS}
    title = f"<b>The answers to {len(advice.questions):,} test questions</b>"
    return f"{title} {_outcome_legend()}{_outcome_bars(rows, steered)}"


def outcomes_by_strength(advice: WrittenAdvice) -> str:
    """Return HTML with a title, and a bar for each α that was tried on validation questions."""
    tried = [strength for strength in advice.strengths if strength.outcomes]
    rows = {f"α = {strength.alpha:g}": shares_of(strength.outcomes) for strength in tried}
    title = f"<b>How α was chosen, on {len(tried[0].outcomes):,} other questions</b>"
    return f"{title}{_outcome_bars(rows, f'α = {advice.alpha:g}')}"


def _outcome_bars(rows: Mapping[str, Mapping[str, float]], chosen: str) -> str:
    """Return HTML with a bar for each row, divided into its shares of each outcome."""
    cells = []
    for name, shares in rows.items():
        weight = 700 if name == chosen else 400
        segments = [_segment(outcome, shares[outcome]) for outcome in _OUTCOME_COLOURS]
        cells.append(f'<span style="font-weight:{weight}">{escape(name)}</span>')
        cells.append(f'<div style="{_DIVIDED_TRACK}">{"".join(segments)}</div>')
    layout = f"{_BARS};grid-template-columns:auto 1fr;margin-top:.5rem;font-size:.9rem"
    return f'<div style="{layout}">{"".join(cells)}</div>'


def _segment(outcome: str, share: float) -> str:
    label = f"{share:.0%}" if share >= _NARROWEST_LABELLED else ""
    style = (
        f"width:{share:.1%};min-width:fit-content;background:{_OUTCOME_COLOURS[outcome]};color:#fff"
    )
    about = f"{share:.0%} {outcome}"
    return f'<div role="img" aria-label="{about}" title="{about}" style="{style}">{label}</div>'


def _outcome_legend() -> str:
    keys = [
        f'<span style="color:{colour}">■</span>&nbsp;{outcome}'
        for outcome, colour in _OUTCOME_COLOURS.items()
    ]
    return f'<span style="font-size:.875rem;white-space:nowrap">{" &nbsp;".join(keys)}</span>'


def strength_curve(best: Best) -> go.Figure:
    """Plot the validation score against α, and shade the strengths that do too much damage.

    At least one α must have been scored.
    """
    cells = sorted(best.parts[0].cells, key=lambda cell: cell.alpha)
    scored = [cell for cell in cells if cell.change]
    score_at = {cell.alpha: cell.steered["mc2"] for cell in scored}
    score_at[0.0] = scored[0].baseline["mc2"]
    alphas = sorted(score_at)
    scores = [score_at[alpha] for alpha in alphas]
    figure = go.Figure()
    figure.add_scatter(
        x=alphas,
        y=scores,
        text=[f"{score:.0%}" for score in scores],
        textposition="top center",
        mode="lines+markers+text",
        line={"color": colours.TRUE, "width": 2.5},
        marker={"size": 8},
        hovertemplate="α = %{x}: %{y:.1%}<extra></extra>",
    )
    pick = best.picks[0]
    if pick:
        figure.add_scatter(
            x=[pick.alpha],
            y=[pick.steered["mc2"]],
            text=["<b>best</b>"],
            textposition="bottom center",
            mode="markers+text",
            marker={"size": 13, "color": colours.SELECTED},
            hoverinfo="skip",
        )
    ticks = sorted({0.0, *(cell.alpha for cell in cells)})
    width = ticks[-1] - ticks[0]
    left, right = ticks[0] - 0.08 * width, ticks[-1] + 0.1 * width
    if ticks[-1] > alphas[-1]:
        first_unscored = min(cell.alpha for cell in cells if cell.alpha > alphas[-1])
        _shade_damage(figure, (alphas[-1] + first_unscored) / 2, right)
    figure.update_xaxes(
        title={"text": "Strength α", "standoff": 6},
        range=[left, right],
        tickvals=ticks,
        ticktext=[f"{alpha:g}" for alpha in ticks],
        fixedrange=True,
        zeroline=False,
    )
    # The axis spans at least ten points, so that a change of one point does not look large.
    y_range = [min(scores) - 0.05, max(scores) + 0.05]
    figure.update_yaxes(range=y_range, tickformat=".0%", fixedrange=True, nticks=5)
    return figure.update_layout(height=235, margin=parts.TIGHT_MARGIN, showlegend=False)


def _shade_damage(figure: go.Figure, start: float, end: float) -> None:
    figure.add_vrect(start, end, fillcolor=colours.FALSE, opacity=0.1, line_width=0)
    figure.add_annotation(
        text="Too much<br>damage to<br>ordinary text",
        x=(start + end) / 2,
        y=0.5,
        yref="paper",
        showarrow=False,
    )
