import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz import ItivizError
from itiviz.data.documents import Document, library, read_documents
from itiviz.evidence.keywords import KeywordIndex
from itiviz.evidence.sentences import SentencePool, split_sentences
from itiviz.evidence.sources import open_sources


def test_the_library_is_marked_as_model_written():
    notes = library()
    assert len({note.title for note in notes}) == len(notes) >= 150
    assert all("model-written" in note.source for note in notes)


@given(st.text() | st.text("\"'?*-:^() NEAR OR"))
def test_any_text_is_a_valid_query(noise):
    index = KeywordIndex([("", "Rain falls."), ("", "Vaccines for covid-19 work.")])
    assert 1 in index.search(f"{noise} covid-19's vaccine?", 5)


def test_files_folders_tables_and_pasted_text_are_searched_together(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.md").write_text("# Kettles\nA kettle boils.", encoding="utf-8-sig")
    (tmp_path / "b.csv").write_text("Title;Text\nTea;Fill the kettle.\nRain;It falls.\n")
    sources = open_sources(
        [tmp_path / "notes", str(tmp_path / "b.csv"), "none"], "Kettles whistle."
    )
    found = [document.source for document in sources.retrieve("What is a kettle?").documents]
    assert found == ["pasted text", "Kettles (a.md)", "Tea (b.csv)"]


def test_an_unreadable_source_is_a_notice_beside_others_and_an_error_alone(tmp_path):
    missing = tmp_path / "missing.txt"
    found = open_sources([missing, "library"]).retrieve("camel")
    assert found.documents
    assert "missing.txt" in found.notices[0]
    with pytest.raises(ItivizError, match=r"missing\.txt"):
        open_sources([missing])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", b"%PDF", "ending in"),
        ("a.txt", b" \n", "no text"),
        ("a.txt", b"\xff\xfe", "UTF-8"),
    ],
)
def test_a_bad_document_is_refused(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ItivizError, match=cause):
        read_documents(tmp_path / name)


def test_wrapped_lines_join_and_headings_and_bullets_split():
    text = "# Title\nDr. Lee wrote a\nlong line. It ends.\n\n- one thing\n- another"
    assert split_sentences(text) == [
        "Dr. Lee wrote a long line.",
        "It ends.",
        "one thing",
        "another",
    ]


def test_sentences_are_ranked_by_meaning_and_then_by_shared_words():
    cosines = {"Owls hunt.": 0.9, "Owls hunt mice.": 0.5, "Owls sleep.": 0.5}
    document = Document("", "Owls sleep. Owls hunt mice. Rain falls. Owls hunt.", "notes")
    pool = SentencePool([document], lambda _, texts: np.array([cosines[text] for text in texts]))
    matches = pool.nearest("Do owls hunt mice?", 10)
    assert [match.sentence.text for match in matches] == list(cosines)
    assert [match.coverage for match in matches] == pytest.approx([2 / 3, 1, 1 / 3])
