"""Spreadsheets are read as they are shown.

`saved/withdrawn.xls` is the workbook of `withdrawn`, as LibreOffice 7.4 saves it.
"""

import datetime
import io
from pathlib import Path

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart
from openpyxl.styles import Font, PatternFill
from openpyxl.worksheet.table import Table

from itiviz.data.structure import sheets
from itiviz.data.structure.office import spreadsheet
from itiviz.data.structure.reading import structured
from tests.data.structure import office_files
from tests.data.structure.quoting import quotes, read


def sheet_of(*rows):
    sheet = Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def saved(sheet):
    content = io.BytesIO()
    sheet.parent.save(content)
    return content.getvalue()


def shown(content):
    """The quotes and then the notices, without the child process that `read_file` would start."""
    [sheet], notices = spreadsheet.read(io.BytesIO(content))
    return quotes(structured(list(sheets.blocks(sheet, None)), "a", title="Prices")) + notices


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.15, "0%", "15%"),
        (9, "[$£-809]#,##0", "£9"),
        (-1234.5, "#,##0.00;[Red](#,##0.00)", "(1,234.50)"),
        (501, "00000", "00501"),
        (5012345678900, "General", "5012345678900"),
        (datetime.date(2026, 3, 4), "d mmm yyyy", "4 Mar 2026"),
        (datetime.date(2026, 3, 4), "mm-dd-yy", "4 March 2026"),
        (datetime.time(14, 30), "h:mm AM/PM", "2:30 PM"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00"),
        (True, "General", "TRUE"),
    ],
)
def test_a_number_is_read_in_its_format(value, number_format, text):
    sheet = sheet_of(("Plan", "Value"), ("Heron", value))
    sheet["B2"].number_format = number_format
    assert shown(saved(sheet)) == [f"Heron, Value: {text}"]


def withdrawn():
    price = CellRichText(TextBlock(InlineFont(strike=True), "£4 "), "£3")
    sheet = sheet_of(
        ("Drink", "Cost", "Price"), ("Tea", 1, 9), ("Tea", 1, 8), ("Tea", 1, 2), ("Cocoa", 1, price)
    )
    sheet["C4"].number_format = '"£"0'
    sheet.row_dimensions[2].hidden = True
    sheet.column_dimensions["B"].hidden = True
    for cell in sheet[3]:
        cell.font = Font(strike=True)
    hidden_sheet = sheet.parent.create_sheet()
    hidden_sheet.append(("Tea", 7))
    hidden_sheet.sheet_state = "hidden"
    return saved(sheet)


def test_hidden_and_struck_cells_are_no_evidence(tmp_path):
    expected = ["Tea, Price: £2", "Cocoa, Price: £3"]
    assert read(tmp_path, "a.xlsm", withdrawn()) == expected
    assert shown((Path(__file__).with_name("saved") / "withdrawn.xls").read_bytes()) == expected


def test_a_hidden_row_of_texts_is_no_document(tmp_path):
    sheet = sheet_of(["text"], ["Owls bark."], ["Owls hoot."])
    sheet.row_dimensions[2].hidden = True
    assert read(tmp_path, "a.xlsx", saved(sheet)) == ["Owls hoot."]


def test_an_opendocument_spreadsheet_is_read_as_it_is_shown():
    def row(*texts, attributes=""):
        cells = "".join(f"<table:table-cell><text:p>{t}</text:p></table:table-cell>" for t in texts)
        rest = '<table:table-cell table:number-columns-repeated="16000"/>'
        return f"<table:table-row {attributes}>{cells}{rest}</table:table-row>"

    hidden = 'table:visibility="collapse"'
    table = (
        f"<table:table><table:table-column/><table:table-column {hidden}/>"
        + row("Drink", "Cost", "Price")
        + row("Tea", "1", "£9", attributes=hidden)
        + row("Tea", "1", "£2")
        + row(attributes='table:number-rows-repeated="1048000"')
        + "</table:table>"
    )
    assert shown(office_files.opendocument("spreadsheet", table)) == ["Tea, Price: £2"]


@pytest.mark.parametrize("merges", [("A1:A2", "B1:C1", "D1:E1"), ("B1:C1", "D1:E1"), ()])
def test_a_title_above_several_columns_names_each(merges):
    sheet = sheet_of(
        ("Cabin", "Summer", None, "Winter"),
        (None, "Adult", "Child", "Adult", "Child"),
        ("Fir", 4, 2, 3, 1),
    )
    for area in merges:
        sheet.merge_cells(area)
    assert shown(saved(sheet))[-2:] == ["Fir, Winter Adult: 3", "Fir, Winter Child: 1"]


@pytest.mark.parametrize(
    ("csv", "expected"),
    [
        ("Drink,Price,,Cake,Cost\nTea,2,,Bun,5", ["Tea, Price: 2", "Bun, Cost: 5"]),
        ("Drink,Price,Cake,Price\nTea,2,Bun,5", ["Tea, Price: 2", "Bun, Price: 5"]),
        ("Year,Fee,Year,Fee\n2020,2,2021,5", ["Year 2020, Fee: 2", "Year 2021, Fee: 5"]),
        (
            "Home,Score,Away,Score\nLeeds,2,York,1",
            ["Leeds, Home Score: 2", "Leeds, Away: York", "Leeds, Away Score: 1"],
        ),
        ("Drink,Hot,,Iced,Big\nTea,2,,3,4", ["Tea, Hot: 2", "Tea, Iced: 3", "Tea, Big: 4"]),
        (
            "Summer,,,Winter,\nPitch,Fee,,Pitch,Fee\nGrass,5,,Grass,3",
            ["Summer|Grass, Fee: 5", "Winter|Grass, Fee: 3"],
        ),
        (
            "Drink,Price\nTea,2\n\nDelivery,\nZone,Days\nIsles,6",
            ["Tea, Price: 2", "Delivery|Isles, Days: 6"],
        ),
        ("Drink,Price,,\nTea,2,,Cash only.", ["Tea, Price: 2", "Cash only."]),
    ],
)
def test_neighbouring_tables_are_kept_apart(csv, expected, tmp_path):
    assert read(tmp_path, "a.csv", csv) == expected


def test_a_chart_and_a_formula_without_its_result_are_named():
    sheet = sheet_of(("Drink", "Price", "Tax"), ("Tea", 2, "=B2/5"))
    sheet.add_chart(BarChart(), "E1")
    assert shown(saved(sheet)) == [
        "Tea, Price: 2",
        " has parts that are not read: 1 uncalculated formula, 1 chart.",
    ]


def test_a_workbook_with_too_many_cells_for_their_formats_is_read_with_a_notice(monkeypatch):
    monkeypatch.setattr(spreadsheet, "_MAX_FORMATTED_CELLS", 3)
    quote, notice = shown(saved(sheet_of(("Drink", "Price"), ("Tea", 2))))
    assert quote == "Tea, Price: 2"
    assert "only their values were read" in notice


def test_a_line_that_names_the_delimiter_is_followed_and_not_read(tmp_path):
    assert read(tmp_path, "a.csv", "sep=;\nDrink;Price\nTea;2,50") == ["Tea, Price: 2,50"]


@pytest.mark.parametrize("header_style", ["fill", "table"])
def test_white_text_is_evidence_only_on_another_colour(header_style):
    sheet = sheet_of(("Drink", "Price"), ("Tea", 2), ("Cocoa", 9))
    for cell in (*sheet[1], *sheet[3]):
        cell.font = Font(color="FFFFFF")
    if header_style == "table":
        sheet.add_table(Table(displayName="Drinks", ref="A1:B2"))
    else:
        for cell in sheet[1]:
            cell.fill = PatternFill("solid", "000080")
    assert shown(saved(sheet)) == ["Tea, Price: 2"]
