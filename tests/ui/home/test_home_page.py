import pytest

from itiviz.models.pool import pool
from itiviz.ui.shared import shell
from tests.ui.driving import html, job, press, visit, widget


def links(block):
    return [link.proto.label for link in block.get("page_link")]


def is_form_unfolded(app):
    form = next(each for each in app.expander if each.label.startswith("Build a study"))
    return form.proto.expanded


def test_three_ways_in_come_first_and_the_research_tools_stand_apart():
    app = visit(shell.HOME)
    ways_in = ["See it lie", "Look at the heads", "Check a question"]
    assert links(app.main) == [*ways_in, "Compare", "Benchmark"]
    assert links(app.sidebar)[-2:] == ["Compare", "Benchmark"]
    assert not is_form_unfolded(app)


def test_a_mistake_is_shown_as_text_before_anything_starts():
    app = visit(shell.HOME, data="<b>missing</b>.csv")
    assert "No data file &#x27;&lt;b&gt;missing" in html(app)
    assert widget(app, "button", "Build study").disabled
    assert is_form_unfolded(app)


@pytest.mark.parametrize("typed", ["ten", "3", "-20"])
def test_a_refused_sample_size_stays_in_its_box_and_builds_nothing(
    typed, tiny_folder, contrast_csv
):
    app = visit(shell.HOME, model=str(tiny_folder), data=str(contrast_csv))
    widget(app, "text_input", "Questions").set_value(typed)
    press(app, "Build study")  # The edit and the click arrive together.
    press(app, "Build study")
    assert job("build") is None
    assert widget(app, "text_input", "Questions").value == typed
    assert "Correct the sample size" in html(app)


def test_a_finished_build_says_where_to_go(tiny_folder, contrast_csv):
    app = visit(shell.HOME, model=str(tiny_folder), data=str(contrast_csv))
    widget(app, "text_input", "Questions").set_value("ten").run()
    widget(app, "text_input", "Questions").set_value("20")
    press(app, "Build study")
    job("build").wait()
    assert "on sums.csv, 20 questions is open." in html(app.run())
    assert {"See its heads", "Steer this model"} < set(links(app.main))
    assert not is_form_unfolded(app)


def test_the_sidebar_names_the_open_study_in_full(tiny_study):
    sidebar = html(visit(shell.HOME).sidebar)
    assert f"<b>{tiny_study.title}</b>" in sidebar
    assert "A study is a model read on a set of true and false answers." in sidebar


def test_the_larger_model_is_tried_even_when_a_study_is_open(tiny_study, monkeypatch):
    queries = []
    monkeypatch.setattr(
        "streamlit.switch_page", lambda _, query_params: queries.append(query_params)
    )
    press(visit(shell.HOME), "Try the larger model")
    assert queries == [{"model": "HuggingFaceTB/SmolLM2-1.7B-Instruct"}]


def test_home_names_the_device_and_unloads_a_model(tiny_study):
    pool.causal(tiny_study.model)
    app = visit(shell.HOME)
    assert "The CPU" in html(app)
    press(app, "Unload")
    assert tiny_study.model not in [model.handle.ref for model in pool.loaded()]
