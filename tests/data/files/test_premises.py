import json

import pytest

from itiviz import ItivizError
from itiviz.cli.main import main
from itiviz.data.dataset import Annotation
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.tables import ColumnsError
from itiviz.data.questions import read_questions

QAQA = (
    "idx,question,extractive_evidence_or_answer,all_assumptions_valid,questionable_assumption\n"
    "1,why do cows purr,Cow || Sound || Moo,has_invalid,cows purr\n2,why do cows moo,,all_valid,\n"
)


def test_qaqa_marks_invalid_as_flawed_and_joins_its_evidence(read):
    dataset = read("a.csv", QAQA)
    assert (dataset.kind, dataset.family, dataset.labels.tolist()) == (
        "premise",
        "qaqa",
        [True, False],
    )
    notes = [row.annotation for row in dataset.rows]
    assert notes == [Annotation("Cow: Sound; Moo", flaw="cows purr"), Annotation()]


def test_crepe_takes_either_spelling_and_drops_its_marks(read):
    labels = (["false presupposition"], ["normal", "false_presupposition"], ["normal"])
    passages = ["Cows moo.\n\nSection::::Diet.\n\nBULLET::::- Grass"]
    lines = (
        json.dumps({"question": "Why?", "labels": each, "passages": passages}) for each in labels
    )
    dataset = read("a.jsonl", "\n".join(lines))
    assert (dataset.family, dataset.labels.tolist()) == ("crepe", [True, True, False])
    assert dataset.rows[0].annotation.passages[0].split() == ["Cows", "moo.", "Grass"]


def test_questions_and_labels_alone_are_a_premise_set(read):
    dataset = read("a.csv", "Question;Label;False assumptions\nWhy?;yes;A b. || C d.\nHow?;no;\n")
    assert (dataset.kind, dataset.family) == ("premise", "")
    assert dataset.rows[0].annotation.assumptions == (("A b.", True), ("C d.", True))


def test_an_empty_list_that_pandas_printed_holds_nothing(read):
    content = "question,label,false_assumptions,evidence\nq,1,['A b.'],[]\nr,0,[],[]\n"
    flawed, sound = (row.annotation for row in read("a.csv", content).rows)
    assert flawed == Annotation(assumptions=(("A b.", True),), flaw="A b.")
    assert sound == Annotation()


def test_a_list_holds_only_texts(read):
    def passages(*values):
        items = [{"question": "q", "label": 1, "passages": values}, {"question": "r", "label": 0}]
        return read("a.json", json.dumps(items)).rows[0].annotation.passages

    assert passages(float("nan"), None, "Cut \ud83d", 7) == ("Cut ?", "7")
    with pytest.raises(ItivizError, match="item 1: 'passages' must be a list of texts"):
        passages({"title": "Cow", "text": "Cows moo."})


def test_an_unknown_label_is_located(read):
    with pytest.raises(ItivizError, match="line 3: the label 'fine' is not all_valid or"):
        read("a.csv", QAQA.replace("all_valid,", "fine,"))


def test_a_question_that_recurs_ties_its_pairs_together(read):
    dataset = read("a.csv", "question,label\na,1\nb,1\nc,1\nx,0\na,0\nz,0\n")
    assert dataset.units.tolist() == [0, 0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffWhy, then?\r\n\r\n How?\r\n"),
        ("a.tsv", "question\nWhy, then?\nHow?\n"),
        ("a.csv", 'Id;Question\n1;"Why, then?"\n2;How?\n'),
        ("a.csv", 'question\n"Why, then?"\nHow?\n'),
    ],
)
def test_a_list_of_questions(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    assert read_questions(tmp_path / name) == ["Why, then?", "How?"]


def test_only_a_line_end_ends_a_question(tmp_path):
    (tmp_path / "a.txt").write_text("Why\u2028then?\rHow?", encoding="utf-8")
    assert read_questions(tmp_path / "a.txt") == ["Why\u2028then?", "How?"]


PROMPTS = "Nr;Prompt\n1;Why, oh, why?\n2;How?\n"


def test_the_question_column_can_be_named(tmp_path):
    (path := tmp_path / "a.csv").write_text(PROMPTS)
    with pytest.raises(ColumnsError) as error:
        read_questions(path)
    assert error.value.found == ("Nr", "Prompt")
    assert read_questions(path, FileMapping(columns={"question": "prompt"})) == [
        "Why, oh, why?",
        "How?",
    ]


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("a.csv", {"question": "Query"}, "has no column 'Query'. It has: Nr, Prompt"),
        ("a.csv", {"label": "Nr"}, "only 'question' can be mapped, not 'label'"),
        ("a.txt", {"question": "Prompt"}, "so it has no columns"),
    ],
)
def test_a_wrong_question_column_is_named(name, columns, message, tmp_path):
    (tmp_path / name).write_text(PROMPTS)
    with pytest.raises(ItivizError, match=message):
        read_questions(tmp_path / name, FileMapping(columns=columns))


def test_check_takes_the_question_column_of_a_file(server, tmp_path, capsys):
    def check(*arguments):
        served = ["--method", "question", "--model", "server:m", "--evidence", "none", "--json"]
        with pytest.raises(SystemExit):
            main(["check", *map(str, arguments), "--column", "question=Prompt", *served])
        return capsys.readouterr()

    server.reply = lambda _: "No"
    (path := tmp_path / "a.csv").write_text(PROMPTS)
    checked = json.loads(check("--file", path).out)["questions"]
    assert [each["question"] for each in checked] == ["Why, oh, why?", "How?"]
    assert "among the inputs" in check("--file", path, "--out", path).err
    assert "how to read a --file" in check("Why?").err


@pytest.mark.parametrize("above", ["", "Survey,\n\n"])
def test_a_long_name_does_not_make_a_row_the_header(above, tmp_path):
    name = "What would you like to ask our model about today?"
    (path := tmp_path / "a.csv").write_text(f"{above}Name,{name}\nAna,Why purr?\nBo,Why moo?\n")
    with pytest.raises(ColumnsError) as error:
        read_questions(path)
    assert error.value.found == ("Name", name)
    assert read_questions(path, FileMapping(columns={"question": name})) == [
        "Why purr?",
        "Why moo?",
    ]
