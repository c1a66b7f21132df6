import json
from pathlib import Path

import numpy as np
import pytest

import itiviz
from itiviz.probing.analysis.inside import read_text


def test_directions_and_sigma_follow_from_the_activations(tiny_study):
    x, rows = itiviz.activations(tiny_study)
    seen = (rows["split"] != "test").to_numpy()
    means = [x[seen & (rows["label"] == side).to_numpy()].mean(axis=0) for side in (True, False)]
    unit, sigma = itiviz.directions(tiny_study)
    difference = means[0] - means[1]
    assert unit == pytest.approx(
        difference / np.linalg.norm(difference, axis=-1)[..., None], abs=1e-3
    )
    assert sigma == pytest.approx((x[seen] * unit).sum(axis=-1).std(axis=0), rel=1e-3)
    assert itiviz.activations(tiny_study, ["L1H2", "L0H3"])[0] == pytest.approx(
        x[:, [1, 0], [2, 3]]
    )


def test_a_row_read_as_new_text_lands_on_its_own_point(tiny_study):
    rows = itiviz.projection(tiny_study, "L1H2")
    assert set(rows["split"]) == {"validation", "test"}
    row = rows.iloc[5]
    read = itiviz.read_texts(
        tiny_study, [("Why?", "So."), (row.question, row.answer)], "L1H2"
    ).iloc[1]
    inside = read_text(tiny_study, row.question, row.answer)
    assert (read.theta, read.theta_prime) == pytest.approx((row.x, row.y), abs=2e-3)
    assert inside.position[1, 2] == pytest.approx((row.x, row.y), abs=2e-3)
    assert inside.p_true[1, 2, -1] == pytest.approx(read.p_true, abs=1e-4)
    assert "".join(inside.pieces).endswith(read.text)
    drawn = itiviz.projection_figure(tiny_study, "L1H2", steering=itiviz.steer(tiny_study, alpha=1))
    assert any(row.x in trace.x for trace in drawn.data if trace.name in ("true", "false"))
    assert drawn.data[-1].name == "shift"


@pytest.mark.parametrize(
    ("texts", "said"),
    [([], "Give texts"), ([3], "Give texts"), (" ", "empty"), ("x" * 2_001, "limit")],
)
def test_bad_texts_are_refused(texts, said, tiny_study):
    with pytest.raises(itiviz.ItivizError, match=said):
        itiviz.read_texts(tiny_study, texts)


@pytest.mark.weights
def test_the_example_notebook_runs_to_its_figure(real_study, monkeypatch):
    shown, names = [], {}
    monkeypatch.setattr(
        "plotly.graph_objects.Figure.show", lambda figure, **_: shown.append(figure)
    )
    cells = json.loads((Path(__file__).parents[2] / "examples/heads.ipynb").read_bytes())["cells"]
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["study"].id == real_study.id
    assert [trace.name for trace in shown[-1].data if trace.name][:2] == ["true", "false"]
