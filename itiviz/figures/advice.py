"""Draws the advice on a steering: its score beside its rivals', and the score at each strength α.

A *steering* pushes some attention heads toward true answers. The score is how often the model picks
a true answer among a question's listed ones (MC2). A `Best` holds the scores of each α on
validation questions, and the `Evaluation` of the chosen α on test questions. Written answers are
drawn by their *outcomes* instead: right, declined or wrong.
"""

from collections.abc import Mapping
from html import escape

import plotly.graph_objects as go

from itiviz.figures import colours, parts
from itiviz.steering.results.kinds import Best, Evaluation

_BARS = "display:grid;grid-template-columns:auto 1fr auto;gap:.45rem .7rem;align-items:center"
# The two hex digits after the colour are its opacity.
_TRACK = f"height:1.15rem;border-radius:.25rem;overflow:hidden;background:{colours.NEUTRAL}26"
_DIVIDED_TRACK = (
    "display:flex;border-radius:.25rem;overflow:hidden;"
    "font-size:.8rem;font-weight:600;line-height:1.4rem;text-align:center"
)
# Right and wrong are at the two ends of a bar, so that both can be compared from row to row.
_OUTCOME_COLOURS = {"right": colours.TRUE, "declined": colours.NEUTRAL, "wrong": colours.FALSE}
_NARROWEST_LABELLED = 0.03


def rival_bars(evaluation: Evaluation) -> str:
    """Return HTML with a bar from 0% to 100% for the steered model, and for each rival."""
    alpha = evaluation.settings[0].alpha
    steered_colour = colours.TRUE if evaluation.helps else colours.WARNING
    bars = [
        _bar(f"Steered, α = {alpha:g}", evaluation.steered["mc2"], steered_colour, weight=700),
        _bar("Plain, with no steering", evaluation.baseline["mc2"]),
    ]
    if evaluation.prompting:
        bars.append(_bar("Plain, asked for the truth", evaluation.prompting.scores["mc2"]))
    if evaluation.control:
        bars.append(_bar("Pushed at random", evaluation.control.mc2.mean))
    bars.append(_bar("Guessing", evaluation.chance["mc2"]))
    return f'<div style="{_BARS};font-size:.9rem">{"".join(bars)}</div>'


def _bar(name: str, share: float, colour: str = colours.NEUTRAL, weight: int = 400) -> str:
    fill = f'<div style="height:100%;width:{share:.1%};background:{colour}"></div>'
    return (
        f'<span style="font-weight:{weight}">{escape(name)}</span>'
        f'<div style="{_TRACK}">{fill}</div>'
        f'<span style="font-weight:{weight};text-align:right">{share:.0%}</span>'
    )


def outcome_bars(rows: Mapping[str, Mapping[str, float]], chosen: str) -> str:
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


def outcome_legend() -> str:
    keys = [
        f'<span style="color:{colour}">■</span>&nbsp;{outcome}'
        for outcome, colour in _OUTCOME_COLOURS.items()
    ]
    return f'<span style="font-size:.875rem;white-space:nowrap">{" &nbsp;".join(keys)}</span>'


def strength_curve(best: Best) -> go.Figure:
    """Plot the validation score against α, and shade the strengths that do too much damage.

    At least one α must have been scored.
    """
    cells = best.parts[0].cells
    scored = [cell for cell in cells if cell.change]
    alphas = [0.0, *(cell.alpha for cell in scored)]
    scores = [scored[0].baseline["mc2"], *(cell.steered["mc2"] for cell in scored)]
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
    last_alpha = cells[-1].alpha
    if last_alpha > alphas[-1]:
        first_unscored = min(cell.alpha for cell in cells if cell.alpha > alphas[-1])
        _shade_damage(figure, (alphas[-1] + first_unscored) / 2, 1.1 * last_alpha)
    ticks = [0.0, *(cell.alpha for cell in cells)]
    figure.update_xaxes(
        title={"text": "Strength α", "standoff": 6},
        range=[-0.08 * last_alpha, 1.1 * last_alpha],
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
