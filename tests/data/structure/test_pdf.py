"""Each test draws a small PDF with reportlab, and compares its units with what a reader sees."""

import io
import shutil
import textwrap
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from benchmarks.documents.saving import by_chromium
from itiviz import ItivizError
from itiviz.core import limits
from itiviz.data.structure import ticks
from itiviz.data.structure.pdf import document as pdf
from itiviz.data.structure.reading import read_file
from itiviz.data.structure.units import units

SOURCE = Path(__file__).with_name("lanterns.html")
SAVED = Path(__file__).with_name("saved")
FIRST = (
    "Every lantern in this range is tested before it leaves the works, and comes in a box that can "
    "be used to store it through the winter."
)
LANTERNS = [
    ("Lantern range", FIRST, 1),
    ("Lantern range", "The mantle lasts 10³ hours.", 1),
    ("Alder", "It runs on solar power.", 1),
    ("Alder", "You must never: leave it in the rain", 1),
    ("Alder", "You must never: open these parts: the battery", 1),
    ("Lantern range", "Prices and weights", 2),
    ("Prices and weights", "Weight, Alder: 300 g", 2),
    ("Prices and weights", "Weight, Birch: 900 g", 2),
    ("Prices and weights", "Warranty, Alder: 2 years", 2),
    ("Prices and weights", "Warranty, Birch: 2 years", 2),
]
COLUMNS = [
    "The tram runs from the quay to the castle every ten minutes, and dogs ride on it for nothing.",
    "The lift is shut for repairs until next spring, and a bus takes its passengers up the hill.",
    "The ferry crosses the river at noon and at six, unless the water is too high for it to land.",
]
ROUTES = [("Route", "Length", "Climb"), ("Moss", "14 km", "300 m"), ("Crag", "6 km", "500 m")]
ROUTE_CELLS = [
    "Moss, Length: 14 km",
    "Moss, Climb: 300 m",
    "Crag, Length: 6 km",
    "Crag, Climb: 500 m",
]
SEEN = "The fee is £30."
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is missing.")


@pytest.fixture
def canvas():
    return Canvas(None)


def read(content):
    return pdf.read(io.BytesIO(content))


def quotes_of(content):
    blocks, _ = read(content)
    return [f"{unit.lead} {unit.text}".strip() for unit in units(blocks)]


def quotes(canvas):
    return quotes_of(canvas.getpdfdata())


def placed_quotes(path):
    blocks, _ = read(path.read_bytes())
    return [(u.section[-1], f"{u.lead} {u.text}".strip(), u.page) for u in units(blocks)]


def write(canvas, lines, x=72, y=700):
    for number, line in enumerate(lines):
        canvas.drawString(x, y - 14 * number, line)


def write_unpainted(canvas, text):
    canvas.saveState()
    canvas.drawString(72, 600, text, mode=3)
    canvas.restoreState()


def draw_table(canvas, rows, *, ruled=True, y=600):
    if ruled:
        canvas.grid([72, 172, 272, 372], [y - 24 * number for number in range(len(rows) + 1)])
    for number, row in enumerate(rows):
        for column, text in enumerate(row):
            canvas.drawString(77 + 100 * column, y - 16 - 24 * number, text)


def draw_picture(canvas, width=595, height=842):
    noise = Image.effect_noise((300, 400), 40)
    canvas.drawImage(ImageReader(noise), 0, 0, width, height)


def test_a_pdf_saved_by_libreoffice_keeps_its_structure_and_pages():
    assert placed_quotes(SAVED / "lanterns.pdf") == LANTERNS


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["It is fully refund-", "able."], "It is fully refundable."),
        (["It is a well-", "known hall."], "It is a well-known hall."),
        (["It has twenty-", "five seats."], "It has twenty-five seats."),
        (["It is for non-", "members only."], "It is for non-members only."),
        (["We let two-", "and three-room flats."], "We let two- and three-room flats."),
        (["We test for COVID-", "19 daily."], "We test for COVID-19 daily."),
        (["Ulverby is twinned with Ulver-", "by Bay."], "Ulverby is twinned with Ulverby Bay."),
        (["We co-op and you co-", "op too."], "We co-op and you co-op too."),
        (["It is for ages 5–", "15 only."], "It is for ages 5–15 only."),
    ],
)
def test_a_word_that_is_broken_over_two_lines_is_mended(lines, expected, canvas):
    write(canvas, lines)
    assert quotes(canvas) == [expected]


def test_a_word_that_is_broken_over_two_pages_is_mended(canvas):
    write(canvas, ["The deposit is fully refund-"], y=150)
    canvas.showPage()
    write(canvas, ["able."])
    assert quotes(canvas) == ["The deposit is fully refundable."]


@pytest.mark.parametrize("shift", [0, 0.3, 0.8])
@pytest.mark.parametrize("piece", ["line", "word", "letter"])
def test_text_that_is_drawn_twice_to_look_bold_is_read_once(piece, shift, canvas):
    text = "The full fee is £1100."
    pieces = {"line": [text], "word": [f"{word} " for word in text.split()], "letter": list(text)}
    x = 72
    for part in pieces[piece]:
        canvas.drawString(x, 700, part)
        canvas.drawString(x + shift, 700, part)
        x += canvas.stringWidth(part)
    assert quotes(canvas) == [text]


def test_a_long_passage_that_is_drawn_twice_is_read_once(canvas):
    lines = [f"Locker {number} is free." for number in range(9)]
    write(canvas, lines)
    write(canvas, lines, x=72.4)
    assert quotes(canvas) == lines


@pytest.mark.parametrize(("angle", "rotation"), [(90, 0), (180, 0), (270, 0), (0, 90), (90, 90)])
def test_a_sideways_page_is_read_with_its_table(angle, rotation, canvas):
    canvas.setPageSize((800, 800))
    canvas.setPageRotation(rotation)
    canvas.translate(400, 400)
    canvas.rotate(angle)
    canvas.translate(-400, -400)
    write(canvas, ["The Moss route climbs through the", "old quarry."])
    draw_table(canvas, ROUTES)
    assert quotes(canvas) == ["The Moss route climbs through the old quarry.", *ROUTE_CELLS]


def test_a_turned_title_names_its_column(canvas):
    canvas.grid([72, 172, 272, 372], [660, 600])
    draw_table(canvas, ROUTES[1:])
    canvas.drawString(77, 610, "Route")
    canvas.rotate(90)
    canvas.drawString(605, -190, "Length")
    canvas.drawString(605, -290, "Climb")
    assert quotes(canvas) == ROUTE_CELLS


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("drop", [0, 5])
def test_columns_that_are_drawn_row_by_row_are_read_one_by_one(count, drop, canvas):
    columns = [textwrap.wrap(text, 28) for text in COLUMNS[:count]]
    for row in range(5):
        for number, lines in enumerate(columns):
            write(canvas, lines[row : row + 1], 50 + 175 * number, 700 - 14 * row - drop * number)
    below = (
        "All of these services are run by the town council, which sets the fares in each spring."
    )
    write(canvas, [below], x=50, y=600)
    assert quotes(canvas) == [*COLUMNS[:count], below]


@pytest.mark.parametrize("ruled", [True, False])
def test_a_table_keeps_its_titles_over_a_page_break(ruled, canvas):
    draw_table(canvas, ROUTES[:2], ruled=ruled, y=200)
    canvas.showPage()
    draw_table(canvas, ROUTES[2:], ruled=ruled, y=750)
    blocks, _ = read(canvas.getpdfdata())
    assert [f"{block.names}: {block.text}" for block in blocks[:4]] == ROUTE_CELLS
    assert [block.page for block in blocks[:4]] == [1, 1, 2, 2]


def test_a_wrapped_cell_of_an_unruled_table_stays_whole(canvas):
    draw_table(canvas, ROUTES[:1], ruled=False)
    write(canvas, ["Moss"], 77, 560)
    write(canvas, ["14 km in", "summer"], 177, 560)
    write(canvas, ["300 m"], 277, 560)
    draw_table(canvas, ROUTES[2:], ruled=False, y=540)
    assert quotes(canvas) == ["Moss, Length: 14 km in summer", *ROUTE_CELLS[1:]]


def test_running_heads_and_page_numbers_are_dropped(canvas):
    lines = ["The hall is open.", "The yard is shut."]
    for number, line in enumerate(lines, 7):
        write(canvas, ["Garrow Hall rules"], y=790)
        write(canvas, [line])
        write(canvas, [f"Page {number} of 30"], y=50)
        canvas.showPage()
    blocks, _ = read(canvas.getpdfdata())
    assert [(block.text, block.page) for block in blocks] == [(lines[0], 1), (lines[1], 2)]


@pytest.mark.parametrize("printed", [False, True])
def test_the_values_of_a_form_are_read_with_their_labels(printed, canvas):
    form = canvas.acroForm
    write(canvas, ["Tenant:"], y=750)
    form.textfield(name="a", value="Ida Marsh", x=160, y=745, height=18)
    write(canvas, ["Monthly rent"], y=720)
    form.textfield(name="b", value="740", x=72, y=697, height=18)
    write(canvas, ["Pets allowed"], 90, 662)
    form.checkbox(name="c", checked=True, x=72, y=660, size=12)
    write(canvas, ["Smoking allowed"], 90, 642)
    form.checkbox(name="d", checked=False, x=72, y=640, size=12)
    write(canvas, ["Furnished?"], y=612)
    for x, label in ((160, "Yes"), (220, "No")):
        form.radio(name="e", value=label, selected=label == "No", x=x, y=610, size=12)
        write(canvas, [label], x + 16, 612)
    write(canvas, ["Term"], y=582)
    form.choice(name="f", value="One year", options=["Weekly", "One year"], x=160, y=577, height=18)
    form.textfield(name="g", value="Unseen", x=160, y=500, annotationFlags="hidden")

    content = canvas.getpdfdata()
    assert quotes_of(flattened(content) if printed else content) == [
        "Tenant: Ida Marsh",
        "Monthly rent: 740",
        "Pets allowed: Yes",
        "Smoking allowed: No",
        "Furnished? No.",
        "Term: One year",
    ]


def flattened(content):
    document = pypdfium2.PdfDocument(content)
    document.init_forms()
    document[0].flatten()
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def test_a_field_in_a_sentence_is_read_in_its_place(canvas):
    write(canvas, ["The tenant pays ________ each month."])
    canvas.acroForm.textfield(name="a", value="740", x=162, y=695, width=50, height=18)
    assert quotes(canvas) == ["The tenant pays 740 each month."]


def test_fields_in_a_table_are_named_by_its_rows_and_columns(canvas):
    draw_table(canvas, [("Room", "Area", "Carpet"), ("Hall",), ("Loft",)])
    for y, area in ((555, "12"), (531, "30")):
        canvas.acroForm.textfield(name=area, value=area, x=176, y=y, width=60, height=18)
        canvas.acroForm.checkbox(name=f"c{area}", checked=area == "12", x=280, y=y, size=12)
    expected = ["Hall, Area: 12", "Hall, Carpet: Yes", "Loft, Area: 30", "Loft, Carpet: No"]
    assert quotes(canvas) == expected


def test_values_that_are_written_over_a_blank_form_find_their_labels(canvas):
    write(canvas, ["Name: ________________", "", "Rent:"])
    write(canvas, ["Ida Marsh", "", "£740"], x=115)
    assert quotes(canvas) == ["Name: Ida Marsh", "Rent: £740"]


def test_a_question_that_is_answered_does_not_lead_into_the_next_box(canvas):
    write(canvas, ["Furnished?"], y=612)
    for x, y, label in ((160, 610, "Yes"), (220, 610, "No"), (72, 580, "Garage")):
        canvas.acroForm.checkbox(name=label, checked=label != "Yes", x=x, y=y, size=12)
        write(canvas, [label], x + 16, y + 2)
    assert quotes(canvas) == ["Furnished? No.", "Garage: Yes"]


@pytest.mark.browser
@needs_chromium
@pytest.mark.parametrize("tagged", [True, False])
def test_a_printed_list_keeps_its_ticks_and_crosses(tagged, tmp_path):
    gap = "padding-left: 2em"  # As wide as that between two columns.
    items = f"""<li style="list-style: '✓'; {gap}">Oven<li style="list-style: '✗'; {gap}">Sauna"""
    blocks, _ = read(printed(f"<h1>Flat</h1><p>{FIRST}<ul>{items}</ul>", tmp_path, tagged=tagged))
    assert [block.text for block in ticks.worded(blocks)][-2:] == ["Oven: Yes", "Sauna: No"]


def test_a_form_that_is_not_filled_in_denies_nothing(canvas):
    write(canvas, ["Bring a passport"], 90, 662)
    canvas.acroForm.checkbox(name="a", checked=False, x=72, y=660, size=12)
    assert quotes(canvas) == ["☐ Bring a passport"]


@pytest.mark.parametrize(
    "way", ["unpainted", "white", "clear", "tiny", "outside", "clipped", "blacked out"]
)
def test_text_that_a_reader_cannot_see_is_left_out(way, canvas):
    write(canvas, [SEEN])
    if way == "white":
        canvas.setFillGray(1)
    elif way == "clear":
        canvas.setFillAlpha(0)
    elif way == "tiny":
        canvas.setFontSize(0.5)
    elif way == "outside":
        canvas.translate(-400, 0)
    elif way == "clipped":
        corner = canvas.beginPath()
        corner.rect(0, 0, 10, 10)
        canvas.clipPath(corner, stroke=0)
    canvas.drawString(72, 600, "It is free.", mode=3 if way == "unpainted" else 0)
    if way == "blacked out":
        canvas.rect(70, 595, 200, 16, fill=1)
    assert quotes(canvas) == [SEEN]


def test_white_text_on_a_dark_ground_is_read(canvas):
    canvas.rect(60, 690, 300, 25, fill=1)
    canvas.setFillGray(1)
    write(canvas, [SEEN])
    assert quotes(canvas) == [SEEN]


def test_text_that_was_painted_over_gives_way_to_the_new_text(canvas):
    write(canvas, ["There is no fee at all."])
    canvas.setFillGray(1)
    canvas.rect(70, 695, 200, 16, fill=1, stroke=0)
    canvas.setFillGray(0)
    write(canvas, [SEEN])
    assert quotes(canvas) == [SEEN]


def test_struck_text_is_left_out_and_underlined_text_is_not(canvas):
    write(canvas, ["Notice is 30 14 days."])
    canvas.line(72, 698, 112, 698)
    start, end = (72 + canvas.stringWidth(text) for text in ("Notice is ", "Notice is 30"))
    canvas.line(start, 703.5, end, 703.5)
    assert quotes(canvas) == ["Notice is 14 days."]


def test_a_superscript_stays_raised(canvas):
    text = canvas.beginText(72, 700)
    for part, size, rise in (("It holds 10", 11, 0), ("-3", 7, 4), (" litres.", 11, 0)):
        text.setFont("Helvetica", size)
        text.setRise(rise)
        text.textOut(part)
    canvas.drawText(text)
    assert quotes(canvas) == ["It holds 10⁻³ litres."]


def test_the_recognised_text_of_a_scan_is_read_without_a_notice(canvas):
    draw_picture(canvas)
    write_unpainted(canvas, SEEN)
    blocks, notices = read(canvas.getpdfdata())
    assert [block.text for block in blocks] == [SEEN]
    assert notices == []


def test_what_is_visible_and_not_read_is_named_in_notices(canvas):
    write(canvas, [SEEN])
    draw_picture(canvas, 400, 400)
    canvas.showPage()
    draw_picture(canvas)
    canvas.showPage()
    canvas.rotate(45)
    write(canvas, ["DRAFT"], 300, 100)
    assert read(canvas.getpdfdata())[1] == [
        " has pictures and no text on these pages: 2.",
        " has large pictures, which were not read, on these pages: 1.",
        " has slanted text, such as a watermark, which was not read, on these pages: 3.",
    ]


def test_a_scan_is_refused_with_advice(canvas, tmp_path):
    draw_picture(canvas)
    (tmp_path / "scan.pdf").write_bytes(canvas.getpdfdata())
    with pytest.raises(ItivizError, match=r"scan\.pdf holds no text\. It is a scan"):
        read_file(tmp_path / "scan.pdf")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((SAVED / "locked.pdf").read_bytes(), "is encrypted"),
        ((SAVED / "lanterns.pdf").read_bytes()[:300], "it is damaged or cut short"),
        (b"Plain text.", "it is of another format"),
    ],
    ids=["encrypted", "cut", "renamed"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(ItivizError, match=cause):
        read(content)


def test_a_pdf_with_too_many_pages_is_refused(canvas):
    for _ in range(limits.PDF_PAGES + 1):
        canvas.showPage()
    with pytest.raises(ItivizError, match="has 1,001 pages; the limit is 1,000"):
        read(canvas.getpdfdata())


def printed(html, folder, *, tagged=True):
    (folder / "page.html").write_text(html, encoding="utf-8")
    return by_chromium(folder / "page.html", folder / "page.pdf", tagged=tagged).read_bytes()


@pytest.mark.browser
@needs_chromium
@pytest.mark.parametrize("tagged", [True, False])
def test_a_page_printed_by_chromium_loses_only_its_running_heads(tagged, tmp_path):
    assert placed_quotes(by_chromium(SOURCE, tmp_path / "a.pdf", tagged=tagged)) == LANTERNS


@pytest.mark.browser
@needs_chromium
def test_an_empty_cell_of_a_printed_table_keeps_its_column(tmp_path):
    rows = "<tr><th>Feature<th>Alder<th>Birch<tr><td>Hook<td><td>Yes<tr><td>Lid<td>Yes<td>Yes"
    content = printed(f"<h1>Range</h1><table cellpadding=20>{rows}</table>", tmp_path)
    assert quotes_of(content)[0] == "Hook, Birch: Yes"


@pytest.mark.browser
@needs_chromium
def test_a_ligature_does_not_cut_a_printed_sentence_short(tmp_path):
    sentence = "It switches off after the first hour."
    html = f"<h1>Range</h1><p>{FIRST}<p style='font-family: DejaVu Serif'>{sentence}"
    assert quotes_of(printed(html, tmp_path))[-1] == sentence


@pytest.mark.browser
@needs_chromium
@pytest.mark.parametrize("tagged", [True, False])
def test_a_header_that_is_printed_on_every_page_names_its_column_once(tagged, tmp_path):
    rows = "".join(f"<tr><td>Bolt K{number}<td>Steel<td>£{number}" for number in range(90))
    html = f"<table border=1><thead><tr><th>Part<th>Metal<th>Price<tbody>{rows}</table>"
    assert quotes_of(printed(html, tmp_path, tagged=tagged))[-1] == "Bolt K89, Price: £89"
