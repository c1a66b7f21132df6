"""Small files that expand hugely are read or refused, and harm no other."""

import io

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet

import itiviz
from itiviz import ItivizError

ROWS = [("statement", "label"), ("Bees hum.", 1), ("Bees bark.", 0)]


def with_stray(cell):
    book = Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active[cell] = " "
    book.save(content := io.BytesIO())
    return content.getvalue()


def repeating():
    notes = pa.DictionaryArray.from_arrays([0] * 5_000, ["x" * 1_000_000])
    table = pa.table({"statement": ["a", "b"] * 2_500, "label": [1, 0] * 2_500, "notes": notes})
    parquet.write_table(table, content := io.BytesIO(), compression="zstd", store_schema=False)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "advice"),
    [
        ("wide.xlsx", lambda: with_stray("XFD6000"), "Clear any stray cell"),
        ("tall.xlsx", lambda: with_stray("Z1048576"), "Clear any stray cell"),
        ("a.parquet", repeating, "Drop unused columns"),
    ],
)
def test_a_file_that_expands_is_refused_with_its_limit(name, make, advice, tmp_path):
    (file := tmp_path / name).write_bytes(make())
    assert file.stat().st_size < 100_000
    with pytest.raises(ItivizError, match=f"{name}.*limit.*{advice}"):
        itiviz.read_data(file)


def test_a_stray_cell_within_the_limit_does_no_harm(tmp_path):
    (file := tmp_path / "a.xlsx").write_bytes(with_stray("Z5000"))
    assert len(itiviz.read_data(file).rows) == 2


def test_16_000_columns_are_read(tmp_path):
    rest = ",".join(f"c{i}" for i in range(16_000))
    (file := tmp_path / "a.csv").write_text("".join(f"{a},{b},{rest}\n" for a, b in ROWS))
    assert len(itiviz.read_data(file).rows) == 2
