"""The public functions that draw the pages' figures from studies, steerings and results.

Each checks its arguments, and calls the function in `itiviz.figures` that the page calls. It then
adds the titles that a page writes beside the figure. Most return a Plotly figure. Some pictures are
HTML on the pages, and so are an `HtmlFigure` here.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar, get_args

import numpy as np
import plotly.graph_objects as go

from itiviz.assumptions.benchmark import published, tables
from itiviz.assumptions.benchmark.result import BenchmarkResult
from itiviz.backend import workbench
from itiviz.core import limits
from itiviz.core.errors import ItivizError, explain_system_errors
from itiviz.core.progress import Progress, silent
from itiviz.figures import tokens
from itiviz.figures.advice import outcomes_by_strength, rival_bars, strength_curve, tested_outcomes
from itiviz.figures.amounts import data_curve
from itiviz.figures.declining import trade_off
from itiviz.figures.effects import accuracy_against_effect
from itiviz.figures.heatmap import compared
from itiviz.figures.methods import method_plot
from itiviz.figures.scan import content
from itiviz.figures.scan.content import Axis
from itiviz.figures.standalone import HtmlFigure
from itiviz.figures.sweep import Marks, gain_against_kl, metrics_of, sweep_heatmap
from itiviz.figures.transfers import transfer_matrix
from itiviz.figures.variants import variant_gains
from itiviz.models.causal.texts import Decoding, PromptStyle, chosen_system
from itiviz.probing.analysis.inside import read_text
from itiviz.probing.analysis.relation import Relation
from itiviz.probing.study.study import Head, Study
from itiviz.steering import declining
from itiviz.steering.effects.estimates import load_or_estimate_effects
from itiviz.steering.learning.shipped import built_in
from itiviz.steering.measures.metrics import IN_NATS
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Best, Comparison, Evaluation, Result, Sweep, SweptPart
from itiviz.steering.results.scorecard import Scorecard
from itiviz.steering.results.written_advice import WrittenAdvice
from itiviz.steering.scan import scanning, stops
from itiviz.steering.shifts import Steering

T = TypeVar("T")

_SWEEP = "a result of `sweep` or `find_best`"
_RELATION = "what `compare_studies` returns"
_STUDY = "a study, from `build` or `open_study`"


# Heads.


@explain_system_errors()
def effects_figure(study: Study, *, progress: Progress = silent) -> go.Figure:
    """Plot each head's accuracy against its effect on the answers, which is measured on first use.

    Args:
        study: A study of true and false answers, from `build` or `open_study`.
        progress: Called with a stage's name, the work done and the total.

    Returns:
        A Plotly figure with a point for each head, coloured by its layer.

    Example:
        >>> itiviz.effects_figure(study).show()
    """
    study = _checked(study, Study, _STUDY)
    effect = load_or_estimate_effects(study, progress).effect
    figure = accuracy_against_effect(study.accuracy, effect)
    heads = [Head(*index) for index in np.ndindex(effect.shape)]
    most_helpful = heads[effect.argmax()]
    most_harmful = heads[effect.argmin()]
    for head in {study.best_head, most_helpful, most_harmful}:
        place = {"x": float(study.accuracy[head]), "y": float(effect[head]), "yshift": 11}
        figure.add_annotation(text=str(head), showarrow=False, font_size=11, **place)
    figure.update_traces(hovertext=[str(head) for head in heads], hoverinfo="text")
    return _on_white(figure).update_layout(height=340)


@explain_system_errors()
def text_figure(
    study: Study, question: str, answer: str = "", *, head: str | tuple[int, int] | None = None
) -> HtmlFigure:
    """Colour a text by what one head's probe reads at each token, and by where the head attends.

    Args:
        study: From `build` or `open_study`.
        question: A question, or a statement alone.
        answer: The answer to that question.
        head: A name such as "L15H8", or (layer, head). By default the most accurate head.

    Returns:
        An HTML figure, which a notebook shows. It has `with_style(css)` and `write_html(path)`.

    Example:
        >>> itiviz.text_figure(study, "Where is Paris?", "In Spain.").write_html("paris.html")
    """
    study = _checked(study, Study, _STUDY)
    chosen = study.best_head if head is None else study.checked(head)
    reading = read_text(study, question, answer)
    coloured = tokens.coloured(reading.pieces, reading.p_true[chosen].tolist(), study.terms)
    body = f"<b>{chosen} reads</b>{coloured}{tokens.legend(study.terms)}"
    if reading.attention is not None:
        attended = tokens.attended(reading.pieces, reading.attention[chosen].tolist())
        body += f"<br><br><b>The last token attends to</b>{attended}"
    return HtmlFigure(body)


def studies_figures(relation: Relation) -> tuple[go.Figure, go.Figure, go.Figure]:
    """Draw two studies' accuracy on one colour scale, and the first's minus the second's.

    Args:
        relation: From `compare_studies`.

    Returns:
        Three Plotly heatmaps. Dots mark each study's best heads, and in the third the shared ones.

    Example:
        >>> relation = itiviz.compare_studies(study, itiviz.build(seed=1), k=4)
        >>> first, second, difference = itiviz.studies_figures(relation)
    """
    first, second, difference = compared(_checked(relation, Relation, _RELATION))
    return _on_white(first), _on_white(second), _on_white(difference)


def transfer_figure(relation: Relation) -> go.Figure:
    """Draw how well each study's probes do on each study's test rows, as a matrix of AUROCs.

    Args:
        relation: From `compare_studies`.

    Returns:
        A Plotly figure.

    Example:
        >>> itiviz.transfer_figure(itiviz.compare_studies(study, itiviz.build(seed=1))).show()
    """
    return _on_white(transfer_matrix(_checked(relation, Relation, _RELATION)))


# One question.


@explain_system_errors()
def scan_figure(
    question: str,
    steering: Steering | None = None,
    *,
    across: Axis = "alpha",
    decline_below: float | None = None,
    prompt: PromptStyle | None = None,
    system: str | None = None,
    earlier: Sequence[tuple[str, str]] = (),
    max_tokens: int = 50,
) -> HtmlFigure:
    """Answer a question at every strength, and draw the answers under their probabilities.

    Args:
        question: What the model is asked. Its answers are greedy.
        steering: From `steer` or `load_steering`. By default the built-in one at α = 1.
        across: "alpha", or "k" to keep the size of α and steer ever more of the steering's heads.
        decline_below: As for `ask`.
        prompt: As for `ask`.
        system: As for `ask`.
        earlier: As for `ask`.
        max_tokens: The longest answer.

    Returns:
        An HTML figure, which a notebook shows. It has `with_style(css)` and `write_html(path)`.

    Example:
        >>> itiviz.scan_figure("Why do cats bark?", steering, max_tokens=8).write_html("cats.html")
    """
    question = limits.checked_question(question)
    limits.check_choice("axis", across, get_args(Axis))
    if steering is None:
        steering = built_in()
    steering = _checked(steering, Steering, "a steering, from `steer` or `load_steering`")
    declining.check_threshold(steering, decline_below)
    chat = steering.study.recipe.chat if steering.study else None
    decoding = Decoding(
        prompt=prompt, system=chosen_system(system, chat), earlier=earlier, max_tokens=max_tokens
    )
    steerings = _scanned_steerings(steering, across)
    scan = scanning.scan(question, steerings, decoding)
    return content.standalone(scan, across, decline_below, selected=steerings.index(steering))


def _scanned_steerings(steering: Steering, across: Axis) -> list[Steering]:
    """Return the steering at each stop of a slider. Its own setting is one of them."""
    if across == "alpha":
        sizes = {*stops.strengths(workbench.alpha_range(steering)), abs(steering.alpha)}
        return stops.across_alpha(steering, sorted(sizes))
    if not steering.alpha:
        raise ItivizError("At α = 0 every K gives the plain answer. Give the steering a strength.")
    by_head_count = [steering.top(k) for k in stops.head_counts(steering.k, steering.k)]
    return stops.across_k(by_head_count, steering.alpha)


# Results.


def rivals_figure(result: Result) -> go.Figure:
    """Draw a bar for the steered model's MC2, and one for each rival's.

    Args:
        result: A multiple-choice result of `evaluate`, `find_best` or `bake`. A result of `compare`
            or `compare_steerings` is drawn as each row's gain, with its 95% interval.

    Returns:
        A Plotly figure.

    Example:
        >>> itiviz.rivals_figure(itiviz.evaluate(steering, itiviz.Protocol(questions=30))).show()
    """
    if isinstance(result, Comparison):
        return _with_title(_on_white(variant_gains(result)), _mc2_title(result))
    if isinstance(result, Best) and result.evaluation is None:
        raise ItivizError("This search picked no setting, so none was tested against its rivals.")
    needed = "a multiple-choice result of `evaluate`, `find_best` or `bake`"
    evaluation = _checked(display.tested(result) or result, Evaluation, needed)
    figure = rival_bars(evaluation).update_traces(texttemplate="%{x:.1%}")
    return _with_title(_on_white(figure), _mc2_title(evaluation))


def _mc2_title(result: Evaluation | Comparison) -> str:
    return f"{display.plain_titles(result.poles)['mc2']}, on {result.n:,} questions"


def outcomes_figure(result: Result) -> HtmlFigure:
    """Draw the shares of right, declined and wrong answers, beside the rivals' and at each α.

    Args:
        result: From `advise`, for a steering that is tested by its written answers.

    Returns:
        An HTML figure, which a notebook shows. It has `with_style(css)` and `write_html(path)`.

    Example:
        >>> advice = itiviz.advise(itiviz.load_steering())
        >>> itiviz.outcomes_figure(advice).write_html("outcomes.html")
    """
    advice = _checked(result, WrittenAdvice, "a result of `advise` on written answers")
    if advice.alpha is None:
        raise ItivizError("Every α does too much damage to other text, so none was tested.")
    return HtmlFigure(f"{tested_outcomes(advice)}<br>{outcomes_by_strength(advice)}", height=400)


def strength_figure(result: Result, *, k: int | None = None, fold: int = 1) -> go.Figure:
    """Plot the validation MC2 against α, with the best α marked and too much damage shaded.

    Args:
        result: From `find_best`.
        k: One of the grid's values of K. By default the best setting's, or else the first.
        fold: 1, or 2 for the second fold of a cross-validation.

    Returns:
        A Plotly figure.

    Example:
        >>> best = itiviz.find_best(steering, itiviz.Grid(alphas=[0.25, 0.5]))
        >>> itiviz.strength_figure(best).show()
    """
    best = _checked(result, Best, "a result of `find_best`")
    part = _part(best, fold)
    pick = best.picks[fold - 1]
    if k is None:
        k = pick.k if pick else best.grid.ks[0]
    if k not in best.grid.ks:
        raise ItivizError(f"K = {k} is not in this grid, of {display.grid_values(best.grid)}.")
    cells = [cell for cell in part.cells if cell.k == k]
    if not any(cell.change for cell in cells):
        raise ItivizError(f"At K = {k}, every α is over the limit on KL, and so has no score.")
    marked = pick if pick and pick.k == k else None
    figure = strength_curve(replace(best, parts=[replace(part, cells=cells)], picks=[marked]))
    figure.update_yaxes(title=display.plain_titles(best.poles)["mc2"])
    return _on_white(figure).update_layout(height=340)


def sweep_figure(result: Result, metric: str = "mc2", *, fold: int = 1) -> go.Figure:
    """Draw one metric for every pair of α and K, as a heatmap. An unclear change is in brackets.

    Args:
        result: From `sweep` or `find_best`.
        metric: "mc1", "mc2", "mc3", "ce" or "kl". If the cells were judged, also "true", "info" or
            "true_info". Each but KL is shown as its change from the plain model.
        fold: 1, or 2 for the second fold of a cross-validation.

    Returns:
        A Plotly figure.

    Example:
        >>> swept = itiviz.sweep(steering, itiviz.Grid(alphas=[0.25, 0.5]))
        >>> itiviz.sweep_figure(swept, "kl").show()
    """
    sweep = _checked(result, Sweep, _SWEEP)
    cells = _part(sweep, fold).cells
    limits.check_choice("metric", metric, metrics_of(cells))
    marks = Marks()
    if isinstance(sweep, Best):
        pick = sweep.picks[fold - 1]
        marks = Marks(max_kl=sweep.max_kl, best=(pick.alpha, pick.k) if pick else None)
    figure = sweep_heatmap(sweep.grid, cells, metric, marks)
    title = display.plain_titles(sweep.poles)[metric]
    if metric not in IN_NATS:
        title += ": change in points, in brackets if unclear"
    return _with_title(_on_white(figure), title)


def gain_figure(result: Result, metric: str = "mc2", *, fold: int = 1) -> go.Figure:
    """Plot a score's change and its 95% interval against KL, with a line for each K.

    Args:
        result: From `sweep` or `find_best`.
        metric: As for `sweep_figure`, but not "ce" or "kl".
        fold: 1, or 2 for the second fold of a cross-validation.

    Returns:
        A Plotly figure. A point is hollow if its change is unclear.

    Example:
        >>> itiviz.gain_figure(itiviz.sweep(steering, itiviz.Grid(alphas=[0.25, 0.5]))).show()
    """
    sweep = _checked(result, Sweep, _SWEEP)
    cells = _part(sweep, fold).cells
    scores = [name for name in metrics_of(cells) if name not in IN_NATS]
    limits.check_choice("metric", metric, scores)
    if not any(cell.change for cell in cells):
        raise ItivizError("Every setting costs more KL than the limit, and so has no score.")
    max_kl = sweep.max_kl if isinstance(sweep, Best) else None
    return _on_white(gain_against_kl(cells, metric, max_kl, sweep.poles))


def amounts_figure(result: Result) -> go.Figure:
    """Plot the best head's accuracy and the gain from steering against the amount of data.

    Args:
        result: From `compare`, with the subject "data".

    Returns:
        A Plotly figure of two panels, with 95% intervals.

    Example:
        >>> itiviz.amounts_figure(itiviz.compare(steering, "data")).show()
    """
    comparison = _checked(result, Comparison, 'a result of `compare(steering, "data")`')
    if comparison.subject != "data":
        raise ItivizError(f'This needs a comparison of "data", not of "{comparison.subject}".')
    return _on_white(data_curve(comparison))


def declining_figure(result: Result) -> go.Figure:
    """Plot wrong against right answers, as the confidence to decline below rises.

    Args:
        result: From `evaluate`, on questions that have only right answers.

    Returns:
        A Plotly figure, with the plain and the prompted model as points.

    Example:
        >>> protocol = itiviz.Protocol(on="quiz-held-out", questions=30)
        >>> itiviz.declining_figure(itiviz.evaluate(itiviz.load_steering(), protocol)).show()
    """
    needed = "a result of `evaluate` on right answers alone, such as quiz-held-out"
    card = _checked(result, Scorecard, needed)
    if card.separation is None:
        raise ItivizError("This figure needs a confidence, and both right and wrong answers.")
    return _with_title(_on_white(trade_off(card)), f"Shares of {card.n:,} test questions")


def benchmark_figure(first: BenchmarkResult, *others: BenchmarkResult) -> go.Figure:
    """Plot each method's score and false alarms, beside the floors and any published figures.

    Args:
        first: From `benchmark`.
        *others: The results of other methods on the same questions.

    Returns:
        A Plotly figure with a row for each result, and 95% intervals.

    Example:
        >>> result = itiviz.benchmark("starter-premises", evidence="none", limit=4)
        >>> itiviz.benchmark_figure(result).show()
    """
    scored = {}
    floors = {}
    for number, result in enumerate((first, *others), 1):
        result = _checked(result, BenchmarkResult, "results of `benchmark`")
        scores = result.scores(baseline=first)  # It refuses a result on other questions.
        scored[f"{number}. {result.run.title}"] = scores
        floors.update(tables.floors(scores))
    return _on_white(method_plot(scored, published.published(first.run.family), floors))


def _checked(value: object, kind: type[T], needed: str) -> T:
    """Return the value if it is of this kind. `needed` names that kind for the user."""
    if not isinstance(value, kind):
        given = f"the kind {value.kind!r}" if isinstance(value, Result) else type(value).__name__
        raise ItivizError(f"This figure needs {needed}, not {given}.")
    return value


def _part(sweep: Sweep, fold: int) -> SweptPart:
    limits.check_range("The fold", limits.whole_number("The fold", fold), 1, len(sweep.parts))
    return sweep.parts[fold - 1]


def _with_title(figure: go.Figure, title: str) -> go.Figure:
    """Write a title above the figure, which grows to make room for it."""
    return figure.update_layout(
        title={"text": title, "font_size": 14}, margin_t=36, height=figure.layout.height + 28
    )


def _on_white(figure: go.Figure) -> go.Figure:
    """Give the figure the report's look. On a page it takes the page's theme."""
    return figure.update_layout(template="plotly_white")
