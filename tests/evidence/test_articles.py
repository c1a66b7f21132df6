"""A wiki's infoboxes and formulas, in the markup that Wikipedia's templates give them."""

from itiviz.data.structure.units import units
from itiviz.evidence.wikipedia.articles import article_blocks


def texts(html):
    return [f"{unit.lead} {unit.text}".strip() for unit in units(article_blocks(html))]


def test_a_row_of_an_infobox_keeps_the_heading_of_its_group():
    infobox = """<table class="infobox vcard"><tr><th colspan=2>Orland
    <tr><th>Capital<td>Wick
    <tr class=mergedtoprow><th colspan=2>Area
    <tr class=mergedrow><th><div>•&nbsp;Total</div><td>90 km<sup>2</sup>
    <tr class=mergedtoprow><th>GDP<sup class=reference><a href=#a>[1]</a></sup><td>2020 estimate
    <tr class=mergedrow><th>•&nbsp;Total<td>$4 billion
    <tr><th>Currency<td>Crown
    <tr><th colspan=2>Mayor of Wick<tr><th>Preceded by<td>Ann Orr</table>"""
    assert [text for text in texts(infobox) if ":" in text] == [
        "Capital: Wick",
        "Area, Total: 90 km²",
        "GDP: 2020 estimate",
        "GDP, Total: $4 billion",
        "Currency: Crown",
        "Mayor of Wick, Preceded by: Ann Orr",
    ]


def test_a_formula_is_read_once():
    paragraph = """<p>It is <span class="mwe-math-element"><span style="display: none;"><math>
    <semantics><mrow><mi>E</mi><mo>=</mo><mi>m</mi><msup><mi>c</mi><mrow><mn>2</mn></mrow></msup>
    </mrow><annotation>E=mc^{2}</annotation></semantics></math></span><img
    class="mwe-math-fallback-image-inline" alt="E=mc^{2}"></span> here."""
    assert texts(paragraph) == ["It is E = mc² here."]


def test_a_bar_keeps_what_it_covers():
    formula = "<mover><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mo>¯</mo></mover>"
    assert texts(f"<p>It is <math>{formula}</math> here.") == ["It is (a+b)¯ here."]


def test_white_text_stays_since_the_wiki_may_give_it_a_background():
    assert texts('<p class="banner" style="color: white">It is open.') == ["It is open."]
