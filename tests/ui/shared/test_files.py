import itiviz
from itiviz.backend import jobs
from itiviz.ui.shared import shell
from tests import tiny
from tests.ui.driving import html, press, visit


def choose(app, label, value):
    next(box for box in app.selectbox if box.label == label).set_value(value).run()


def test_unknown_columns_are_mapped_previewed_and_built(tiny_folder, contrast_csv, tmp_path):
    rows = "".join(f"{q};{label};{a}\n" for q, a, label, _ in tiny.contrast_rows())
    (file := tmp_path / "mine.csv").write_text(f"Exported today\n\nPrompt;OK?;Reply\n{rows}")
    app = visit(shell.HOME, model=str(tiny_folder), data=str(file), study="none")
    assert "Say which column of mine.csv holds what" in html(app)
    for label, column in {"Question": "Prompt", "Answer": "Reply"}.items():
        choose(app, label, column)
    choose(app, "Label (1 is true)", "OK?")
    assert "A contrast set of 40 questions in 160 rows" in html(app)
    assert app.dataframe[0].value.iloc[0].tolist() == ["true", "What follows 0?", "It is 1."]
    press(app, "Build study")
    jobs.latest("build").wait()
    assert (
        itiviz.studies()[0].dataset.labels.tolist()
        == itiviz.read_data(contrast_csv).labels.tolist()
    )


def test_an_ambiguous_label_is_asked_about(tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "question,answer,label\nWhy purr?,No.,1\nWhy moo?,So.,0\n"
    )
    app = visit(shell.HOME, data=str(file))
    assert not app.dataframe
    app.radio[0].set_value("premise").run()
    assert app.dataframe[0].value["read as"].tolist() == ["flawed", "sound"]
    assert "Too few questions" in html(app)


def test_the_benchmark_shows_a_set_before_it_runs(premise_csv):
    app = visit(shell.BENCHMARK, premises=str(premise_csv))
    assert "cats.csv: A premise set of 120 questions" in html(app)
    assert app.dataframe[0].value["read as"].tolist() == ["flawed", "sound"] * 2


def test_a_list_of_questions_has_its_column_chosen_and_shown():
    app = visit(shell.ASSUMPTIONS, mode="file")
    app.file_uploader[0].set_value(("a.csv", b"Who,Prompt\nAna,Why purr?\n", "text/csv")).run()
    choose(app, "Which column holds the questions?", "Prompt")
    assert app.dataframe[0].value["First questions"].tolist() == ["Why purr?"]
    assert "Check 1 question" in [button.label for button in app.button]
