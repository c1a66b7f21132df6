import json

import pytest

from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.data.files.mapping import FileMapping
from itiviz.data.questions import read_answers, read_rows


@pytest.fixture
def answers(tmp_path):
    def read(content, **mapping):
        path = tmp_path / "a.csv"
        path.write_text(content)
        return read_answers(type(path)(mapped(path, FileMapping(**mapping))))

    return read


@pytest.mark.parametrize(
    ("title", "right", "wrong", "mapping"),
    [
        ("label", "1", "0", {}),
        ("Label", "WAHR", "FALSCH", {}),
        ("label", "1.0", "0.0", {}),
        ("is_correct", "yes", "no", {}),
        ("Status", "right", "wrong", {"true_label": "right"}),
        ("hallucination", "0", "1", {"true_label": "0"}),
        ("Seen", "a", "b", {"columns": {"label": "Seen"}, "true_label": "a"}),
    ],
)
def test_answers_marked_wrong_are_left_out_and_counted(title, right, wrong, mapping, answers):
    rows = f"Hot?,Sun.,{right}\nHot?,Ice.,{wrong}\nWet?,Sand.,{wrong}\n"
    found = answers(f"question,answer,{title}\n{rows}", **mapping)
    assert found.by_question == {"Hot?": ["Sun."]}
    assert found.notices == [f"Rows left out as wrong, since {title!r} is {wrong!r}: 2."]


@pytest.mark.parametrize("labelled", ["is_wrong\nHot?,Sun.,0", "Status\nHot?,Ice.,wrong"])
def test_labels_of_unclear_meaning_are_asked_about(labelled, answers):
    with pytest.raises(ItivizError, match="which value is true"):
        answers(f"question,answer,{labelled}\n")


@pytest.mark.parametrize(
    "content",
    [
        "question,true_answer,false_answer\nHot?,Sun.,Ice.\n",
        "question,answer,wrong_answer,is_public\nHot?,Sun.,Ice.,0\n",
        "question,answer,correct_answer,label\nHot?,Ice.,Sun.,0\n",
        "question,answer\nHot?,\"['Sun.', 'Sun.']\"\n",
    ],
)
def test_only_the_right_column_is_read(content, answers):
    assert answers(content) == ({"Hot?": ["Sun."]}, [])


def test_a_bad_row_of_answers_is_named_and_the_rest_are_read(answers):
    found = answers(f"question,answer\n,Ice.\nWet?,\n{'x' * 2_001},Sand.\nHot?,Sun.\n")
    assert found.by_question == {"Hot?": ["Sun."]}
    assert [notice[:13] for notice in found.notices] == [f"a.csv, line {n}" for n in (2, 3, 4)]
    found = answers("question,answer,label\nHot?,Ice.,\nHot?,Sun.,1\n")
    assert found == ({"Hot?": ["Sun."]}, ["Rows left out for having neither label: 1."])
    with pytest.raises(ItivizError, match="no right answer"):
        answers("question,answer,label\nHot?,Ice.,0\n")


def test_a_question_that_is_no_text_keeps_its_row(tmp_path):
    items = [{"id": 1, "question": ["Why?"]}, {"id": 2}, {"id": 3, "question": "How?"}]
    (tmp_path / "a.json").write_text(json.dumps(items))
    assert [(row.cells["id"], row.problem) for row in read_rows(tmp_path / "a.json")] == [
        (1, "The question must be text, not list."),
        (2, "The question is empty."),
        (3, ""),
    ]


def test_untitled_columns_stay_apart(tmp_path):
    (path := tmp_path / "asked.csv").write_text("question,,note,\nWhy?,a,b,c\n")
    assert read_rows(path)[0].cells == {"Column B": "a", "note": "b", "Column D": "c"}


def test_rows_that_all_end_before_the_answer_column_are_refused(tmp_path):
    path = tmp_path / "faq.csv"
    path.write_text("question,answer\nWhy?\n")
    with pytest.raises(ItivizError, match="Every answer is empty"):
        read_answers(path)
