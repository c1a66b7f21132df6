import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import read_data
from itiviz.data.dataset import Row

HOT, WET = '{"statement": "Fire is hot.", "label": 1}', '{"statement": "Sand is wet.", "label": 0}'
PLAIN = "statement,label\nFire is hot.,1\nSand is wet.,0\n"

READABLE = {
    "plain.csv": PLAIN,
    "CAPITALS.CSV": PLAIN,
    "bom-and-crlf.csv": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "cr.csv": PLAIN.replace("\n", "\r"),
    "semicolons.csv": PLAIN.replace(",", ";"),
    "pipes.csv": PLAIN.replace(",", "|"),
    "tabs.tsv": PLAIN.replace(",", "\t"),
    "preamble.csv": "My notes, exported\n\n" + PLAIN,
    "joined.csv": "statement,label\nFire is hot.,1\n\n,\nStatement,Label\nSand is wet.,0",
    "untidy.csv": ' Label , STATEMENT\n1, "Fire  is\nhot. "\n0,Sand is wet.,,\n',
    "extra-columns.csv": ",statement,label,,note\n0,Fire is hot.,1,,x\n1,Sand is wet.,0\n",
    "list.json": f"[{HOT}, {WET}]",
    "lines.jsonl": f"{HOT}\n\n{WET}\n",
}

UNREADABLE = {
    "letter.docx": (PLAIN, r"must be a file ending in \.csv"),
    "renamed.xlsx": (PLAIN, r"not a readable Excel file"),
    "renamed.parquet": (PLAIN, r"not a readable \.parquet file"),
    "empty.csv": (" \n", "is empty"),
    "header-only.csv": ("statement,label\n", "has no rows"),
    "latin.csv": ((PLAIN + "Café,1").encode("latin-1"), "Save it as UTF-8"),
    "columns.csv": ("text,truth\na,1\n", r"needs the columns .*\(statement, label\).*text, truth"),
    "columns.json": ('[{"text": "a", "truth": 1}]', "needs the columns .* It has: text, truth"),
    "twice.csv": ("statement,label,Label\na,1,0\n", "more than one column named 'label'"),
    "comma.csv": (PLAIN + "Well, no,0\n", "line 4 has more cells than the header"),
    "open-quote.csv": ('label,statement\n1,a\n0,"b\n1,c\n0,d\n', "line"),
    "no-items.json": ("[]", "has no rows"),
    "broken.json": (f"[\n{HOT}\n{WET}]", "line 3: not valid JSON"),
    "broken.jsonl": (f"{HOT}\n\n{WET[:-1]}\n", "line 3: not valid JSON"),
    "scalar.json": (f"[{HOT}, 7]", "item 2: expected a JSON object"),
    "nested.json": ('[{"statement": ["a"], "label": 1}]', "item 1: 'statement' must be a single"),
}


@pytest.mark.parametrize("name", READABLE)
def test_every_file_format_gives_the_same_rows(name, read):
    rows = read(name, READABLE[name]).rows
    assert rows == (Row("", "Fire is hot.", True), Row("", "Sand is wet.", False))


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_bad_file_gets_one_line_that_names_it_and_the_cause(name, read):
    content, message = UNREADABLE[name]
    with pytest.raises(ItivizError, match=message) as error:
        read(name, content)
    assert name in str(error.value)
    assert "\n" not in str(error.value)


@given(st.text('ab é字,;|\t"\n\\').filter(str.strip), st.sampled_from(",;\t|"))
def test_any_quoted_text_survives(read, text, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("statement", "label"), (text, 1), ("b", 0)])
    assert read("a.csv", file.getvalue()).rows[0].answer == " ".join(text.split())


def test_only_a_cell_that_is_used_has_a_limit(read):
    long = "x" * 200_000
    assert len(read("a.csv", f"statement,label,notes\na,1,{long}\nb,0,").rows) == 2
    with pytest.raises(ItivizError, match="line 4: 'statement' has 200,000 characters"):
        read("a.csv", f"{PLAIN}{long},1")


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(ItivizError, match="the limit is 50 MB"):
        read_data(tmp_path / "big.csv")


@pytest.mark.parametrize(
    "content", [PLAIN + "c,1\n", "question,correct answers,incorrect answers\nq,a;b,c\n"]
)
def test_the_row_limit_counts_answers(content, read, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 2)
    with pytest.raises(ItivizError, match=r"rows.*; the limit is 2"):
        read("a.csv", content)
