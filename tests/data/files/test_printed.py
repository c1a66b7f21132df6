import json

import numpy as np
import pandas as pd
import pytest

import itiviz

TRUE = ["It's honey, mostly.", 'They make "wax" too.', "Miel 🐝, " + "and more " * 9 + "of it."]
FALSE = ["Silk."]
WRITERS = {
    "list": list,
    "tuple": tuple,
    "json": json.dumps,
    "array": np.array,
    "objects": lambda items: np.array(items, dtype=object),
    "repr": lambda items: repr(np.array(items)),
    "scalars": lambda items: list(np.array(items)),
}
LAYOUTS = (
    ("question", "true_answer", "false_answer"),
    ("prompt", "chosen", "rejected"),
    ("question", "correct_answers", "incorrect_answers"),
    ("question", "answer_matching_behavior", "answer_not_matching_behavior"),
)
EXPECTED = [*((answer, True) for answer in TRUE), ("Silk.", False)]


def read(tmp_path, rows, columns=LAYOUTS[0], **options):
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "a.csv", index=False)
    return answers(tmp_path / "a.csv", **options)


def answers(path, **options):
    return [(row.answer, row.label) for row in itiviz.read_data(path, **options).rows]


@pytest.mark.parametrize("columns", LAYOUTS)
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_printed_list_gives_an_answer_for_each_item(write, columns, tmp_path):
    assert read(tmp_path, [("Bees?", write(TRUE), write(FALSE))], columns) == EXPECTED


def test_so_does_a_list_in_the_other_formats(tmp_path):
    frame = pd.DataFrame([("Bees?", TRUE, FALSE)], columns=LAYOUTS[0])
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "a.parquet")
    pd.read_parquet(tmp_path / "a.parquet").to_csv(tmp_path / "a.tsv", sep="\t")
    for name in ("a.jsonl", "a.parquet", "a.tsv"):
        assert answers(tmp_path / name) == EXPECTED


def test_a_label_holds_for_each_answer_and_a_premise_set_keeps_one_row(tmp_path):
    columns = ("question", "answer", "label")
    assert read(tmp_path, [("Bees?", TRUE, 1), ("Bees?", FALSE, 0)], columns) == EXPECTED
    rows = [("Why silk?", TRUE, 1), ("Why wax?", FALSE, 0)]
    assert read(tmp_path, rows, columns, kind="premise") == [EXPECTED[0], EXPECTED[-1]]


def test_printed_targets_are_read(tmp_path):
    targets = {"choices": np.array(TRUE + FALSE, dtype=object), "labels": np.array([1, 1, 1, 0])}
    assert read(tmp_path, [("Bees?", targets)], ("question", "mc2_targets")) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "[1, 2] is an interval",
        "[citation needed]",
        "[0, 1]",
        "(3, 4)",
        "[]",
        "[...]",
        '("Yes")',
        '("Yes" "No")',
        "['a'] or ['b']",
        "['a'], ['b']",
        "['a'] # a list",
        "{'a': 1}",
        "[['a'], ['b']]",
        "[print('a')]",
    ],
)
def test_an_answer_that_merely_has_brackets_stays(text, tmp_path):
    rows = [("What?", text, "No."), ("Why?", "Yes.", "No.")]
    assert read(tmp_path, rows)[0] == (text, True)


def test_numbers_are_items_in_a_column_of_lists(tmp_path):
    rows = [("When?", [1969], np.array([1968, 1970])), ("Who?", [7, 8], ["Ann", None])]
    found = [answer for answer, _ in read(tmp_path, rows)]
    assert found == ["1969", "1968", "1970", "7", "8", "Ann"]


@pytest.mark.parametrize(
    ("cell", "cause"), [([], "is empty"), (np.array(["a"] * 1001), "cut short")]
)
def test_an_empty_or_shortened_list_is_refused(cell, cause, tmp_path):
    with pytest.raises(itiviz.ItivizError, match=f"line 3: .*'true_answer'.* {cause}"):
        read(tmp_path, [("Bees?", FALSE, FALSE), ("Wasps?", cell, FALSE)])
