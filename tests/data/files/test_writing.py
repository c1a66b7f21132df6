import csv
import io

import openpyxl

from itiviz.data.files.writing import to_csv, to_xlsx


def test_formulas_stay_text_and_numbers_stay_numbers():
    content = to_csv([{"a": "=1+1", "b": " @x", "c": -1.5, "d": 'é, "q"'}])
    rows = list(csv.reader(content.decode("utf-8-sig").splitlines()))
    assert rows == [["a", "b", "c", "d"], ["'=1+1", "' @x", "-1.5", 'é, "q"']]


HARMLESS = ["+44 20 7946 0958", "+1 (555) 010-0199", "-", "--", "-5%", "- milk, eggs", "+1 thanks!"]
FORMULAS = [
    *("=A1", "+1+1", "-A1", "-SUM (1)", "+cmd|' /C calc'!A0", "@SUM(1)", "\t=1", "\uff1d1"),
    *("-'C:\\a.xlsx'!name", "-[a.xlsx]b", "+Sheet!name", '-WEBSERVICE("http://a.test")'),
]


def test_only_text_that_would_run_gains_an_apostrophe():
    content = to_csv([{"a": cell} for cell in HARMLESS + FORMULAS]).decode("utf-8-sig")
    cells = [cell for (cell,) in csv.reader(content.splitlines())]
    assert cells == ["a", *HARMLESS, *(f"'{formula}" for formula in FORMULAS)]


def test_a_workbook_keeps_text_as_text():
    texts = [*HARMLESS, *FORMULAS, "007", "#N/A"]
    others = [1.5, True, float("nan"), 10**18, "a\x00", ["a"]]
    content = to_xlsx([{"=a": cell} for cell in texts + others])
    cells = [cell for (cell,) in openpyxl.load_workbook(io.BytesIO(content)).active]
    kept = [1.5, True, None, str(10**18), "a\ufffd", "['a']"]
    assert [cell.value for cell in cells] == ["=a", *texts, *kept]
    assert {cell.data_type for cell in cells[: len(texts) + 1]} == {"s"}
