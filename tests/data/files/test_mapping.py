"""Saying how a file is to be read: its sheet, header, columns and labels."""

import io

import pytest
from openpyxl import Workbook

from itiviz import ItivizError

ROWS = [(f"What follows {n}?", f"It is {n + 2 - ok}.", ok) for n in range(6) for ok in (1, 0)]
HEADER = ("Prompt", "Reply", "Verdict")
COLUMNS = {"question": "Prompt", "answer": "Reply", "label": "Verdict"}


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def cells(dataset):
    return [(row.question, row.answer, row.label) for row in dataset.rows]


def worded(true, false, header=HEADER):
    return workbook(Data=[header, *((q, a, true if ok else false) for q, a, ok in ROWS)])


def test_a_column_without_a_name_does_not_cost_the_first_row(read):
    content = workbook(Data=[HEADER, *((*row, "seen") for row in ROWS)])
    assert cells(read("a.xlsx", content, columns=COLUMNS)) == ROWS


@pytest.mark.parametrize("header", [None, 0])
def test_a_sheet_without_a_header_is_mapped_by_letter(header, read):
    columns = {"question": "A", "answer": "B", "label": "C"}
    assert cells(read("a.xlsx", workbook(Data=ROWS), columns=columns, header=header)) == ROWS


def test_a_header_that_is_named_like_a_label_is_still_the_header(read):
    columns = {"statement": "Claim", "label": "True?"}
    assert len(read("a.csv", "Claim,True?\na,1\nb,0\n", columns=columns).rows) == 2


def test_the_header_row_can_be_given(read):
    content = workbook(Data=[("Asked", "Told", "Marked"), HEADER, *ROWS])
    columns = {"question": "A", "answer": "B", "label": "C"}
    assert cells(read("a.xlsx", content, columns=columns, header=2)) == ROWS


def test_a_mapping_overrules_the_names_that_are_known(read):
    rows = [(q, "Unused.", a, "sums", ok) for q, a, ok in ROWS]
    content = workbook(Data=[("Question", "Answer", "Told", "Label", "Right"), *rows])
    read_as = read("a.xlsx", content, columns={"answer": "Told", "label": "Right", "category": "D"})
    assert (cells(read_as), read_as.rows[0].category) == (ROWS, "sums")
    statements = read("a.xlsx", content, columns={"statement": "Told", "label": "Right"})
    assert cells(statements) == [("", a, ok) for _, a, ok in ROWS]


def test_the_one_sheet_that_fits_is_found_and_two_are_asked_about(read):
    data = [HEADER, *ROWS]
    assert (
        cells(read("a.xlsx", workbook(Raw=[("x", "y"), (1, 2)], B=data), columns=COLUMNS)) == ROWS
    )
    both = workbook(Old=data[:3], New=data)
    with pytest.raises(ItivizError, match="the sheets 'Old' and 'New'"):
        read("a.xlsx", both, columns=COLUMNS)
    assert cells(read("a.xlsx", both, columns=COLUMNS, sheet="new")) == ROWS


def test_words_as_labels_are_asked_about_and_the_answer_is_said_back(read):
    with pytest.raises(ItivizError, match=r"'good', 'poor'\. Say which value is true"):
        read("a.xlsx", worded("good", "poor"), columns=COLUMNS)
    found = read("a.xlsx", worded("good", "poor"), columns=COLUMNS, true_label="Good")
    assert cells(found) == ROWS
    assert "true where 'Verdict' is 'good', and as false where it is 'poor'" in found.meaning
    with pytest.raises(ItivizError, match="None of those is 'fine'"):
        read("a.xlsx", worded("good", "poor"), columns=COLUMNS, true_label="fine")


@pytest.mark.parametrize("name", ["hallucination", "Is wrong?", "has_error", "isFalse"])
def test_a_label_column_that_is_named_like_an_error_asks(name, read):
    content, columns = worded("no", "yes", ("question", "answer", name)), {"label": name}
    with pytest.raises(ItivizError, match="Say which value is true"):
        read("a.xlsx", content, columns=columns)
    assert cells(read("a.xlsx", content, columns=columns, true_label=False)) == ROWS


def test_a_third_label_is_counted_and_then_skipped_or_given_a_side(read):
    content = "statement,label\na,1\nb,0\nc,neither\n"
    with pytest.raises(ItivizError, match=r"line 4.*neither label: 1 of 3"):
        read("a.csv", content)
    skipping = read("a.csv", content, skip_unlabelled=True)
    assert (len(skipping.rows), skipping.skipped) == (2, 1)
    assert read("a.csv", content, false_label="neither").labels.tolist() == [True, False, False]


def test_the_command_line_takes_the_same_choices(run, record, tmp_path):
    (file := tmp_path / "a.xlsx").write_bytes(worded("good", "poor"))
    flags = [f"--column={ours}={theirs}" for ours, theirs in COLUMNS.items()]
    found = record("data", file, *flags, "--sheet", "Data", "--header", 1, "--true-label", "poor")
    assert "as true where 'Verdict' is 'poor'" in found["meaning"]
