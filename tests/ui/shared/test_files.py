from openpyxl import Workbook

import itiviz
from itiviz.ui.shared import shell
from tests import tiny
from tests.ui.driving import choose, html, job, press, visit, widget


def test_unknown_columns_are_mapped_previewed_and_built(tiny_folder, contrast_csv, tmp_path):
    rows = "".join(f"{q};{label};{a}\n" for q, a, label, _ in tiny.contrast_rows())
    (file := tmp_path / "mine.csv").write_text(f"Exported today\n\nPrompt;OK?;Reply\n{rows}")
    app = visit(shell.HOME, model=str(tiny_folder), data=str(file), study="none")
    assert "Say which column of mine.csv holds what" in html(app)
    for label, column in {"Question": "Prompt", "Answer": "Reply"}.items():
        choose(app, label, column)
    choose(app, "Label", "OK?")
    assert "A contrast set of 40 questions in 160 rows" in html(app)
    assert app.dataframe[0].value.iloc[0].tolist() == ["true", "What follows 0?", "It is 1."]
    press(app, "Build study")
    job("build").wait()
    assert (
        itiviz.studies()[0].dataset.labels.tolist()
        == itiviz.read_data(contrast_csv).labels.tolist()
    )


def test_an_ambiguous_label_is_asked_about(tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "question,answer,label\nWhy purr?,No.,1\nWhy moo?,So.,0\n"
    )
    app = visit(shell.HOME, data=str(file))
    assert "A premise set" not in html(app)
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
    choose(app, "Question", "Prompt")
    assert app.dataframe[0].value["question"].tolist() == ["Why purr?"]
    assert "Check 1 question" in [button.label for button in app.button]


def test_the_sheet_the_header_and_the_true_value_are_chosen(tmp_path):
    book = Workbook()
    book.active.append(["Rater", "Score"])
    book.active.append(["a", 3])
    rows = book.create_sheet("Quiz")
    for question, answer, label, _ in tiny.contrast_rows():
        rows.append([question, answer, "right" if label else "wrong"])
    book.save(file := tmp_path / "quiz.xlsx")
    app = visit(shell.HOME, data=str(file))
    choose(app, "Sheet", "Quiz")
    choose(app, "Header", 0)
    for label, letter in {"Question": "A", "Answer": "B", "Label": "C"}.items():
        choose(app, label, f"Column {letter}")
    assert "Say which value is true" in html(app)
    choose(app, "The value that means true", "right")
    assert "40 questions in 160 rows" in html(app)
    assert "as true where &#x27;Column C&#x27; is &#x27;right&#x27;" in html(app)


def test_a_wrong_mapping_says_why_until_it_is_mended(tmp_path):
    rows = "".join(f"{q},{a},{label},{c}\n" for q, a, label, c in tiny.contrast_rows())
    (file := tmp_path / "a.csv").write_text(f"Question,Answer,Correct,Label\n{rows}")
    app = visit(shell.HOME, data=str(file))
    assert "Say which value is true" in html(app)
    choose(app, "Label", "Correct")
    assert "Say which value is true" not in html(app)
    assert "40 questions in 160 rows" in html(app)


def test_rows_with_a_third_label_are_counted_and_can_be_skipped(tmp_path):
    (file := tmp_path / "a.csv").write_text("statement,label\na,1\nb,0\nc,unsure\nd,unsure\n")
    app = visit(shell.HOME, data=str(file))
    assert "Rows with neither label: 2 of 4" in html(app)
    widget(app, "checkbox", "Skip rows with neither label").check().run()
    assert "Rows skipped for having neither label: 2" in html(app)
