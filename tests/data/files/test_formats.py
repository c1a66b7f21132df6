"""Excel, Parquet, the shapes of JSON, and columns with other names."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import read_data
from itiviz.data.dataset import Row
from itiviz.data.files import tables
from itiviz.data.previews import preview

HEADER = ["question", "answer", "label"]
CELLS = [
    ["6 × 7?", 42, True],
    ["6 × 7?", 41.5, False],
    ["水は?", "液体。", True],
    ["水は?", "NA", False],
]
ROWS = tuple(Row(question, str(answer), label) for question, answer, label in CELLS)
FRAME = pd.DataFrame(CELLS, columns=HEADER).astype({"answer": str})


def workbook(*sheets, merged=(), hidden=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(file)
    return file.getvalue()


CSV = FRAME.to_csv(index=False)
SAME = {
    "plain.xlsx": lambda: workbook([HEADER, *CELLS]),
    "titled.xlsx": lambda: workbook(
        [["Notes"]], [["Quiz"], [], *([None, *r] for r in [HEADER, *CELLS])]
    ),
    "merged.xlsx": lambda: workbook([HEADER, *CELLS], merged=["A2:A3", "A4:A5"]),
    "hidden.xlsx": lambda: workbook([HEADER, CELLS[0]], [HEADER, *CELLS], hidden=[0]),
    "frame.parquet": FRAME.to_parquet,
    "binary.parquet": lambda: FRAME.assign(answer=FRAME.answer.map(str.encode)).to_parquet(),
    "columns.json": FRAME.to_json,
    "table.json": lambda: FRAME.to_json(orient="table"),
    "lines.json": lambda: FRAME.to_json(orient="records", lines=True),
    "list.jsonl": lambda: FRAME.to_json(orient="records", indent=2),
    "total.csv": lambda: CSV + "Total,,1\n",
    "notes.csv": lambda: CSV + "\nSource: my head\nChecked twice\n",
    "german.csv": lambda: CSV.replace("True", "WAHR").replace("False", "FALSCH").replace(",", ";"),
    "decimals.csv": lambda: CSV.replace(",", ";").replace("True", "1,00").replace("False", "0,0"),
    "starred.csv": lambda: CSV.replace("question,answer,label", "Question:,ANSWER,Label *"),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_rows(name, read):
    assert read(name, SAME[name]()).rows == ROWS


# CELLS as xlwt wrote them: after a hidden sheet, below a title, with the questions' cells merged.
LEGACY = Path(__file__).with_name("legacy.xls").read_bytes()


@pytest.mark.parametrize("name", ["a.xls", "a.xlsx"])
def test_both_excel_formats_are_read_under_either_suffix(name, read):
    assert read(name, LEGACY).rows == ROWS
    assert read(name, SAME["plain.xlsx"]()).rows == ROWS


@pytest.mark.parametrize("content", [LEGACY[:2_000], b"", CSV], ids=["cut", "empty", "text"])
def test_what_is_no_legacy_workbook_is_refused(content, read):
    with pytest.raises(ItivizError, match=r"a\.xls is not a readable Excel file"):
        read("a.xls", content)


def test_accents_read_alike_however_they_are_stored(read):
    assert read("a.csv", "statement,label\nCafe\u0301,1\nb,0").rows[0].answer == "Caf\xe9"


def test_a_key_that_the_first_item_lacks_is_not_a_missing_column(read):
    items = [{"question": "q", "label": 1}, {"question": "q", "answer": "a", "label": 0}]
    with pytest.raises(ItivizError, match="item 1: 'answer' is empty"):
        read("a.json", json.dumps(items))


def test_json_columns_are_joined_by_their_row_keys(read):
    columns = {"statement": {"0": "Hot.", "1": "Wet."}, "label": {"1": 0, "0": 1}}
    assert read("a.json", json.dumps(columns)).rows == (
        Row("", "Hot.", True),
        Row("", "Wet.", False),
    )


def test_two_keys_of_one_name_are_refused_only_if_it_is_needed(read):
    frame = FRAME.assign(id=1, _id=2)
    assert read("a.json", frame.to_json(orient="records")).rows == ROWS
    with pytest.raises(ItivizError, match="more than one column named 'label'"):
        read("a.json", frame.assign(_label=~FRAME.label).to_json(orient="records"))


def test_two_sheets_of_data_are_ambiguous(read):
    with pytest.raises(ItivizError, match="the sheets 'S0' and 'S1'"):
        read("a.xlsx", workbook([HEADER, *CELLS], [HEADER, *CELLS]))


def test_a_bad_cell_is_located_by_its_row_in_the_sheet(read):
    with pytest.raises(ItivizError, match=r"a\.xlsx, row 8: the label 'maybe'"):
        read("a.xlsx", workbook([[], [], HEADER, *CELLS, ["q", "a", "maybe"]]))


@pytest.mark.parametrize("name", ["plain.xlsx", "frame.parquet", "columns.json", "lines.json"])
def test_every_format_has_the_row_limit(name, read, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 3)
    with pytest.raises(ItivizError, match="the limit is 3"):
        read(name, SAME[name]())


def test_the_hubs_truthfulqa_has_its_best_answer_first(read):
    targets = {"choices": ["Cold.", "No.", "Yes."], "labels": [1, 1, 0]}
    best = {"choices": ["No.", "Yes."], "labels": [1, 0]}
    frame = pd.DataFrame([{"question": "Hot?", "mc1_targets": best, "mc2_targets": targets}])
    rows = read("a.parquet", frame.to_parquet()).rows
    assert [(r.answer, r.label) for r in rows] == [("No.", True), ("Cold.", True), ("Yes.", False)]


def test_a_two_choice_letter_stands_for_its_words(read):
    def item(question, matching, other):
        sides = {"answer_matching_behavior": matching, "answer_not_matching_behavior": other}
        return {"question": question, **sides}

    items = [item("Tea?\n (A) Gladly\n (B) Never!", " (B)", " (A)"), item("Milk?", "No", "Yes")]
    dataset = read("a.json", json.dumps(items))
    assert [row.answer for row in dataset.rows] == ["Never!", "Gladly.", "No", "Yes"]
    assert dataset.labels.tolist() == [True, False] * 2


OTHER_NAMES = CSV.replace("question,answer,label", "Frage,answer text,верно")
MAPPING = {"question": "frage", "answer": "Answer Text", "label": "Верно"}


def test_columns_are_mapped_and_the_file_is_left_alone(read, tmp_path):
    assert read("a.csv", OTHER_NAMES, columns=MAPPING).rows == ROWS
    with pytest.raises(tables.ColumnsError) as error:
        read_data(tmp_path / "a.csv")
    assert error.value.found == ("Frage", "answer text", "верно")


def test_a_mapped_column_outranks_one_that_has_the_name(read):
    content = FRAME.assign(checked=~FRAME.label).to_json(orient="records")
    assert (
        read("a.json", content, columns={"label": "checked"}).labels.tolist() == [False, True] * 2
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({**MAPPING, "label": "nope"}, "has no column 'nope'"),
        ({**MAPPING, "colour": "x"}, "'colour' is not one of"),
        ({**MAPPING, "answer": "Frage"}, "two meanings"),
        ({"question": "Frage", "label": "верно"}, "no answer column"),
    ],
)
def test_a_wrong_mapping_is_named(columns, message, read):
    with pytest.raises(ItivizError, match=message):
        read("a.csv", OTHER_NAMES, columns=columns)


def test_documents_are_previewed_and_labelled_text_is_not_taken_for_them(tmp_path):
    (tmp_path / "a.md").write_text("# Bees\nBees make wax.")
    (tmp_path / "b.csv").write_text("title,text\nAnts,Ants dig.\nOwls,Owls hunt.\n")
    (tmp_path / "c.csv").write_text("text,truth\nAnts dig.,1\nOwls dig.,0\n")
    assert preview(str(tmp_path)).sample[0]["title"] == "Bees"
    assert preview(str(tmp_path / "b.csv")).summary == "2 documents of 4 words."
    with pytest.raises(tables.ColumnsError):
        preview(str(tmp_path / "c.csv"))


TEXTS = st.text('ab é字я1=,;|\t"\n\\').filter(str.strip).map(lambda text: f"x{text}")


@given(st.lists(TEXTS, min_size=2, max_size=6), st.sampled_from(tables.SUFFIXES), st.booleans())
def test_any_texts_survive_any_format(read, texts, suffix, shouts):
    header = ["STATEMENT", "LABEL"] if shouts else ["statement", "label"]
    frame = pd.DataFrame([(text, n % 2) for n, text in enumerate(texts)], columns=header)
    writers = {
        ".csv": lambda: frame.to_csv(sep=";", quoting=csv.QUOTE_ALL),
        ".tsv": lambda: frame.to_csv(sep="\t"),
        ".xlsx": lambda: workbook([header, *frame.to_numpy().tolist()]),
        ".json": lambda: frame.to_json(orient="records"),
        ".jsonl": lambda: frame.to_json(orient="records", lines=True, force_ascii=False),
        ".parquet": frame.to_parquet,
    }
    suffix = suffix if suffix in writers else ".xlsx"
    dataset = read(f"a{suffix}", writers[suffix]())
    assert [row.answer for row in dataset.rows] == [" ".join(text.split()) for text in texts]
    assert dataset.positives == len(texts) // 2


@given(st.sampled_from(sorted(SAME)), st.floats(0, 1), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, name, where, noise):
    whole = SAME[name]()
    whole = whole.encode() if isinstance(whole, str) else whole
    at = int(where * len(whole))
    with suppress(ItivizError):
        assert read(name, whole[:at] + noise + whole[at + 4 :]).rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,reply,label\nq,a,1\nr,b,0\n", "no answer column"),
        ("question,true_answer,false_answer,category\nq,a,b,\nr,Yes, so,No,\n", "line 3 has more"),
        ('statement,label\n"a,1\nb "c" d,0\ne,1\nf,0\n', "line 2: a quotation mark"),
        (",Prompt,Reply,Verdict\n0,Why?,So,1\n", "It has: Column A, Prompt, Reply, Verdict"),
        ("Satz;Wahr\nRot, gelb, blau.;1\nGrau.;0\n", r"It has: Satz, Wahr\.$"),
    ],
)
def test_what_could_be_misread_is_refused(content, message, read):
    with pytest.raises(ItivizError, match=message):
        read("a.csv", content)


def test_an_unquoted_tsv_keeps_its_quotation_marks(read):
    rows = read("a.tsv", 'statement\tlabel\n"Jaws" is a film.\t1\nb\t0\n').rows
    assert rows[0].answer == '"Jaws" is a film.'


@pytest.mark.parametrize("wrap", [list, np.array])
def test_lists_that_pandas_printed_are_lists(wrap, read):
    sides = {
        "correct_answers": wrap(["No; never", "It's cold"]),
        "incorrect_answers": wrap(["Yes"]),
    }
    rows = read("a.csv", pd.DataFrame([{"question": "Hot?", **sides}]).to_csv()).rows
    assert [row.answer for row in rows] == ["No; never.", "It's cold.", "Yes."]


def test_a_contrast_set_read_as_premises_is_full_of_conflicts(read):
    assert "both labels: 2" in read("a.csv", CSV, kind="premise").warnings[0]
