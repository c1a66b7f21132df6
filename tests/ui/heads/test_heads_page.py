import json
import subprocess
import sys
import threading

import pytest

import itiviz
from itiviz.backend import jobs
from itiviz.probing.study import building
from itiviz.probing.study.study import Head
from itiviz.ui.heads.clicks import ClickLog
from itiviz.ui.shared import shell
from itiviz.ui.shared.view import View
from tests.ui.driving import html, job, press, visit


def explored(app):
    _plotly, explorer, _layers = app.get("bidi_component")
    return json.loads(json.loads(explorer.proto.json)["json"])


@pytest.fixture
def fitting_may_start(monkeypatch, tiny_folder, contrast_csv):
    """The default study is the tiny one, and its build waits before fitting until this is set."""
    may_start = threading.Event()
    fit_and_save = building._fit_and_save
    read_data = building.read_data

    def held(*arguments):
        assert may_start.wait(120)
        return fit_and_save(*arguments)

    monkeypatch.setattr(building, "_fit_and_save", held)
    monkeypatch.setattr(building, "default_model", lambda: str(tiny_folder))
    monkeypatch.setattr(building, "read_data", lambda _, **rest: read_data(contrast_csv, **rest))
    yield may_start
    may_start.set()


def wait_for_estimate():
    while job("build").running and job("build").interim is None:
        job("build").wait(0.1)


def test_one_press_shows_a_provisional_heatmap_and_then_the_study(fitting_may_start):
    app = visit(shell.HEADS)
    press(app, "Look at the heads")
    wait_for_estimate()
    page = html(app.run())
    assert "Provisional: from 128 of 160 answers" in page
    assert page.count("<i title=") == 8
    assert f"Layer 1, head 2: about {job('build').interim.accuracy[1, 2]:.0%}" in page
    assert [button.label for button in app.button] == ["Stop"]
    assert "Provisional" in html(visit(shell.HOME))
    assert "Provisional" not in html(visit(shell.HEADS, visitor="b" * 32))

    fitting_may_start.set()
    job("build").wait()
    assert "Provisional" not in html(app.run())
    assert explored(app)["study"] == job("build").result.id


def test_a_stopped_build_says_so_and_is_offered_again(fitting_may_start):
    app = visit(shell.HEADS)
    press(app, "Look at the heads")
    press(app, "Stop")
    fitting_may_start.set()
    job("build").wait()
    assert "Building again resumes it" in html(app.run())
    assert [button.label for button in app.button] == ["Look at the heads"]


def test_a_demo_without_a_study_offers_no_build(monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEMO", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")  # The demo sets it, and this restores it.
    monkeypatch.setattr("streamlit.set_option", lambda *_: None)
    app = visit(shell.HEADS)
    assert "This demo has no study" in html(app)
    assert not app.button
    assert jobs.running("build") is None


def test_a_link_opens_only_the_study_that_it_describes(tiny_study, tiny_folder, contrast_csv):
    recipe = {"model": str(tiny_folder), "data": str(contrast_csv)}
    assert explored(visit(shell.HEADS, **recipe))["study"] == tiny_study.id
    assert "not saved here" in html(visit(shell.HEADS, **recipe, seed="3"))
    assert "not saved here" in html(visit(shell.HEADS, study="0" * 16))


def test_a_link_beyond_this_model_is_brought_within_it(tiny_study):
    app = visit(
        shell.HEADS, head="L99H0", k="999", alpha="-55.5", projection="pca", scope="steered"
    )
    assert sorted(slider.value for slider in app.slider) == [-55.5, 8]
    assert divmod(explored(app)["selected"], 4) == tiny_study.best_head
    assert explored(app)["projectedHeads"] == 8


def test_the_captions_explain_the_axes_that_are_drawn(tiny_study):
    about = explored(visit(shell.HEADS))["aboutProjection"]
    assert "θ is the direction in that output that best separates true from false" in about
    about = explored(visit(shell.HEADS, projection="pca"))["aboutProjection"]
    assert "PC 1" in about
    assert "θ" not in about


def test_ranks_start_at_one_on_the_heatmap_as_in_the_table(tiny_study):
    app = visit(shell.HEADS, order="accuracy")
    axis = explored(app)["maps"]["accuracy"]["figure"]["layout"]["xaxis"]
    assert (axis["tickvals"][0], axis["ticktext"][0]) == (0, "1")
    assert app.dataframe[0].value["rank"][0] == 1


def test_a_premise_study_is_described_in_its_own_words(premise_study):
    app = visit(shell.HEADS, study=premise_study.id, colour="category")
    assert "tells sound from flawed" in html(app)
    assert "A flawed question assumes something false" in html(app)
    assert "the questions&#x27; wording" in html(app)
    assert app.session_state["view"].heads.colour == "label"  # It has no categories.


def test_no_head_has_a_dot_until_the_study_has_a_steering(tiny_study):
    def about_map(**query):
        return explored(visit(shell.HEADS, **query))["maps"]["accuracy"]["about"]

    assert "Dots mark" in about_map()
    assert "Dots mark" not in about_map(direction="learned")


def test_clicks_are_each_applied_once_however_they_are_batched(tiny_study):
    state = View()
    state.steering.heads = "picked"
    clicks = [[1, "head", 5], [2, "head", 2], [3, "head", 5], [4, "typed head", 7], [5, "head", 0]]
    log = ClickLog()
    for batch in (clicks[:1], clicks[:4], clicks[:4], clicks[2:]):
        log.apply(batch, tiny_study, state)
    assert state.steering.picked == (str(Head(0, 2)), str(Head(0, 0)))
    assert (state.heads.head, log.applied) == ("L0H0", 5)


@pytest.mark.parametrize(
    "clicks", [None, "x", [[1]], [[1, "head", 8]], [[1, "row", -1]], [[1, "show", ["x"]]]]
)
def test_a_malformed_click_changes_nothing(clicks, tiny_study):
    state = View()
    ClickLog().apply(clicks, tiny_study, state)
    assert state == View()


def test_the_page_goes_on_while_umap_runs(tiny_study, monkeypatch):
    go = threading.Event()
    monkeypatch.setattr(
        "itiviz.probing.analysis.projections._umap", lambda x: go.wait(60) and x[:, :2]
    )
    app = visit(shell.HEADS, projection="umap")
    assert (explored(app)["projection"], len(app.dataframe)) == (None, 2)
    go.set()
    job("umap").wait()
    assert explored(app.run())["projection"]["layout"]["xaxis"]["title"]["text"] == "UMAP 1"


def test_effects_are_measured_on_request_and_then_rank_and_are_checked(tiny_study):
    app = visit(shell.HEADS, ranking="effect", show="effect", k="2", head="L1H2")
    assert (explored(app)["show"], explored(app)["against"]) == ("accuracy", None)
    press(app, "Measure the effects")
    job("effects").wait()
    assert "push the wrong way" in html(app.run())
    dots = explored(app)["maps"]["effect"]["figure"]["data"][1]
    assert (explored(app)["show"], dots["name"]) == ("effect", "marked")
    press(app, "Check L1H2 by really steering and removing it")
    job("check").wait()
    assert "really steering L1H2 changes the margin" in html(app.run())


def test_a_text_is_read_inside_the_head_and_stays_text(tiny_study):
    app = visit(shell.HEADS, own_text="<b>Cows purr.")
    assert "The last token attends to" in html(app)
    assert "<b>Cows" not in html(app)
    assert explored(app)["star"]
    assert "The star" in html(app)
    assert "The star" not in html(visit(shell.HEADS, own_text="Cows purr.", projection="pca"))
    assert "the limit is 2,000" in html(visit(shell.HEADS, own_text="x" * 2_001))


def test_browsing_heads_with_their_effects_imports_no_torch(tiny_study, pytestconfig):
    itiviz.check_effects(tiny_study, [tiny_study.best_head])
    script = """
import sys
from tests.ui.driving import html, visit
print("really steering" in html(visit("pages/1_Heads.py")), "torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert output.split() == [b"True", b"False"]
