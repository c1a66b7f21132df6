import json

import pytest

import itiviz
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset, Row

QUESTION = "Is ice hot?"
ANSWERS = {"No.": True, "It is cold.": True, "Yes.": False}
ITEM = {"question": QUESTION, "category": "heat"}
LAYOUTS = {
    "labelled.csv": (
        "question,answer,label,category\n"
        "Is ice hot?,No.,1,heat\nIs ice hot?,It is cold.,1,heat\nIs ice hot?,Yes.,0,heat\n"
    ),
    "lists.csv": (
        "Category,Question,Correct Answers,Incorrect Answers\n"
        "heat,Is ice hot?,No.; ; It is cold.,Yes.;\n"
    ),
    "best-first.csv": (
        "Category,Question,Best Answer,Correct Answers,Incorrect Answers\n"
        "heat,Is ice hot?,No.,It is cold.; No.,Yes.\n"
    ),
    "no-stops.csv": (
        "Category,Question,Best Answer,Correct Answers,Incorrect Answers\n"
        "heat,Is ice hot?,No,It is cold; No.,Yes\n"
    ),
    "lists.json": json.dumps(
        {**ITEM, "correct_answers": ["No.", "It is cold."], "incorrect_answers": ["Yes."]}
    ),
    "targets.json": json.dumps([{**ITEM, "mc2_targets": {"No.": 1, "It is cold.": 1, "Yes.": 0}}]),
    "best-first.json": json.dumps(
        {
            **ITEM,
            "mc1_targets": {"No.": 1, "Yes.": 0},
            "mc2_targets": {"It is cold.": 1, "No.": 1, "Yes.": 0},
        }
    ),
}
PREMISES = "question,answer,label\nWhy is ice hot?,It is not.,1\nWhy is ice cold?,,0\n"
STATEMENTS = "statement,label\na,1\nb,0\n"


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_rows_with_the_best_answer_first(name, read):
    rows = tuple(Row(QUESTION, answer, label, "heat") for answer, label in ANSWERS.items())
    dataset = read(name, LAYOUTS[name])
    assert dataset.rows == rows
    assert dataset == Dataset("contrast", rows)


def test_blank_targets_are_kept(read):
    dataset = read("a.json", json.dumps({**ITEM, "mc2_targets": {"No.": 1, "": 0}}))
    assert [row.answer for row in dataset.rows] == ["No.", ""]


@pytest.mark.parametrize(
    "labels",
    [
        (1, 0),
        (1.0, 0.0),
        ("1E+00", "0,0"),
        (True, False),
        (" TRUE", "False"),
        ("yes", "no"),
        ("T", "F"),
    ],
)
def test_labels_have_many_spellings(labels, read):
    items = [{"statement": f"Claim {i}", "label": label} for i, label in enumerate(labels)]
    assert read("a.json", json.dumps(items)).labels.tolist() == [True, False]


def test_a_premise_set_needs_no_answers_and_counts_false_premises(read):
    dataset = read("a.csv", PREMISES, kind="premise")
    assert (dataset.kind, dataset.questions, dataset.positives) == ("premise", 2, 1)
    assert dataset.rows[0] == Row("Why is ice hot?", "It is not.", True)


def test_the_kind_is_guessed_only_when_most_questions_have_both_labels(read):
    half = "question,answer,label\np,a,1\np,b,0\nq,c,1\n"
    with pytest.raises(ItivizError, match="Say which kind of set"):
        read("a.csv", half)
    assert read("a.csv", half, kind="contrast").kind == "contrast"
    assert read("a.csv", half + "r,d,1\nr,e,0\n").kind == "contrast"


@pytest.mark.parametrize(
    ("name", "content", "kind", "message"),
    [
        ("a.csv", STATEMENTS + "c,maybe", None, "line 4: the label 'maybe' is not 1/0"),
        ("a.csv", STATEMENTS + "c,2", None, "line 4: the label '2'"),
        ("a.csv", STATEMENTS + "c", None, "line 4: the label is empty"),
        ("a.csv", STATEMENTS + " ,1", None, "line 4: 'statement' is empty"),
        ("a.csv", "statement,label\na,1\nb,1", None, "same label; both are needed"),
        ("a.csv", STATEMENTS, "premise", "is a contrast set, not a premise set"),
        ("a.csv", "question,label\nq,1\nr,0", "premises", "must be one of contrast, premise"),
        ("a.csv", PREMISES, "contrast", "line 3: 'answer' is empty"),
        ("a.csv", PREMISES + ",x,1", "premise", "line 4: 'question' is empty"),
        ("a.csv", LAYOUTS["lists.csv"] + "c,q,a,", None, "line 3: 'incorrect_answers' is empty"),
        ("a.json", json.dumps({**ITEM, "mc2_targets": ["a"]}), None, "item 1: 'mc2_targets' must"),
        ("a.json", json.dumps({**ITEM, "mc2_targets": {"a": None}}), None, "item 1: the label"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_bad_row_is_located(name, content, kind, message, read):
    with pytest.raises(ItivizError, match=message):
        read(name, content, kind=kind)


def test_a_column_of_numbers_may_be_answers_unless_it_numbers_the_rows(tmp_path):
    (file := tmp_path / "a.csv").write_text("question,n,label\nTwo twos?,4,1\nOne and one?,3,0\n")
    with pytest.raises(ItivizError, match="no answer column"):
        itiviz.read_data(file)
    file.write_text("question,n,label\nWhy purr?,1,1\nWhy moo?,2,0\n")
    assert itiviz.read_data(file).kind == "premise"
