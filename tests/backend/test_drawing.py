"""Every figure of the pages is drawn from public objects, and holds their numbers."""

import json
import re

import numpy as np
import pytest

import itiviz
from itiviz.steering.evaluation import best
from tests import quizzing

QUICK = itiviz.Protocol(questions=4, control=False)


@pytest.fixture
def steering(tiny_study):
    return itiviz.steer(tiny_study, alpha=1, heads=4)


def test_the_figures_of_studies(tiny_study, tiny_folder, contrast_csv):
    (points,) = itiviz.effects_figure(tiny_study).data
    effects = itiviz.effects(tiny_study).loc[list(points.hovertext)]
    np.testing.assert_allclose([points.x, points.y], [effects["accuracy"], effects["effect"]])

    other = itiviz.build(tiny_folder, contrast_csv, seed=1)
    relation = itiviz.compare_studies(tiny_study, other, k=2)
    first, second, difference = (figure.data[0].z for figure in itiviz.studies_figures(relation))
    np.testing.assert_allclose(first, tiny_study.accuracy)
    np.testing.assert_allclose(difference, first - second, atol=1e-6)
    own = relation.transfers[0]
    assert itiviz.transfer_figure(relation).data[0].z[0, 0] == pytest.approx(own.auroc.mean)


def test_a_text_is_drawn_as_text_restyled_and_saved(tiny_study, tmp_path):
    figure = itiviz.text_figure(tiny_study, "<b>Why?", "So.", head="L1H2")
    saved = figure.with_style("b {color: red}").write_html(tmp_path / "a.html").read_text("utf-8")
    (p_true,) = itiviz.read_texts(tiny_study, [("<b>Why?", "So.")], "L1H2")["p_true"]
    assert float(re.findall(r"P\(true\) ([\d.]+)", saved)[-1]) == pytest.approx(p_true, abs=0.01)
    assert "b {color: red}" in saved
    assert "&lt;" in saved
    assert figure._repr_html_().count("<") == 2  # The frame's own two tags.


@pytest.mark.parametrize("across", ["alpha", "k"])
def test_a_scan_marks_the_answer_that_ask_gives(across, steering):
    html = itiviz.scan_figure("Why?", steering, across=across, max_tokens=3).to_html()
    literal, selected = re.search(r"picture\.draw\((.*)\); picture\.select\((\d+)", html).groups()
    stop = json.loads(literal)["stops"][int(selected)]
    assert stop["setting"] == "α = +1, K = 4"
    assert stop["answer"].removesuffix(" …") == itiviz.ask("Why?", steering, max_tokens=3).steered


def test_the_figures_of_a_search(tiny_study, monkeypatch):
    # A random model need not gain anywhere, so the last cell is picked whatever its score.
    monkeypatch.setattr(best, "best_cell", lambda cells, *_: cells[-1])
    grid = itiviz.Grid(alphas=[-1, 2], ks=[1, 4])
    result = itiviz.find_best(tiny_study, grid, QUICK, max_kl=50)
    cells = {(cell["alpha"], cell["k"]): cell for cell in result["parts"][0]["cells"]}

    curve, pick = itiviz.strength_figure(result).data
    assert (curve.x, pick.x) == ((-1, 0, 2), (2,))
    assert curve.y[0] == pytest.approx(cells[-1, 4]["steered"]["mc2"])
    (curve,) = itiviz.strength_figure(result, k=1).data
    assert curve.y[2] == pytest.approx(cells[2, 1]["steered"]["mc2"])

    squares, labels = itiviz.sweep_figure(result, "kl").data
    assert squares.z[0][1] == pytest.approx(cells[2, 1]["kl"])
    assert "best" in labels.text[-1]
    line = itiviz.gain_figure(result, "mc3").data[1]
    assert line.y[1] == pytest.approx(100 * cells[2, 4]["change"]["mc3"]["mean"])
    scores = [result["evaluation"][name]["mc2"] for name in ("steered", "baseline", "chance")]
    assert itiviz.rivals_figure(result).data[0].x == pytest.approx(scores)

    mistakes = {
        "not in this grid": lambda: itiviz.strength_figure(result, k=3),
        "The fold": lambda: itiviz.sweep_figure(result, fold=2),
        "metric": lambda: itiviz.gain_figure(result, "kl"),
        "not the kind 'best'": lambda: itiviz.declining_figure(result),
        "needs a multiple-choice result": lambda: itiviz.rivals_figure(tiny_study),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(itiviz.ItivizError, match=message):
            mistake()


def test_the_figure_of_amounts_of_data(steering):
    result = itiviz.compare(steering, "data", QUICK)
    _, gains = itiviz.amounts_figure(result).data
    assert gains.y == pytest.approx([100 * row["change"]["mc2"]["mean"] for row in result["rows"]])
    assert itiviz.rivals_figure(result).data[0].x == pytest.approx(gains.y)
    with pytest.raises(itiviz.ItivizError, match="needs a study, not Steering"):
        itiviz.heatmap(steering)


def test_the_figure_of_declining(quiz_study):
    result = itiviz.evaluate(itiviz.steer(quiz_study, alpha=1), itiviz.Protocol(questions=20))
    plain = result["rows"][0]
    (point,) = itiviz.declining_figure(result).select_traces({"name": plain["name"]})
    assert point.y == pytest.approx([plain["shares"]["wrong"]["mean"]])


@pytest.mark.usefixtures("scripted")
def test_the_figure_of_a_benchmark(premise_csv):
    result = itiviz.benchmark(premise_csv, evidence="none", limit=4)
    assert itiviz.benchmark_figure(result, result).data[0].x == pytest.approx([result.accuracy] * 2)
    with pytest.raises(itiviz.ItivizError, match="other questions"):
        itiviz.benchmark_figure(result, itiviz.benchmark(premise_csv, evidence="none", limit=2))


@pytest.mark.usefixtures("counting_model")
def test_the_figure_of_written_outcomes(steering, tiny_model, contrast_csv, monkeypatch):
    monkeypatch.setattr("itiviz.confidence.grading._by_entailment", lambda *_: "wrong")
    gated = quizzing.with_gate(steering, tiny_model, intercept=-5)
    advice = itiviz.advise(gated, itiviz.Protocol(on=str(contrast_csv), questions=4))
    outcomes = [row["steered_outcome"] for row in advice.tables()["answers"]]
    drawn = re.findall(r'aria-label="(\d+)% (\w+)"', itiviz.outcomes_figure(advice).to_html())
    for percent, outcome in drawn[:3]:
        assert int(percent) == round(100 * outcomes.count(outcome) / len(outcomes))
    assert {outcome for _, outcome in drawn} == {"right", "declined", "wrong"}
    assert advice["reading"].startswith("Too few questions to tell.")
    with pytest.raises(itiviz.ItivizError, match="written answers, not the kind 'best'"):
        itiviz.outcomes_figure(itiviz.advise(steering, QUICK))
