import numpy as np
import pytest

import itiviz
from itiviz.assumptions.benchmark.published import published
from itiviz.data.dataset import Dataset, Row
from itiviz.figures.methods import method_plot
from itiviz.figures.scatter import scatter
from itiviz.probing.analysis.projections import Projection
from itiviz.probing.study.study import Head


@pytest.mark.parametrize("sort", [False, True])
def test_every_marker_sits_on_its_own_heads_cell(sort, tiny_study):
    best = tiny_study.best_head
    figure = itiviz.heatmap(tiny_study, marked=[best], selected=best, sort=sort)
    cells, dots, targets = figure.data
    where = {
        f"L{y}H{data[0]:g}": (y, x)
        for x, y, data in zip(targets.x, targets.y, targets.customdata, strict=True)
    }
    assert len(set(where.values())) == tiny_study.accuracy.size
    assert all(cells.z[at] == tiny_study.accuracy[Head.parse(name)] for name, at in where.items())
    assert (dots.y[0], dots.x[0]) == where[str(best)]
    assert figure.layout.shapes[0].x0 == dots.x[0] - 0.5
    assert (np.diff(cells.z, axis=1) <= 0).all() == sort


@pytest.fixture
def plane():
    """True rows around (3, 0) and false rows around (-3, 1), in ten categories."""
    labels = np.arange(200) % 2 == 0
    points = np.random.default_rng(0).normal(size=(200, 2)) + np.where(
        labels[:, None], (3, 0), (-3, 1)
    )
    rows = (Row("<img src=x>", "a & b", bool(y), f"<i>{n % 10}") for n, y in enumerate(labels))
    return Projection(
        (Head(0, 0),), Dataset("contrast", tuple(rows)), points, ("x", "y"), np.eye(2), 0.0
    )


def test_contours_and_marginals_peak_on_their_points(plane):
    contour, top, side, points = scatter(plane).data[:4]
    row, column = np.unravel_index(np.argmax(contour.z), contour.z.shape)
    assert (points.name, points.x.mean()) == ("true", pytest.approx(3, abs=0.3))
    assert (contour.x[column], contour.y[row]) == pytest.approx((3, 0), abs=0.7)
    assert (top.x[np.argmax(top.y)], side.y[np.argmax(side.x)]) == pytest.approx((3, 0), abs=0.7)


def test_the_arrow_runs_from_the_false_mean_along_the_shift(plane):
    (arrow,) = scatter(plane, shift=np.array([[[2.0, -1.0]]])).select_traces({"name": "shift"})
    start, end = np.array([arrow.x, arrow.y]).T
    assert start == pytest.approx(plane.points[1::2].mean(axis=0))
    assert end - start == pytest.approx((2, -1))
    assert "shift" not in [trace.name for trace in scatter(plane, shift=np.zeros((1, 1, 2))).data]


def test_categories_keep_every_point_and_text_stays_text(plane):
    groups = [t for t in scatter(plane, colour_by="category").data if t.hoverinfo == "text"]
    assert sum(len(group.x) for group in groups) == 200
    assert len({group.marker.color for group in groups}) == len(groups)
    assert groups[0].name == "&lt;i&gt;0"
    assert groups[0].hovertext[0] == "<b>true</b><br>&lt;img src=x&gt;<br>a &amp; b"


def test_the_method_plot_marks_published_figures_and_uses_their_metric():
    def scored(f1):
        intervals = {"macro_f1": (f1 - 0.1, f1 + 0.2), "false_alarm_rate": None}
        return {"macro_f1": f1, "false_alarm_rate": None, "intervals": intervals}

    figure = method_plot(
        {"a<b>": scored(0.6), "c": scored(0.4)}, published("crepe"), {"floor": 0.5}
    )
    measured, alarms, paper = figure.data
    assert (measured.x, measured.y, alarms.x) == ((0.6, 0.4), ("a&lt;b&gt;", "c"), ())
    assert measured.error_x.array == pytest.approx((0.2, 0.2))
    assert dict(zip(paper.y, paper.x, strict=True))["Published: Mistral 7B · atomic · gold"] == 0.33
    assert not figure.layout.shapes  # The floors are accuracies.


def test_the_method_plot_marks_a_floor_on_every_row_and_clear_of_its_title():
    intervals = {"accuracy": (0.6, 0.8), "false_alarm_rate": None}
    scored = {"accuracy": 0.7, "false_alarm_rate": None, "intervals": intervals}
    layout = method_plot({"a": scored, "b": scored}, [], {"majority": 0.55}).layout
    assert [(note.text, note.x) for note in layout.annotations[:1]] == [("guessing", 0.55)]
    for piece, title in zip(layout.shapes, layout.annotations[1:], strict=True):
        assert piece.x0 == piece.x1 == 0.55
        assert title.y - 0.2 < piece.y0 < title.y < piece.y1 < title.y + 0.5
