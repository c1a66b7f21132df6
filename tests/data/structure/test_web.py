"""Web pages, Markdown and text are read as they are shown."""

import pytest

from itiviz import ItivizError
from itiviz.data.structure.reading import read_file
from itiviz.evidence.passages import passages
from itiviz.evidence.premises import literal_statement
from tests.data.structure.quoting import read


@pytest.mark.parametrize(
    "page",
    [
        "<button aria-controls=a>Dogs?</button><p>\n<div id=a hidden>Only guide dogs.</div>",
        "<style>.collapse:not(.show){display:none}</style>"
        "<p>Dogs?</p><div class=collapse>Only guide dogs.</div>",
        "<style>.b{display:none}</style><button>Dogs?</button><div class=b>Only guide dogs.</div>",
        "<div><p>Dogs?</p><div style='DISPLAY: none'>Only guide dogs.</div></div>",
        "<p>Dogs?</p><div hidden=until-found>Only guide dogs.</div>",
    ],
)
def test_a_folded_answer_is_evidence(page, tmp_path):
    assert read(tmp_path, "a.html", page) == ["Dogs? Only guide dogs."]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<title>Pool</title><main><p>It is warm.</main>", ["It is warm."]),
        ("<style>p .old{display:none}</style><p>It is <i class=old>not </i>free.", ["It is free."]),
        ("<style>@media print{p{display:none}}</style><p>It is free.", ["It is free."]),
        ("<style>p{display:none} #a{display:block}</style><p>No.<p id=a>Yes.", ["Yes."]),
        ("<form><button>Send</button><div hidden>It failed.</div></form>", ["Send"]),
        (
            "<style>.c1{text-decoration:line-through}.c2{vertical-align:super}</style>"
            "<p><span class=c1>30 </span>14 days, 3 × 10<span class=c2>8</span> m.",
            ["14 days, 3 × 10⁸ m."],
        ),
        (
            "<table><tr><th>Plan<th>Was<th>Now"
            "<tr><td>Sprig<td style='text-decoration-line: line-through'>£9<td>£7</table>",
            ["Sprig, Now: £7"],
        ),
        (
            "<div role=tablist><a role=tab id=m>Monthly</a><a role=tab id=y>Yearly</a></div>"
            "<div role=tabpanel aria-labelledby=m>It is £5.</div>"
            "<div role=tabpanel hidden>It is £50.</div><p>Tax is included.",
            ["Monthly|It is £5.", "Yearly|It is £50.", "Tax is included."],
        ),
        (
            "<p><input type=checkbox checked> Oven<p><label><input type=checkbox> Sauna</label>",
            ["Oven: Yes", "Sauna: No"],
        ),
        (
            "<table><tr><th>Plan<th>5G<tr><td>Sprig<td><i class='fa fa-check'></i></table>",
            ["Sprig, 5G: Yes"],
        ),
        ("<p>It is 2<sup>k+1</sup> on the 1<sup>st</sup>.", ["It is 2^(k+1) on the 1st."]),
        ("<p>It is <span class='mr-2 line-through'>£9</span> £7.", ["It is £7."]),
        (
            "<p>Yes, at six.<dl><dt>Is it free?<dd>Not since May.</dl>",
            ["Yes, at six.", "Is it free? Not since May."],
        ),
        (
            "<table><tr><th>Drink<th>Price<th>Cake<th>Price<tr><td>Tea<td>2<td>Bun<td>5</table>",
            ["Tea, Price: 2", "Bun, Price: 5"],
        ),
        ("<ol type=i start=3><li>Stop.<li>Go.</ol>", ["iii. Stop.", "iv. Go."]),
        (
            "<p>It is <math><mfrac><mi>a</mi><msup><mi>b</mi><mn>2</mn></msup></mfrac></math> m.",
            ["It is a/b² m."],
        ),
        (
            "<p>The sauna is hot.<sup><a href=#n>[1]</a></sup><p>The pool is cold."
            "<div><p><a href=#back id=n>[1]</a> It is shut on Sundays.</div>",
            [
                "The sauna is hot.",
                "Note on “The sauna is hot”: It is shut on Sundays.",
                "The pool is cold.",
            ],
        ),
        (
            "<p>See.<img src=a.png width=16><img src=logo.png><img src=map.png><iframe></iframe>",
            ["See.", "a.html has parts that are not read: 1 picture, 1 embedded object."],
        ),
    ],
    ids=lambda value: "" if isinstance(value, str) else value[0],
)
def test_a_page_is_read_as_it_is_shown(page, expected, tmp_path):
    assert read(tmp_path, "a.html", page) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "!!! note\n    It expires.", ["It expires."]),
        ("a.md", '??? tip "Keys"\n    It expires.\n\nPay.', ["Keys|It expires.", "Pay."]),
        ("a.md", ":::tip[Keys]\nIt expires.\n:::\n\nPay.", ["Keys|It expires.", "Pay."]),
        ("a.md", "::: warning\nIt expires.\n:::", ["It expires."]),
        ("a.md", "> [!NOTE]\n> It expires.", ["It expires."]),
        ("a.md", '=== "Linux"\n\n    It runs.', ["Linux|It runs."]),
        ("a.md", "- [x] Oven\n- [ ] Sauna", ["Oven: Yes", "Sauna: No"]),
        ("a.md", r"It is $\frac{a+b}{2}$, not $5 or $10.", ["It is (a+b)/2, not $5 or $10."]),
        (
            "a.md",
            "Bring:[^a]\n\n- a hat\n\n[^a]: Only in summer.",
            ["Bring:", "Note on “Bring”: Only in summer.", "Bring: a hat"],
        ),
        (
            "a.mdx",
            "import {\n  Tabs,\n} from 'tabs';\n\n{/* Draft. */}\n<Tabs>\n"
            '  <Tab label="Linux" style={{a: 1}}>\n    It is **<Hl>fast</Hl>**.\n  </Tab>\n'
            "</Tabs>\n\nUse `<Tabs>` too.\n\n<Prices />",
            [
                "Linux|It is fast.",
                "Use <Tabs> too.",
                "a.mdx has parts that are not read: 1 embedded object.",
            ],
        ),
        ("a.md", "{{< note >}}\nIt expires.\n{{< /note >}}", ["It expires."]),
        ("a.mdx", "export const a = {\n  b: 1,\n\n  c: 2,\n};\n\nPay.", ["Pay."]),
        ("a.md", "- ✅ Oven\n- ❌ Sauna\n- ❌ No pets", ["Oven: Yes", "Sauna: No", "No pets"]),
        ("a.md", "It is forbidden to:\n- ✓ smoke", ["It is forbidden to: smoke"]),
        ("a.txt", "Do this:\n1. Stop.\n2. Go.", ["Do this: 1. Stop.", "Do this: 2. Go."]),
    ],
    ids=lambda value: "" if isinstance(value, str) else value[0],
)
def test_markdown_is_read_as_it_is_shown(name, text, expected, tmp_path):
    assert read(tmp_path, name, text) == expected


@pytest.mark.parametrize(
    "front_matter",
    [
        '---\n# Fields\ntitle: "Kestrel: a plan"\n\nby: x\n---',
        '+++\ntitle = "Kestrel: a plan"\n+++',
    ],
)
def test_the_title_in_front_matter_is_the_documents(front_matter, tmp_path):
    assert read(tmp_path, "a.md", f"{front_matter}\n# Price\nIt is £5.") == ["Price|It is £5."]
    assert read_file(tmp_path / "a.md").documents[0].title == "Kestrel: a plan"


def test_a_numbered_myth_is_still_known_as_one(tmp_path):
    read(tmp_path, "a.md", "1. Myth: Moles eat bulbs.\n2. Fact: They eat worms.")
    [passage] = passages(read_file(tmp_path / "a.md").documents[0])
    assert literal_statement(passage.excerpts[0]) == "It is not true that Moles eat bulbs."


@pytest.mark.parametrize(
    ("name", "declaration", "encoding"),
    [
        ("a.html", "<meta charset=iso-8859-1>", "cp1252"),
        ("a.html", '<meta http-equiv=Content-Type content="text/html; charset=cp1252">', "cp1252"),
        ("a.html", "", "utf-16"),
        ("a.txt", "", "utf-16"),
        ("a.md", "\ufeff", "utf-16-be"),
    ],
)
def test_a_declared_encoding_is_followed(name, declaration, encoding, tmp_path):
    text = "The café – it costs £3."
    assert read(tmp_path, name, (declaration + text).encode(encoding)) == [text]


def test_the_encoding_of_a_text_file_is_not_guessed(tmp_path):
    with pytest.raises(ItivizError, match="is not UTF-8 text"):
        read(tmp_path, "a.txt", "The café is open.".encode("cp1252"))


@pytest.mark.parametrize(
    ("surroundings", "style", "is_seen"),
    [
        ("<div>", "color: #FFF", False),
        ("<div bgcolor=navy>", "color: rgb(0, 0, 128)", False),
        ("<div>", "background: black", False),
        ("<link rel=stylesheet href=a.css><div>", "color: white; background: white", False),
        ("<link rel=stylesheet href=a.css><div>", "color: white", True),
        ("<style>div{background: navy}</style><div>", "color: white", True),
        ("<div style='background: white url(sea.png)'>", "color: white", True),
        ("<div style='position: absolute'>", "color: white", True),
    ],
)
def test_text_in_the_colour_of_its_background_is_no_evidence(
    surroundings, style, is_seen, tmp_path
):
    page = f"{surroundings}It is <span style='{style}'>not</span> free.</div>"
    assert read(tmp_path, "a.html", page) == ["It is not free." if is_seen else "It is free."]


@pytest.mark.parametrize(
    "items",
    [
        "<li><i class='fa fa-check'></i> Oven<li><span><i class='fa fa-xmark'></i></span>Sauna",
        "<li><img alt=✓ width=9>Oven<li><svg class=lucide-x></svg><p>Sauna",
        "<li class=yes>Oven<li class=no>Sauna",
    ],
)
def test_a_tick_or_cross_that_is_drawn_before_an_item_is_read(items, tmp_path):
    sheet = r"<style>.yes{list-style: '✓ '} .no::before{content: '\2717'}</style>"
    assert read(tmp_path, "a.html", f"{sheet}<ul>{items}</ul>") == ["Oven: Yes", "Sauna: No"]
