"""A study and its saved results as one HTML file, which fetches nothing."""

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
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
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
    saved = sorted(saved_results(study), key=lambda result: list(KINDS).index(result.kind))
    # A best setting's section shows its evaluation, which is also saved by itself.
    picked = {
        result.evaluation.created
        for result in saved
        if isinstance(result, Best) and result.evaluation
    }
    results = [r for r in saved if not (isinstance(r, Evaluation) and r.created in picked)]
    links = (
        f'<li><a href="#r{i}">{escape(display.heading(r))}</a></li>' for i, r in enumerate(results)
    )
    sections = [f"<h2>Results</h2><ol>{''.join(links)}</ol>"] if results else []
    for number, result in enumerate(results):
        sections += [f'<h2 id="r{number}">{escape(display.title(result))}</h2>', *_result(result)]
    nothing = _text("No steering has been evaluated for this study yet.", "note")
    return "\n".join(
        (
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{escape(study.title)} · itiviz</title><style>{_STYLE}{content.STYLE}</style>",
            f"<script>{get_plotlyjs()}</script></head><body>",
            *_study(study),
            *(sections or [nothing]),
            "</body></html>",
        )
    )


def _text(text: str, kind: str = "", tag: str = "p") -> str:
    return f'<{tag} class="{kind}">{escape(text)}</{tag}>'


def _plot(figure: go.Figure, title: str = "") -> str:
    figure.update_layout(template="plotly_white")
    plot = figure.to_html(include_plotlyjs=False, full_html=False, config=TOOLBAR)
    return f"<div>{_text(title, tag='h4') if title else ''}{plot}</div>"


def _pair(*parts: str) -> str:
    return f'<div class="pair">{"".join(parts)}</div>'


def _folded(title: str, rows: display.Shown) -> str:
    return f"<details>{_text(title, tag='summary')}{table(rows)}</details>" if rows else ""


def _study(study: Study) -> Iterator[str]:
    best, floors = study.best_head, asdict(study.test_baselines)
    yield _text(study.title, tag="h1")
    origin = ", which is model-written" if study.recipe.data in BUILTIN_NAMES else ""
    name = study.model.short_name if study.model.is_folder else study.model.name
    yield _text(
        f"{name} at revision {study.model.revision[:12]}, probed on "
        f"{Path(study.recipe.data).name}{origin}. {study.dataset.summary} Study {study.id}, "
        f"built {study.created[:10]} with itiviz.",
        "note",
    )
    yield _text(summaries.describe_best_head(study), "reading")
    scores = {
        f"Best head, {best}": (study.accuracy[best], study.test_accuracy[best]),
        **{f"{k.capitalize()} floor": (v, floors[k]) for k, v in asdict(study.baselines).items()},
    }
    yield table(
        [
            {"Accuracy": k, "Validation": f"{a:.1%}", "Test": f"{b:.1%}"}
            for k, (a, b) in scores.items()
        ]
    )
    yield _explorer(study)
    if effects := cached_effects(study):
        yield _text(effects.conclusion, "reading")
    top = summaries.ranked_heads(study)[:_TOP_HEADS]
    yield _folded(
        "The most accurate heads",
        [
            {"Head": r["head"], "Validation": f"{r['validation']:.1%}", "Test": f"{r['test']:.1%}"}
            for r in top
        ],
    )


def _explorer(study: Study) -> str:
    """With every head's points, so a large model has fewer of them."""
    most = min(MAX_POINTS, content.POINTS_AT_ONCE // study.accuracy.size)
    projected = project(study, [study.best_head], most=most)
    given = (
        content.content(study, projected, content.Look(study.best_head)),
        content.layers(study, range(len(study.accuracy)), most),
    )
    literal = json.dumps(given).replace("<", "\\u003c")
    return (
        f'<div id="explorer"></div><script type="module">{content.SCRIPT}\n'
        f"const [content, layers] = {literal};"
        'const explorer = new Explorer(document.getElementById("explorer"));'
        "explorer.update(content); explorer.receive(content.study, layers);</script>"
    )


def _result(result: Result) -> Iterator[str]:
    scored = display.tested(result)
    yield _text(f"Protocol: {conclusions.of_protocol(result.protocol)}. {display.UNITS}", "note")
    helps = scored.helps if scored else not isinstance(result, Best)
    yield _text(result.reading, "reading" if helps else "warning")
    yield from (_text(text, "warning") for text in getattr(scored or result, "warnings", ()))
    if scored:
        yield from _evaluation(scored)
    elif isinstance(result, Comparison):
        yield table(display.comparison(result))
        yield _plot(data_curve(result)) if result.subject == "data" else ""
    elif type(result) is Sweep:
        yield from _sweep(result)
    if result.judge:
        yield _text(describe_agreement(result.judge), "note")


def _evaluation(result: Evaluation) -> Iterator[str]:
    yield table(display.metrics(result))
    if result.control:
        yield _text(display.about_metrics(result), "note")
    if result.questions:
        yield _folded("By category", display.categories(result))
        yield _folded("Questions that gained most", display.movers(result, rising=True))
        yield _folded("Questions that lost most", display.movers(result, rising=False))


def _sweep(result: Sweep) -> Iterator[str]:
    yield _text(display.CELLS, "note")
    for part in result.parts:
        cells = part.cells
        yield _text(part.name, tag="h3") if part.name else ""
        yield _pair(
            _plot(gain_against_kl(cells, "mc2", None), "Gain against KL"),
            *(
                _plot(sweep_heatmap(result.grid, cells, m, Marks()), METRIC_TITLES[m])
                for m in metrics_of(cells)
            ),
        )
        yield _folded("Cells", display.cells(part))
