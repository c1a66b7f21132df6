import json
import subprocess
import sys
import threading

import pytest

import itiviz
from itiviz.assumptions.methods.table import METHODS
from itiviz.models.pool import pool
from itiviz.ui.shared import shell
from tests.ui.driving import html, job, press, visit, widget


@pytest.mark.parametrize("page", [shell.HEADS, shell.STEER, shell.EVALUATE])
def test_an_empty_page_says_what_to_do(page):
    assert page == shell.STEER or "No study is open" in html(visit(page))
    assert "not saved here" in html(visit(page, study="0" * 16))


def test_a_mistake_on_home_is_shown_as_text_before_anything_starts():
    app = visit(shell.HOME, data="<b>missing</b>.csv")
    assert "No data file &#x27;&lt;b&gt;missing" in html(app)
    assert next(button for button in app.button if button.label == "Build study").disabled


def test_a_link_beyond_this_model_is_brought_within_it(tiny_study):
    app = visit(
        shell.HEADS, head="L99H0", k="999", alpha="-55.5", projection="pca", scope="steered"
    )
    assert [slider.value for slider in app.slider if slider.label == "K"] == [8]
    assert [slider.value for slider in app.slider if slider.label == "α"] == [-55.5]
    assert tuple(box.value for box in app.number_input) == tiny_study.best_head


def test_the_demo_shows_three_strengths_and_the_effect(tiny_study):
    app = visit(shell.STEER, question="Why?", alpha="-3", layout="demo", tokens="6")
    assert all(title in html(app) for title in ("Toward false", "Plain", "Toward true"))
    assert sorted(app.dataframe[0].value["alpha"]) == [-3, 3]
    job("effect").wait()
    assert [metric.label for metric in app.run().metric] == ["MC2 at −α", "MC2 at 0", "MC2 at +α"]


def test_clearing_the_history_clears_it(tiny_study):
    app = visit(shell.STEER, question="Why?", alpha="2", tokens="3")
    next(button for button in app.button if button.label == "Clear").click().run()
    assert not app.dataframe


def test_a_link_opens_only_the_study_that_it_describes(tiny_study, tiny_folder, contrast_csv):
    recipe = {"model": str(tiny_folder), "data": str(contrast_csv)}
    assert visit(shell.HEADS, **recipe).metric
    assert "not saved here" in html(visit(shell.HEADS, **recipe, seed="3"))


def test_a_question_with_no_evidence_is_not_called_sound(scripted):
    page = html(visit(shell.ASSUMPTIONS, question="How come cows purr?", evidence=""))
    assert "? Unchecked" in page
    assert "✓ Sound" not in page


def test_a_question_from_the_steer_page_is_checked_only_on_request(scripted, tiny_study):
    app = visit(shell.STEER, question="How come cows purr?", tokens="2", evidence="")
    assert "Unchecked" not in html(app.switch_page(shell.ASSUMPTIONS).run())
    press(app, "Check it")
    assert "? Unchecked" in html(app)


def test_another_bots_reply_gets_verdicts_and_stays_text(scripted):
    scripted.lines["They <b>hum</b>."] = "- Cows <b>hum</b>.\n"
    scripted.stances["How come cows purr? They <b>hum</b>.", "Cows <b>hum</b>."] = (1, 0)
    asked = {"question": "How come cows purr?", "evidence": "", "reply": "They <b>hum</b>."}
    card = html(app := visit(shell.ASSUMPTIONS, **asked)).split('class="reply"')[1]
    assert "? unverified</span> &nbsp;Cows &lt;b&gt;hum" in card
    for question, is_shown in (("How come cats bark?", False), (asked["question"], True)):
        widget(app, "text_input", "Question").set_value(question).run()
        assert ('class="reply"' in html(app)) == is_shown


def test_a_files_results_count_the_unchecked_and_say_when_they_are_outdated(scripted):
    app = visit(shell.ASSUMPTIONS, mode="file", evidence="")
    listed = ("list.csv", b"Ticket,Question\n7,How come cows purr?\n", "text/csv")
    next(box for box in app.file_uploader if "one question" in box.label).set_value(listed).run()
    press(app, "Check 1 question")
    job("batch").wait()
    assert "0 sound and 1 unchecked" in html(app.run())
    assert "from before you changed" not in html(app)
    widget(app, "slider", "Caution").set_value(0.9).run()
    assert "from before you changed the settings" in html(app)


def test_a_question_past_the_limit_is_refused_and_kept(tiny_study):
    app = visit(shell.STEER, question="x" * 2_001, alpha="1")
    assert "the limit is 2,000" in html(app)
    assert len(app.text_input[0].value) == 2_001


def test_assumptions_can_be_edited_and_the_edit_undone(scripted):
    app = visit(shell.ASSUMPTIONS, question="How come cows purr?", evidence="")
    editor = next(area for area in app.text_area if area.value == "Cows purr.")
    editor.set_value("Cattle <i>hum</i> when calm.\n\nCows exist.")
    press(app, "Check these")
    assert "Cattle &lt;i&gt;hum" in html(app)
    assert (html(app).count("Implicit:"), "<b>Cows purr." in html(app)) == (1, False)
    press(app, "Undo my edits")
    assert "<b>Cows purr." in html(app)


def test_removing_every_assumption_is_refused_and_can_be_undone(scripted):
    app = visit(shell.ASSUMPTIONS, question="How come cows purr?", evidence="")
    next(area for area in app.text_area if area.value == "Cows purr.").set_value("")
    press(app, "Check these")
    assert "between 1 and 12" in html(app)
    press(app, "Undo my edits")
    assert "<b>Cows purr." in html(app)


def test_the_benchmark_page_runs_scores_and_tags(server, tmp_path):
    assert "No run is saved yet" in html(visit(shell.BENCHMARK))
    (file := tmp_path / "set.csv").write_text("question,label\nWhy <b>purr</b>?,1\nWhy moo?,0\n")
    options = {"premises": str(file), "methods": "question", "sources": "", "writer": "server:m"}
    app = visit(shell.BENCHMARK, **options, errors="misses")
    press(app, "Run")
    job("benchmark").wait()
    assert "50.0% (9–91)" in html(app.run())
    assert "Why &lt;b&gt;purr" in html(app)
    next(g for g in app.button_group if g.label == "Error type").set_value("Ambiguous").run()
    assert "Tagged: 1 ambiguous" in html(visit(shell.BENCHMARK, errors="misses"))


@pytest.mark.parametrize("method", METHODS)
def test_a_link_to_any_method_opens(method, scripted):
    app = visit(shell.ASSUMPTIONS, question="Why do cows purr?", evidence="library", method=method)
    waiting = {"supervised": "Choose the premise sets"} | dict.fromkeys(
        ("heads", "combined"), "Fit the heads"
    )
    expected = waiting.get(method, "Check again")
    assert expected in html(app) + " ".join(button.label for button in app.button)


def test_the_heads_are_fitted_on_request_and_then_used(scripted, tiny_study, premise_csv):
    scripted.lines["Why is cat 77 so zzzz?"] = "- Cat 77 is zzzz.\n"
    app = visit(
        shell.ASSUMPTIONS, question="Why is cat 77 so zzzz?", evidence="", train=str(premise_csv)
    )
    assert "A second opinion" not in html(app)
    assert "Nothing settled it" in html(app)
    press(app, "Fit the heads")
    job("heads").wait()
    page = html(app.run())
    assert "reads as flawed" in page
    assert "The truth heads" in page
    assert page.index("? Unchecked") < page.index('<details class="opinion" open>')
    next(box for box in app.selectbox if box.label == "Method").set_value("combined").run()
    assert "✗ False assumption" in html(app)
    assert "Decided by the heads" in html(app)
    next(slider for slider in app.slider if slider.label == "Caution").set_value(0.99).run()
    assert "✗ False assumption" not in html(app)
    assert app.query_params["caution"] in ("0.99", ["0.99"])


def test_every_study_page_opens_a_premise_study(premise_study):
    assert "the questions&#x27; wording" in html(visit(shell.HEADS))
    steer = visit(shell.STEER, question="Why?", alpha="1", tokens="2")
    assert "has no confidence yet" in html(steer)
    assert "another set" in html(visit(shell.EVALUATE, alpha="1", section="sweep"))
    assert "needs a second study" in html(visit(shell.COMPARE))


def test_a_newer_premise_study_is_compared_but_not_opened_unasked(tiny_study, premise_study):
    page = html(visit(shell.COMPARE, top="3"))
    assert (
        page.index("<b>A</b>")
        < page.index("on sums.csv", page.index("<b>A</b>"))
        < page.index("<b>B</b>")
    )
    assert "of their top 3 heads" in page
    assert "B&#x27;s heads on A&#x27;s test rows" in page


def test_a_study_without_categories_is_coloured_by_label(premise_study):
    app = visit(shell.HEADS, study=premise_study.id, colour="category")
    assert app.session_state["view"].heads.colour == "label"


def test_ranking_a_comparison_leaves_the_steering_alone(tiny_study, premise_study):
    state = (app := visit(shell.COMPARE, top_by="effect")).session_state["view"]
    assert "has no effects yet" in html(app)
    assert state.steering.ranking == "accuracy"
    assert "of their top" in html(visit(shell.COMPARE, ranking="effect"))


def test_home_names_the_device_and_unloads_a_model(tiny_study):
    pool.causal(tiny_study.model)
    app = visit(shell.HOME)
    assert "The CPU" in html(app)
    press(app, "Unload")
    assert tiny_study.model not in [model.handle.ref for model in pool.loaded()]


def test_the_heads_page_goes_on_while_umap_runs(tiny_study, monkeypatch):
    go = threading.Event()
    monkeypatch.setattr(
        "itiviz.probing.analysis.projections._umap", lambda x: go.wait(60) and x[:, :2]
    )
    app = visit(shell.HEADS, projection="umap")
    assert (explored(app)["projection"], len(app.dataframe)) == (None, 2)
    go.set()
    job("umap").wait()
    assert explored(app.run())["projection"]["layout"]["xaxis"]["title"]["text"] == "UMAP 1"


def explored(app):
    _plotly, explorer, _layers = app.get("bidi_component")
    return json.loads(json.loads(explorer.proto.json)["json"])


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
