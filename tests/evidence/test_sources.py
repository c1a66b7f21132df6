import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz import ItivizError
from itiviz.data.documents import LIBRARY, read_documents
from itiviz.data.structure.reading import Document
from itiviz.data.structure.units import split_sentences
from itiviz.evidence.collection import collect
from itiviz.evidence.keywords import KeywordIndex, search_words
from itiviz.evidence.passages import passages
from itiviz.evidence.premises import join_excerpts
from itiviz.evidence.retrieval import Retrieval
from itiviz.evidence.sources import Sources
from itiviz.evidence.table import open_sources
from tests.evidence.searching import best, rankers


def test_the_library_is_marked_as_model_written():
    notes = read_documents(LIBRARY).documents
    assert len({note.title for note in notes}) == len(notes) >= 150
    assert all("model-written" in note.origin for note in notes)


@given(st.text() | st.text("\"'?*-:^() NEAR OR"))
def test_any_text_is_a_valid_query(noise):
    index = KeywordIndex(["Rain falls.", "Vaccines for covid-19 work."])
    assert 1 in index.scores(f"{noise} covid-19's vaccine?")


def test_files_folders_tables_and_pasted_text_are_searched_together(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.md").write_text("# Kettles\nA kettle boils.", encoding="utf-8-sig")
    (tmp_path / "b.csv").write_text("Title;Text\nTea;Fill the kettle.\nRain;It falls.\n")
    sources = open_sources(
        [tmp_path / "notes", str(tmp_path / "b.csv"), "none"], "Kettles whistle."
    )
    found = {each.passage.source for each in best(sources, "What is a kettle?", 3)}
    assert found == {"pasted text", "Kettles (a.md)", "Tea (b.csv)"}


def test_hidden_files_in_a_folder_are_no_evidence(tmp_path):
    (folder := tmp_path / ".notes").joinpath(".trash").mkdir(parents=True)
    (folder / "a.md").write_text("Owls hunt.")
    (folder / "._a.md").write_bytes(b"\x00\x05\x16\x07\xb0")
    (folder / ".trash" / "a.md").write_text("Owls graze.")
    assert [document.text for document in read_documents(folder).documents] == ["Owls hunt."]


def test_an_unreadable_source_is_a_notice_beside_others_and_an_error_alone(tmp_path):
    missing = tmp_path / "missing.txt"
    found = Retrieval(open_sources([missing, "library"]), "camel", rankers())
    assert found.nearest("camel", 1)
    assert "missing.txt" in found.notices[0]
    with pytest.raises(ItivizError, match=r"missing\.txt"):
        open_sources([missing])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.doc", b"", "ending in"),
        ("a.txt", b" \n", "no text"),
        ("a.txt", b"caf\xe9.", "UTF-8"),
    ],
)
def test_a_bad_document_is_refused(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ItivizError, match=cause):
        read_documents(tmp_path / name)


def test_wrapped_lines_join_and_headings_and_bullets_split():
    text = "# Title\nDr. Lee wrote a\nlong line. It ends.\n\n- one thing\n- another"
    assert split_sentences(text) == [
        "Title",
        "Dr. Lee wrote a long line.",
        "It ends.",
        "one thing",
        "another",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Why didn't World War I end?", "World War I end"),
        ("Is vitamin A a mineral?", "vitamin A mineral"),
        ("Will Smith's film won, so will I?", "Will Smith film won"),
        ("Will it rain? A lot?", "rain lot"),
    ],
)
def test_a_query_keeps_the_small_words_of_names(text, words):
    assert search_words(text) == words.split()


def test_a_unit_with_no_shared_word_is_found_by_its_meaning():
    text = " ".join(f"Pets pay {n} coins." for n in range(200)) + "\n\nDogs are welcome."
    sources = open_sources("none", text)
    (found,) = best(sources, "Can pets come?", 1, vector=lambda t: [float("coins" not in t)])
    assert found.text == "Dogs are welcome."


def test_the_cross_encoder_decides_and_a_low_cosine_is_still_evidence():
    sources = open_sources("none", "Owls sleep. Owls hunt. Owls nest.")
    scores = rankers(lambda text: 2 if "nest" in text else -11, lambda _: [0.1])
    found = Retrieval(sources, "Owls", scores).relevant("Owls", 5)
    assert (found[0].excerpt.text, len(found)) == ("Owls nest.", 3)


def test_a_premise_keeps_each_sections_own_order_under_its_headings():
    (owl,), (bat,) = (
        passages(Document("Owl", "Owls fly. It is wise.", "b")),
        passages(Document("", "Bats fly", "a")),
    )
    chosen = [owl.excerpts[1], *bat.excerpts, owl.excerpts[0]]
    assert join_excerpts(chosen).text == "Owl: Owls fly. It is wise. Bats fly."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Greek myths\n- Zeus rules.", "Greek myths: Zeus rules."),
        ("Myth: Zeus rules.", "Myth: Zeus rules."),
        ("## Myths\nNone of these is true.\n- Bats dig.", "Myths: It is not true that Bats dig."),
        ("Myth: Bats dig.\n\nFact: Bats fly.", "It is not true that Bats dig. Fact: Bats fly."),
    ],
)
def test_a_myth_is_turned_round_only_if_its_document_calls_it_false(text, expected):
    (passage,) = passages(Document("", text, "a"))
    assert join_excerpts(passage.excerpts).text.replace("None of these is true. ", "") == expected


@pytest.mark.parametrize(
    ("text", "is_evidence"),
    [
        ("## Greek myths\n- Bats dig.", False),
        ("# Caves\n## Myths debunked\n- Bats do not fly.", False),
        ("# Caves\n## Misconceptions\n### Animals\n- Bats dig.", False),
        ("These myths are common:\n- Bats dig.", False),
        ("Myth 1: Bats dig.", False),
        ("# Caves\n## Myths and facts\n### Facts\n- Bats fly.", True),
        ("## Myths\nMany people wrongly think that bats dig.", True),
        ("| Title | Price |\n|---|---|\n| Myths of Bats | £9 |", True),
    ],
)
def test_what_is_listed_as_a_myth_is_no_evidence(text, is_evidence):
    retrieval = Retrieval(open_sources("none", text), "Bats", rankers())
    assert bool(retrieval.relevant("Bats", 5)) == is_evidence
    assert retrieval.nearest("Bats", 5)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [("a.csv", "Product,Price\n", "{},£{}\n"), ("a.md", "# Prices\n", "- {}: £{}\n")],
)
def test_a_row_is_found_by_a_name_whose_every_word_is_common(name, header, row, tmp_path):
    words = [f"{start}{end}" for start in ("Al", "Bo", "Cy", "Du") for end in "ndkrm"]
    names = [" ".join(three) for three in itertools.product(words, repeat=3)]
    random.Random(0).shuffle(names)
    (tmp_path / name).write_text(header + "".join(map(row.format, names, itertools.count())))
    sources = open_sources(tmp_path / name)
    for asked in names[::800]:
        (found,) = best(sources, f"What does the {asked} cost?", 1)
        assert found.text.startswith((f"{asked},", f"{asked}:"))


def test_two_named_rows_of_the_same_words_are_both_kept():
    text = "- Oak Lamp Table: £1\n- Oak Table Lamp: £2\n- Table Oak Lamp: £3"
    found = best(open_sources("none", text), "Is an oak lamp table dearer than an oak table lamp?")
    assert sorted(each.text[-2:] for each in found) == ["£1", "£2"]


RANGE = """# Lanterns
## Alder lantern
It has a handle.
## Birch lantern
It burns paraffin.
## Warranty
Every lantern has two years.

| Model | Weight | Height |
|---|---|---|
| Alder | 300 g | 20 cm |
| Birch | 900 g | 30 cm |
"""


def test_a_sibling_of_what_is_named_is_no_evidence_and_a_general_section_is():
    found = [each.text for each in best(open_sources("none", RANGE), "The Birch lantern's weight")]
    assert sorted(found) == [
        "Birch, Weight: 900 g",
        "Every lantern has two years.",
        "It burns paraffin.",
    ]


def test_one_sentence_in_two_documents_is_kept_for_both(tmp_path):
    (file := tmp_path / "a.csv").write_text("title,text\nHarrow,It is open.\nStony,It is open.\n")
    for name in ("Harrow", "Stony"):
        assert best(open_sources(file), f"{name} is open.")[0].passage.title == name


def test_documents_are_searched_for_each_assumption_too():
    sources = Sources(
        (collect([Document("", t, "a") for t in ("Owls hunt.", "Mice hide.", "No.")]),)
    )
    found = Retrieval(sources, "Why do owls hunt?", rankers())
    assert [m.excerpt.text for m in found.nearest("Why do owls hunt?", 9)] == ["Owls hunt."]
    assert [m.excerpt.text for m in found.nearest("Mice hide.", 9)] == ["Mice hide.", "Owls hunt."]


def test_a_long_document_is_searched_by_the_passage_and_a_unit_knows_its_neighbours():
    text = " ".join(f"Day {i} was dull." for i in range(2_000)) + " Then an owl came. It left."
    (hit,) = collect([Document("Diary", text, "a")]).by_keywords("owl")
    assert (hit.title, len(hit.units) < 100) == ("Diary", True)
    before, after = hit.excerpts[-2].surrounding_text()
    assert (before.endswith("Day 1999 was dull."), len(before) < 350, after) == (
        True,
        True,
        "It left.",
    )


def test_a_sibling_in_another_file_is_no_evidence_either(tmp_path):
    (tmp_path / "a.md").write_text(RANGE)
    (tmp_path / "b.md").write_text("# Cedar lantern\nIt burns wax.")
    (tmp_path / "c.md").write_text("# Lantern care\nKeep wax off the glass.")
    found = {each.text for each in best(open_sources(tmp_path), "The Alder lantern burns wax.")}
    assert {"It burns wax.", "Keep wax off the glass."} & found == {"Keep wax off the glass."}


def test_one_models_section_is_no_evidence_on_a_model_that_is_not_there():
    sources = open_sources("none", "# Kettles\n## Aqua K200\nIt is steel.\n## Care\nDescale it.")
    assert [each.text for each in best(sources, "The Aqua K300 is steel.")] == ["Descale it."]
    assert best(sources, "The K200 is steel, unlike the K300.")[0].text == "It is steel."
