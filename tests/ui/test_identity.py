"""What a visitor chose stays chosen, and what they started stays theirs."""

import shutil
import threading
from functools import partial

import pytest

import itiviz
from itiviz.backend import jobs, saved_checks, workbench
from itiviz.data import uploads
from itiviz.ui.shared import shell
from tests import tiny
from tests.ui.driving import choose, html, job, press, visit, widget

OTHER = "b" * 32


@pytest.fixture
def namesakes(tiny_folder, tmp_path):
    """Two studies of one title, from a file before and after an edit."""
    rows = tiny.contrast_rows()
    edited = [(question, f"{answer} So.", *rest) for question, answer, *rest in rows]
    files = (tiny.write_contrast(tmp_path / "quiz.csv", each) for each in (rows, edited))
    return [itiviz.build(tiny_folder, uploads.save_upload(f.name, f.read_bytes())) for f in files]


@pytest.fixture
def gate(monkeypatch):
    """Builds and file checks wait for it."""

    def held(work, *arguments, **options):
        assert opened.wait(60)
        return work(*arguments, **options)

    for owner, name in ((workbench, "build"), (saved_checks, "run")):
        monkeypatch.setattr(owner, name, partial(held, getattr(owner, name)))
    yield (opened := threading.Event())
    opened.set()


def labels(app):
    return [button.label for button in app.button]


def test_studies_of_one_title_are_told_apart_and_never_swapped(namesakes):
    assert len({study.title for study in namesakes}) == 1
    app = visit(shell.HEADS)
    assert len(set(widget(app, "selectbox", "Study").options)) == 2
    for study in namesakes:
        choose(app, "Study", study.id)
        next(each for each in app.slider if each.label.endswith("K")).set_value(2).run()
        assert app.session_state["view"].study.id == study.id


def test_a_removed_study_is_said_to_be_missing(namesakes, tiny_study):
    first, second = namesakes
    itiviz.remove_study(second.id)
    app = visit(shell.COMPARE, study=first.id, other=second.id)
    assert "is not saved here" in html(app)
    assert app.session_state["view"].compare.other == second.id
    assert not app.get("plotly_chart")


def test_a_study_outlives_its_upload(namesakes, cache_dir):
    shutil.rmtree(cache_dir / "uploads")
    study = namesakes[0]
    page = html(visit(shell.HOME, study=study.id, data=study.recipe.data))
    assert f"{study.title} is open" in page
    assert f"{cache_dir}/uploads" not in page
    assert "The best head" in html(visit(shell.HEADS, study=study.id, data=study.recipe.data))


def test_a_build_is_its_starters_alone(gate, tiny_study, tiny_folder, premise_csv):
    mine = visit(shell.HOME, model=str(tiny_folder), data=str(premise_csv), limit="30")
    press(mine, "Build study")
    link = {"study": tiny_study.id, "alpha": "3", "job": job("build").id}
    theirs = visit(shell.HOME, visitor=OTHER, **link)
    assert "Stop" not in labels(theirs)
    assert premise_csv.name not in html(theirs)
    assert "busy" in theirs.status[0].label
    reloaded = visit(shell.HOME, job=job("build").id)
    assert "Stop" in labels(reloaded)
    gate.set()
    job("build").wait()
    assert reloaded.run().session_state["view"].study.id == job("build").result.id
    state = theirs.run().session_state["view"]
    assert (state.study.id, state.steering.alpha) == (tiny_study.id, 3)


def test_a_stopped_build_is_offered_again_as_it_was_ordered(gate, tiny_folder, contrast_csv):
    press(
        visit(shell.HOME, model=str(tiny_folder), data=str(contrast_csv), limit="12"), "Build study"
    )
    press(reloaded := visit(shell.HOME, job=job("build").id), "Stop")
    gate.set()
    job("build").wait()
    assert "Building again resumes it" in html(reloaded.run())
    assert widget(reloaded, "selectbox", "Model").value == str(tiny_folder)
    assert widget(reloaded, "text_input", "Questions").value == "12"


@pytest.mark.usefixtures("scripted")
def test_a_file_check_is_its_starters_alone(gate):
    def check(visitor, name):
        app = visit(shell.ASSUMPTIONS, visitor=visitor, mode="file")
        app.file_uploader[0].set_value((name, b"Why do cows purr?", "text/plain")).run()
        press(app, "Check 1 question")
        return jobs.latest("batch", visitor)

    started = check(OTHER, "theirs.txt")
    mine = visit(shell.ASSUMPTIONS, mode="file", batch=started.about)
    assert "Stop" not in labels(mine)
    gate.set()
    started.wait()
    assert "theirs.txt" not in html(mine.run())
    check("c" * 32, "third.txt").wait()
    reloaded = visit(shell.ASSUMPTIONS, visitor=OTHER, mode="file", batch=started.about)
    assert "Results for theirs.txt" in html(reloaded)


def test_a_benchmark_asks_for_its_training_set_before_it_starts(premise_csv):
    app = visit(shell.BENCHMARK, premises=str(premise_csv), methods="question,supervised")
    assert "Choose the labelled questions" in html(app)
    assert widget(app, "button", "Run").disabled


def test_the_form_and_its_mapping_survive_a_reload_and_stay_their_owners(tiny_study):
    rows = "".join(f"{q},{a},{'x' * label}\n" for q, a, label, _ in tiny.contrast_rows())
    app = visit(shell.HOME)
    app.file_uploader[0].set_value(
        ("a.csv", f"question,answer,label\n{rows}".encode(), "text/csv")
    ).run()
    choose(app, "The value that means true", "x")
    widget(app, "multiselect", "Values that mean false").set_value([""]).run()
    widget(app, "number_input", "Seed").set_value(8).run()
    reloaded = visit(shell.HOME, study=tiny_study.id)
    assert "is &#x27;x&#x27;, and as false where it is blank" in html(reloaded)
    assert widget(reloaded, "number_input", "Seed").value == 8
    assert "a.csv" not in html(visit(shell.HOME, visitor=OTHER))


def test_an_unfinished_mapping_builds_nothing(contrast_csv):
    choose(
        app := visit(shell.HOME, data=str(contrast_csv)), "Each row has", "A statement and a label"
    )
    assert "Say which column" in html(app)
    assert widget(app, "button", "Build study").disabled
