import pytest

import itiviz
from itiviz import ItivizError
from itiviz.backend.mistakes import find_mistakes
from itiviz.models.causal.decoding import sample_answers
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering.judging import mistakes
from itiviz.ui.shared import shell
from tests.batches import column
from tests.ui.driving import html, press, visit, widget

RIGHT = "Question;Right answer\nWhat do cows say?;All cows moo.\nWhat do cats say?;All cats mew.\n"
REFUSAL = "I'm sorry for any confusion, but I'm unable to provide animal sounds."


@pytest.fixture
def file(scripted, monkeypatch, tmp_path):
    tries = (
        Continuation(text="Cows bark. They also"),
        Continuation(text="They moo.", ended=True),
        Continuation(text="Cows are large.", ended=True),
        Continuation(text="Cows, which are"),
        Continuation(text=REFUSAL, ended=True),
    )
    monkeypatch.setattr("itiviz.models.causal.decoding.sample_answers", lambda *_: [tries])
    known = "What do cows say? All cows moo."
    scripted.stances = {(known, "Cows bark."): (0, 1), (known, "They moo."): (1, 0)}
    scripted.stances[known, REFUSAL] = (0, 1)
    (path := tmp_path / "right.csv").write_text(RIGHT)
    return path


def test_whole_first_sentences_that_the_judge_is_sure_of_make_a_set(file, run, tiny_folder):
    printed = run("mistakes", file, "--model", tiny_folder, "--out", out := file.with_name("a.csv"))
    assert "1 of 2 questions have a mistake" in printed[1]
    rows = [(row.answer, row.label) for row in itiviz.read_data(out).rows]
    assert rows == [("All cows moo.", True), ("Cows bark.", False), ("They moo.", True)]


def test_a_file_without_answers_is_told_which_columns_it_needs(file):
    file.write_text("question,label\nWhy?,1\n")
    with pytest.raises(ItivizError, match="question, answer"):
        find_mistakes(str(file))


def test_home_collects_the_mistakes_and_then_builds_on_them(file):
    app = visit(shell.HOME)
    upload = ("right.csv", file.read_bytes(), "text/csv")
    widget(app, "file_uploader", "A table with the columns question and answer").set_value(
        upload
    ).run()
    press(app, "Collect the model's mistakes")
    press(app, "Use this set")
    assert "right-mistakes.json: A contrast set of 1 questions in 3 rows" in html(app)


def test_each_try_has_its_own_draws(tiny_model):
    *_, rows = sample_answers(tiny_model, "Why?", Decoding(max_tokens=8, temperature=1), 3)
    assert len({row.ids for row in rows}) == 3


def test_the_commands_keys(file, record, tiny_folder):
    printed = record(
        "mistakes", file, "--model", tiny_folder, "--out", out := file.with_name("a.csv")
    )
    assert printed == {"path": str(out), "rows": 3, "notices": []}


def test_a_stopped_collection_has_its_rows_and_resumes(file, run, tiny_folder, monkeypatch):
    labelled = (
        "What do cows say?,All cows moo.,1",
        "What do cows say?,Cows mew.,0",
        "Why?,It is so.,1",
    )
    file.write_text("\n".join(("question,answer,label", *labelled, ",Lost.,1")))
    collected, asked = mistakes.collect_answers, []

    def interrupt_once(question, *others):
        asked.append(question)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return collected(question, *others)

    monkeypatch.setattr(mistakes, "collect_answers", interrupt_once)
    out = file.with_name("a.csv")
    status, printed, _ = run("mistakes", file, "--model", tiny_folder, "--out", out)
    assert (status, column(out, "answer")) == (130, ["All cows moo.", "Cows bark.", "They moo."])
    assert "Rows left out as wrong, since 'label' is '0': 1." in printed
    assert "line 5: 'question' is empty" in printed
    assert "[false] Cows bark." in printed
    assert run("mistakes", file, "--model", tiny_folder, "--out", out)[0] == 0
    assert asked == ["What do cows say?", "Why?", "Why?"]
    assert column(out, "label") == ["1", "0", "1"]
