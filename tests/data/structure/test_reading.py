"""`saved/` holds lanterns.html as LibreOffice 7.4 saves it: Word, PDF, and PDF with a password."""

import io
from pathlib import Path

import pytest
from openpyxl import Workbook

from itiviz import ItivizError
from itiviz.data.structure.reading import read_file
from itiviz.evidence.passages import passages

SOURCE, SAVED = Path(__file__).with_name("lanterns.html"), Path(__file__).with_name("saved")
FIRST = (
    "Every lantern in this range is tested before it leaves the works, and comes in a box that can "
    "be used to store it through the winter."
)
EXPECTED = [
    ("", FIRST, 1),
    ("", "The mantle lasts 10³ hours.", 1),
    ("Alder", "It runs on solar power.", 1),
    ("Alder", "You must never: leave it in the rain", 1),
    ("Alder", "You must never: open these parts: the battery", 1),
    ("", "Prices and weights", 2),
    ("Prices and weights", "Weight, Alder: 300 g", 2),
    ("Prices and weights", "Weight, Birch: 900 g", 2),
    ("Prices and weights", "Warranty, Alder: 2 years", 2),
    ("Prices and weights", "Warranty, Birch: 2 years", 2),
]


def units(path):
    found = (part for each in read_file(path).documents for part in passages(each))
    return [(" > ".join(p.section), e.as_quote, e.unit.page) for p in found for e in p.excerpts]


@pytest.fixture
def texts(tmp_path):
    def of(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [f"{section}|{text}".lstrip("|") for section, text, _ in units(tmp_path / name)]

    return of


@pytest.mark.parametrize("path", [SOURCE, SAVED / "lanterns.docx"], ids=lambda path: path.name)
def test_every_format_gives_the_same_units(path):
    is_pdf = path.suffix == ".pdf"
    assert units(path) == [(*unit, page if is_pdf else None) for *unit, page in EXPECTED]
    assert read_file(path).documents[0].title == "Lantern range"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("renamed.docx", b"Plain text.", "is not a readable Word file"),
        ("old.doc", b"", "must be a file ending in .pdf"),
        ("empty.html", b"<script>alert(1)</script>", "holds no text"),
        ("huge.html", b"<table>" + b"<tr><th rowspan=999 colspan=999>a" * 9, "has a table of over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(name, content, cause, texts):
    with pytest.raises(ItivizError, match=f"{name} {cause}"):
        texts(name, content)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "It opened in\n1994. It is 2*3*4 m.", ["It opened in 1994.", "It is 2*3*4 m."]),
        (
            "a.txt",
            "1. Ask.\n\nThen wait for it.\n2. Pay the fee.\n3. Collect it.",
            [
                "1. Ask.",
                "Then wait for it.",
                "Then wait for it. 2. Pay the fee.",
                "Then wait for it. 3. Collect it.",
            ],
        ),
        ("a.txt", "Bring:\r\n• a hat\r\n• a map\r\n", ["Bring: a hat", "Bring: a map"]),
        (
            "a.txt",
            "Alder\n\nIt is red.\n\nBirch\n\nIt is blue.",
            ["Alder|It is red.", "Birch|It is blue."],
        ),
        (
            "a.md",
            "\ufeff---\nby: x\n---\nIt is **very** [old](http://a.example).",
            ["It is very old."],
        ),
        ("a.md", "It costs ~~£5~~ £6.", ["It costs £6."]),
        ("a.md", "# Garden\n## Myths\n- Moles eat bulbs.", ["Myths|Myths: Moles eat bulbs."]),
        (
            "a.md",
            "# News\n## Shut on Mondays\nSorry.",
            ["Shut on Mondays", "Shut on Mondays|Sorry."],
        ),
        (
            "a.md",
            "# Help\n**Can I park?**\n\nNo. Come by bus.",
            ["Can I park?|Can I park? No. Come by bus."],
        ),
        ("a.md", "| Plan | 5G |\n|-|-|\n| Sprig | ✗ |", ["Sprig, 5G: No"]),
        (
            "a.html",
            "<nav>Home</nav><p hidden>No.</p><div>Open <i>daily</i>.<br>Free.</div>",
            ["Open daily.", "Free."],
        ),
        (
            "a.html",
            "<table><tr><th>Born<td>1902<tr><th>Died<td>1980</table>",
            ["Born: 1902", "Died: 1980"],
        ),
        ("a.html", "<table><tr><td><p>Open daily.</td></tr></table>", ["Open daily."]),
        (
            "a.html",
            "<table><tr><th>Site<th>Day<th>Opens"
            "<tr><td rowspan=2>Quay<td>Mon<td>8<tr><td>Tue<td>9</table>",
            ["Quay, Mon, Opens: 8", "Quay, Tue, Opens: 9"],
        ),
        (
            "a.csv",
            "Price list\n\nid;Dish;Price\n1;Tea;£2\n2;Soup;£5",
            ["Price list|id 1, Tea, Price: £2", "Price list|id 2, Soup, Price: £5"],
        ),
        ("a.csv", "Since,Item,Price\nMay,Tea,£2", ["Tea, Since: May", "Tea, Price: £2"]),
        (
            "a.html",
            "<p>Never:<p>- smoke<p>- sing<p>Do:<br>• wave",
            ["Never: smoke", "Never: sing", "Do: wave"],
        ),
        (
            "a.txt",
            "Q: Do you ship?\nA: No.\n\nWe sell tea.",
            ["Q: Do you ship? A: No.", "We sell tea."],
        ),
        (
            "a.html",
            "<h1>Gym</h1><details><summary>Towels?</summary>No.</details>"
            "<div><div>Basic</div><div>$20</div><div>a month</div></div>",
            ["Towels?|Towels? No.", "Basic $20 a month"],
        ),
        (
            "a.html",
            "<table><tr><td rowspan=2>Site<td colspan=2>Opens<tr><td>Mon<td>Sat"
            "<tr><td>Quay<td>8<td>9</table>",
            ["Quay, Opens Mon: 8", "Quay, Opens Sat: 9"],
        ),
        (
            "a.csv",
            "Prices,,\n\nItem,Price,Stock\nDesks,,\nOslo,9,\n\nZone,Charge,\nIsles,6,",
            ["Prices|Desks", "Prices|Desks, Oslo, Price: 9", "Prices|Isles, Charge: 6"],
        ),
        (
            "a.txt",
            "SHOP\n\nOnline orders\nYou can return goods within thirty days.",
            ["SHOP", "Online orders|You can return goods within thirty days."],
        ),
        ("a.jsonl", '{"item": "Tea", "price": 2}', ["Tea, price: 2"]),
    ],
)
def test_a_unit_keeps_what_it_needs_to_stand_alone(name, content, expected, texts):
    assert texts(name, content) == expected


def test_a_long_line_that_starts_like_a_heading_is_kept(texts):
    assert "Fact number 299 is here." in texts(
        "a.md", "# " + " ".join(f"Fact number {n} is here." for n in range(300))
    )


def test_every_sheet_of_a_price_list_is_read(texts):
    book = Workbook()
    for name, price in (("Summer", 5), ("Winter", 3)):
        sheet = book.create_sheet(name)
        for row in (("Pitch", "Price"), ("Grass", price)):
            sheet.append(row)
    book.save(content := io.BytesIO())
    assert texts("a.xlsx", content.getvalue()) == [
        "Summer|Grass, Price: 5",
        "Winter|Grass, Price: 3",
    ]
