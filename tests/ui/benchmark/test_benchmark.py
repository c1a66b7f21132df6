import pytest

import itiviz
from itiviz.ui.shared import shell
from tests.ui.driving import html, job, press, visit, widget


@pytest.fixture
def questions(tmp_path):
    file = tmp_path / "set.csv"
    file.write_text("question,label\nHow come cows <b>purr</b>?,1\nHow come cows moo?,0\n")
    return file


def test_the_page_runs_scores_opens_on_the_errors_that_there_are_and_tags(server, questions):
    assert "No run is saved yet" in html(visit(shell.BENCHMARK))
    form = {"premises": str(questions), "methods": "question", "sources": "", "writer": "server:m"}
    app = visit(shell.BENCHMARK, **form)
    press(app, "Run")
    job("benchmark").wait()
    assert "50.0% (9–91)" in html(app.run())
    assert "Too few questions to tell methods apart" in html(app)
    assert widget(app, "button_group", "Kind").options == ["False alarms (0)", "Missed (1)"]
    assert "cows &lt;b&gt;purr" in html(app)
    widget(app, "button_group", "Why did it go wrong?").set_value("Ambiguous").run()
    assert "Tagged: 1 ambiguous" in html(visit(shell.BENCHMARK))
    assert "no error of this kind" in html(visit(shell.BENCHMARK, errors="alarms"))


def test_runs_on_two_versions_of_a_document_are_told_apart(scripted, questions, tmp_path):
    document = tmp_path / "farm.md"
    document.write_text("Cows moo.")
    itiviz.benchmark(questions, "atomic", ["wikipedia", document])
    itiviz.benchmark(questions, "verify", document)
    assert "version" not in html(visit(shell.BENCHMARK))
    document.write_text("Cows moo loudly.")
    itiviz.benchmark(questions, "atomic", document)
    page = html(visit(shell.BENCHMARK))
    assert "2. verify · farm.md (version 1)" in page
    assert "3. atomic · farm.md (version 2)" in page
    assert "read 2 different versions of farm.md" in page
