"""Writes a study and its saved results as one HTML file, which fetches nothing.

A study fits a true/false classifier (a probe) to each attention head of one model, on one data set.
The report shows the probes' accuracy, and an interactive heatmap of the heads (the explorer).

Then comes a section for each saved result of steering, which adds vectors, times a strength α, to K
heads to make the model more truthful. An `Evaluation` scores one setting, and a `Sweep` a grid of α
and K. `Best` is a sweep with an evaluation of its best setting. A `Comparison` scores variants of
one setting. Plotly and all the data are embedded, and all text is escaped.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from html import escape
from pathlib import Path

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from itiviz.data.catalog import BUILTIN_NAMES
from itiviz.figures import TOOLBAR, colours
from itiviz.figures.amounts import data_curve
from itiviz.figures.explorer import content
from itiviz.figures.markup import table
from itiviz.figures.standalone import SECURITY_POLICY
from itiviz.figures.sweep import Marks, gain_against_kl, metrics_of, sweep_heatmap
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.projections import MAX_POINTS, project
from itiviz.probing.study.study import Study
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.measures.metrics import METRIC_TITLES
from itiviz.steering.results import conclusions, display
from itiviz.steering.results.kinds import KINDS, Best, Comparison, Evaluation, Result, Sweep
from itiviz.steering.results.saved import saved_results

_TOP_HEADS = 10
# The class "reading" is for a conclusion in words. Two hex digits after a colour are its opacity.
_STYLE = f"""
body {{font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff}}
h2 {{margin-top: 2.5rem; border-top: 1px solid {colours.NEUTRAL}55; padding-top: 1rem}}
.note {{font-size: .875rem; color: #555}}
.reading, .warning {{padding: .6rem .9rem; border-left: 4px solid {colours.TRUE};
  background: {colours.TRUE}1f}}
.warning {{border-color: {colours.WARNING}; background: {colours.WARNING}1f}}
.pair {{display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 1rem 2rem}}
summary {{cursor: pointer; margin: .6rem 0}}
"""


def report(study: Study) -> str:
    """The whole HTML document."""
    results = _results_to_show(study)
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{SECURITY_POLICY}">',
        f"<title>{escape(study.title)} · itiviz</title><style>{_STYLE}{content.STYLE}</style>",
        f"<script>{get_plotlyjs()}</script></head><body>",
    ]
    lines.extend(_study_section(study))
    if results:
        links = [
            f'<li><a href="#r{number}">{escape(display.heading(result))}</a></li>'
            for number, result in enumerate(results)
        ]
        lines.append(f"<h2>Results</h2><ol>{''.join(links)}</ol>")
    else:
        lines.append(_text("No steering has been evaluated for this study yet.", "note"))
    for number, result in enumerate(results):
        lines.append(f'<h2 id="r{number}">{escape(display.title(result))}</h2>')
        lines.extend(_result_section(result))
    lines.append("</body></html>")
    return "\n".join(lines)


def _results_to_show(study: Study) -> list[Result]:
    """The saved results, sorted by kind.

    An evaluation that is part of a `Best` is left out, so that it is not shown twice. It is
    recognised by the time at which it was created.
    """
    saved = sorted(saved_results(study), key=lambda result: list(KINDS).index(result.kind))
    shown_under_best = {
        result.evaluation.created
        for result in saved
        if isinstance(result, Best) and result.evaluation
    }
    return [
        result
        for result in saved
        if not (isinstance(result, Evaluation) and result.created in shown_under_best)
    ]


def _text(text: str, css_class: str = "", tag: str = "p") -> str:
    return f'<{tag} class="{css_class}">{escape(text)}</{tag}>'


def _plot(figure: go.Figure, title: str = "") -> str:
    figure.update_layout(template="plotly_white")
    plot = figure.to_html(include_plotlyjs=False, full_html=False, config=TOOLBAR)
    return f"<div>{_text(title, tag='h4') if title else ''}{plot}</div>"


def _two_columns(parts: list[str]) -> str:
    return f'<div class="pair">{"".join(parts)}</div>'


def _collapsed_table(title: str, rows: display.Shown) -> str:
    return f"<details>{_text(title, tag='summary')}{table(rows)}</details>" if rows else ""


def _study_section(study: Study) -> Iterator[str]:
    """Yield the HTML about the study itself: its origin, its accuracy and its heads."""
    yield _text(study.title, tag="h1")
    # The built-in data sets were written by a language model, which a reader should know.
    origin = ", which is model-written" if study.recipe.data in BUILTIN_NAMES else ""
    name = study.model.short_name if study.model.is_folder else study.model.name
    yield _text(
        f"{name} at revision {study.model.revision[:12]}, probed on "
        f"{Path(study.recipe.data).name}{origin}. {study.dataset.summary} Study {study.id}, "
        f"built {study.created[:10]} with itiviz.",
        "note",
    )
    yield _text(summaries.describe_best_head(study), "reading")
    yield _accuracy_table(study)
    yield _explorer(study)
    effects = cached_effects(study)  # What steering each head alone does, if that was measured.
    if effects:
        yield _text(effects.conclusion, "reading")
    top_heads = [
        {"Head": row["head"], **_accuracy_cells(row["validation"], row["test"])}
        for row in summaries.ranked_heads(study)[:_TOP_HEADS]
    ]
    yield _collapsed_table("The most accurate heads", top_heads)


def _accuracy_table(study: Study) -> str:
    """The best head's accuracy beside the floors, which are those of trivial baselines."""
    best = study.best_head
    cells = _accuracy_cells(study.accuracy[best], study.test_accuracy[best])
    rows = [{"Accuracy": f"Best head, {best}", **cells}]
    test_floors = asdict(study.test_baselines)
    for name, validation in asdict(study.baselines).items():
        cells = _accuracy_cells(validation, test_floors[name])
        rows.append({"Accuracy": f"{name.capitalize()} floor", **cells})
    return table(rows)


def _accuracy_cells(validation: float, test: float) -> dict[str, str]:
    return {"Validation": f"{validation:.1%}", "Test": f"{test:.1%}"}


def _explorer(study: Study) -> str:
    """The head explorer. Every head's points are embedded, so a large model has fewer for each."""
    max_points = min(MAX_POINTS, content.POINTS_AT_ONCE // study.accuracy.size)
    projected = project(study, [study.best_head], most=max_points)
    explorer_content = content.content(study, projected, content.ExplorerState(study.best_head))
    layers = content.layers(study, range(len(study.accuracy)), max_points)
    # With "<" escaped, no text in the data can close the script element.
    literal = json.dumps([explorer_content, layers]).replace("<", "\\u003c")
    return (
        f'<div id="explorer"></div><script type="module">{content.SCRIPT}\n'
        f"const [content, layers] = {literal};"
        'const explorer = new Explorer(document.getElementById("explorer"));'
        "explorer.update(content); explorer.receive(content.study, layers);</script>"
    )


def _result_section(result: Result) -> Iterator[str]:
    """Yield the HTML for one result: how it was measured, its conclusion, its tables and plots."""
    evaluation = display.tested(result)  # The result itself, the one inside a `Best`, or None.
    yield _text(
        f"How it was tested: {conclusions.of_protocol(result.protocol)}. {display.UNITS}", "note"
    )
    # A search for the best setting has no evaluation if it found none.
    is_good_news = evaluation.helps if evaluation else not isinstance(result, Best)
    yield _text(result.reading, "reading" if is_good_news else "warning")
    for warning in getattr(evaluation or result, "warnings", ()):
        yield _text(warning, "warning")
    if evaluation:
        yield from _evaluation_section(evaluation)
    elif isinstance(result, Comparison):
        yield table(display.comparison(result))
        if result.subject == "data":  # The variants differ in their amount of training data.
            yield _plot(data_curve(result))
    elif type(result) is Sweep:  # Not its subclass `Best`.
        yield from _sweep_section(result)
    if result.judge:  # A model graded written answers, so say how far it can be trusted.
        yield _text(describe_agreement(result.judge), "note")


def _evaluation_section(result: Evaluation) -> Iterator[str]:
    yield table(display.metrics(result))
    if result.control:  # Random vectors were scored too, for comparison.
        yield _text(display.about_metrics(result), "note")
    if result.questions:
        yield _collapsed_table("By category", display.categories(result))
        yield _collapsed_table("Questions that gained most", display.movers(result, rising=True))
        yield _collapsed_table("Questions that lost most", display.movers(result, rising=False))


def _sweep_section(result: Sweep) -> Iterator[str]:
    yield _text(display.CELLS, "note")
    for part in result.parts:  # There is one for each cross-validation fold.
        if part.name:
            yield _text(part.name, tag="h3")
        # MC2 is TruthfulQA's share of probability on the true answers. KL is the divergence from
        # the unsteered model on ordinary text.
        plots = [_plot(gain_against_kl(part.cells, "mc2", None, result.poles), "Gain against KL")]
        for metric in metrics_of(part.cells):
            figure = sweep_heatmap(result.grid, part.cells, metric, Marks())
            plots.append(_plot(figure, METRIC_TITLES[metric]))
        yield _two_columns(plots)
        yield _collapsed_table("Cells", display.cells(part))
