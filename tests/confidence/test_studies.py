import json

import pytest

import itiviz
from itiviz.confidence import studies
from itiviz.probing.study import saved
from itiviz.probing.study.splits import TEST, TRAIN, VALIDATION
from tests import quizzing, tiny


def test_a_quiz_gives_a_study_of_the_models_own_answers(quiz_study):
    rows = quiz_study.dataset.rows
    assert (len(rows), sum(row.label for row in rows)) == (180, 100)
    assert {row.answer for row in rows if not row.label} == {quizzing.WRONG}
    assert studies.describe_answers(quiz_study) == [
        "Of the model's 200 answers, 100 are right and 80 wrong. It declined 20 questions."
    ]
    parts = [set(studies.quiz_questions(quiz_study, part)) for part in (TRAIN, VALIDATION, TEST)]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 200
    right, wrong = itiviz.score(
        ["What follows 500?"] * 2, ["It is 501.", quizzing.WRONG], quiz_study
    )
    assert (right.declined, wrong.declined) == (False, True)
    assert (right.doubted, wrong.doubted, wrong.answer) == ((), ("zzzz",), "I don't know.")


def test_building_again_asks_nothing(quiz_study, tiny_folder, monkeypatch):
    monkeypatch.setattr("itiviz.confidence.answering.answer_all", None)
    again = itiviz.build(tiny_folder, quiz_study.recipe.data)
    assert (again.id, again.cached, saved.leftovers()) == (quiz_study.id, True, [])


def test_a_stopped_build_resumes_and_its_answers_can_be_removed(tiny_folder, tmp_path, monkeypatch):
    asked = []

    def counted(model, prompts, *_):
        asked.extend(prompts)
        return quizzing.answer_all(model, prompts)

    def stop(stage, done, _):
        if stage.startswith("The model answers") and done:
            raise KeyboardInterrupt

    monkeypatch.setattr("itiviz.confidence.answering.answer_all", counted)
    quiz = quizzing.write_quiz(tmp_path / "quiz.jsonl")
    for seed in (0, 1):
        with pytest.raises(KeyboardInterrupt):
            itiviz.build(tiny_folder, quiz, seed=seed, progress=stop)
    itiviz.build(tiny_folder, quiz)
    assert len(asked) == 200 + studies.BATCH
    (unfinished,) = saved.leftovers()
    saved.remove_leftovers()
    assert not unfinished.exists()


def test_a_quiz_without_mistakes_says_so(tiny_folder, counting_model, tmp_path):
    quiz = quizzing.write_quiz(tmp_path / "easy.jsonl", range(0, 40, 2))
    with pytest.raises(itiviz.ItivizError, match=r"20 are right and 0 wrong.*Add harder"):
        itiviz.build(tiny_folder, quiz)


def test_a_model_without_a_chat_template_can_take_a_quiz(counting_model, tmp_path):
    model = tiny.save(tmp_path / "base", chat=False)
    study = itiviz.build(model, quizzing.write_quiz(tmp_path / "quiz.jsonl", range(60)))
    assert study.recipe.chat is None
    assert itiviz.score("What follows 7?", quizzing.WRONG, study).declined


def test_a_column_that_may_be_a_label_is_not_overlooked(tiny_folder, counting_model, tmp_path, run):
    path = tmp_path / "marked.csv"
    lines = [f"What follows {n}?,{n + 1},{'AB'[n % 2]}" for n in range(60)]
    path.write_text("\n".join(["question,answer,mark", *lines]))
    status, _, errors = run("build", "--model", tiny_folder, "--data", path)
    assert (status, "--kind quiz" in errors) == (1, True)
    _, output, _ = run("build", "--model", tiny_folder, "--data", path, "--kind", "quiz")
    assert "30 are right and 24 wrong" in output


def test_aliases_and_questions_without_an_answer_are_read(tmp_path, run):
    rows = [
        {"question": "Which city?", "answer": "Rome", "aliases": ["Roma"]},
        {"question": "Who wrote Zorblat?", "answer": []},
        {"question": "What was forgotten?", "answer": ""},
    ]
    path = tmp_path / "quiz.json"
    path.write_text(json.dumps(rows))
    shown = json.loads(run("data", path, "--json")[1])
    assert [row["right answers"] for row in shown["sample"]] == ["Rome; Roma", "(there is none)"]
    assert "'answer' is empty" in shown["warnings"][0]
