import csv

from itiviz.data.files.writing import to_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    content = to_csv([{"a": "=1+1", "b": " @x", "c": -1.5, "d": 'é, "q"'}])
    rows = list(csv.reader(content.decode("utf-8-sig").splitlines()))
    assert rows == [["a", "b", "c", "d"], ["'=1+1", "' @x", "-1.5", 'é, "q"']]
