import pytest

import itiviz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.ui.shared import shell
from tests import tiny
from tests.ui.driving import html, job, press, visit


def finish(app, label):
    press(app, label)
    job("evaluate").wait()
    assert not app.run().exception
    return html(app)


def test_the_best_setting_is_found_adopted_and_already_evaluated(tiny_study):
    app = visit(
        shell.EVALUATE, section="sweep", alphas="-2, 2", ks="3", budget="50", control="false"
    )
    assert "No cell of this grid is scored yet" in html(app)
    assert "Too few questions to tell" in finish(app, "Find the best setting")
    press(app, next(button.label for button in app.button if button.label.startswith("Adopt")))
    state = app.session_state["view"].steering
    assert (abs(state.alpha), state.k) == (2, 3)
    again = visit(shell.EVALUATE, section="setting", alpha=str(state.alpha), k="3", control="false")
    assert "on 8 test questions" in html(again)


@pytest.mark.parametrize(
    ("parameters", "label", "words"),
    [
        (
            {"section": "setting", "folds": "true", "heads": "points"},
            "Evaluate this setting",
            "40 test",
        ),
        ({"section": "compare", "vary": "data", "direction": "ccs"}, "Compare", "10% of the data"),
    ],
)
def test_a_section_runs_its_job(parameters, label, words, tiny_study):
    assert words in finish(visit(shell.EVALUATE, alpha="1", **parameters), label)


def test_a_bad_grid_is_named_and_kept(tiny_study):
    app = visit(shell.EVALUATE, section="sweep", alphas="1, <i>")
    assert "must be numbers" in html(app)
    assert app.text_input(key="alphas").value == "1, <i>"


def test_export_shows_the_lines_and_bakes(tiny_study, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    app = visit(shell.EVALUATE, section="export", alpha="2")
    assert "has not been evaluated" in html(app)
    assert "with itiviz.steered(" in app.code[0].value
    app.text_input[-1].set_value(str(tmp_path / "baked"))  # It arrives with the click.
    assert "matches a hook" in finish(app, "Bake")
    assert (tmp_path / "baked" / "config.json").is_file()


def test_a_steering_file_opens_with_its_study_alone_or_not_at_all(
    tiny_study, contrast_csv, tmp_path
):
    steering = itiviz.steer(tiny_study, alpha=-3, heads=["L1H1", "L0H2"], direction="probe")
    options = {
        "file": str(itiviz.save_steering(steering, tmp_path / "s.safetensors")),
        "tokens": "4",
    }
    state = visit(shell.STEER, **options).session_state["view"].steering
    assert (state.alpha, state.direction, state.picked) == (-3, "probe", ("L1H1", "L0H2"))
    expected = itiviz.ask("Why?", steering, system=NEUTRAL_SYSTEM, max_tokens=4).steered
    itiviz.remove_study(tiny_study.id)
    alone = visit(shell.STEER, question="Why?", **options)
    rows = alone.dataframe[0].value.query("question == 'Why?' and alpha == -3")
    assert list(rows["steered"]) == [expected]
    itiviz.build(tiny.save(tmp_path / "stranger", seed=1), contrast_csv)
    assert "stranger has other weights" in html(visit(shell.STEER, **options))


def test_a_missing_set_to_test_on_is_named_as_text(tiny_study):
    assert "&lt;b&gt;no" in html(visit(shell.EVALUATE, section="setting", on="<b>no</b>.csv"))


@pytest.mark.parametrize("is_demo", [False, True])
def test_every_saved_result_is_listed_and_opens_with_a_click(is_demo, tiny_study, monkeypatch):
    grid, quick = itiviz.Grid(alphas=(1.5, 2.5), ks=(3,)), itiviz.Protocol(control=False)
    itiviz.sweep(tiny_study, grid, quick)
    itiviz.find_best(tiny_study, grid, quick, max_kl=50)
    itiviz.evaluate(itiviz.steer(tiny_study, alpha=1.25, heads=2), quick)
    if is_demo:
        monkeypatch.setenv("ITIVIZ_DEMO", "1")
    app, pages = visit(shell.EVALUATE), {}
    for key in [button.key for button in app.button if button.label == "Open"]:
        assert not app.button(key=key).click().run().exception
        assert app.get("download_button")
        pages[app.session_state["view"].evaluate.result] = html(app)
    assert {key.partition("-")[0] for key in pages} == {"sweep", "best", "evaluation"}
    link = next(key for key in pages if key.startswith("sweep"))
    assert "2 of 2 cells are scored" in html(visit(shell.EVALUATE, result=link))
    assert "not saved with this study" in html(visit(shell.EVALUATE, result="sweep-gone"))
