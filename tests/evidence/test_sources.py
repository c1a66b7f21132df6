import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz import ItivizError
from itiviz.data.documents import Document, library, read_documents
from itiviz.evidence import collection
from itiviz.evidence.keywords import KeywordIndex
from itiviz.evidence.retrieval import Retrieval
from itiviz.evidence.sentences import SentencePool, passage, split_sentences
from itiviz.evidence.sources import Sources
from itiviz.evidence.table import open_sources


def alike(query, texts):
    return [0.8] * len(texts)


def sources_of(sources, query):
    return [m.sentence.document.source for m in Retrieval(sources, query, alike).nearest(query, 9)]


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
    assert sources_of(sources, "What is a kettle?") == [
        "pasted text",
        "Kettles (a.md)",
        "Tea (b.csv)",
    ]


def test_hidden_files_in_a_folder_are_no_evidence(tmp_path):
    (folder := tmp_path / ".notes").joinpath(".trash").mkdir(parents=True)
    (folder / "a.md").write_text("Owls hunt.")
    (folder / "._a.md").write_bytes(b"\x00\x05\x16\x07\xb0")
    (folder / ".trash" / "a.md").write_text("Owls graze.")
    assert [document.text for document in read_documents(folder)] == ["Owls hunt."]


def test_an_unreadable_source_is_a_notice_beside_others_and_an_error_alone(tmp_path):
    missing = tmp_path / "missing.txt"
    found = Retrieval(open_sources([missing, "library"]), "camel", alike)
    assert not found.found_nothing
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
    cosines = {"Owls hunt.": 0.9, "Owls hunt mice.": 0.5, "Owls sleep.": 0.5, "Rain falls.": 0}
    document = Document("", "Owls sleep. Owls hunt mice. Rain falls. Owls hunt.", "notes")
    pool = SentencePool([document], lambda _, texts: np.array([cosines[text] for text in texts]))
    matches = pool.nearest("Do owls hunt mice?", 3)
    assert [match.sentence.text for match in matches] == list(cosines)[:3]
    assert [match.coverage for match in matches] == pytest.approx([2 / 3, 1, 1 / 3])


def test_a_passage_keeps_each_documents_own_order_under_its_title():
    cosines = {"Owl: It is wise.": 0.9, "Bats fly.": 0.7, "Owl: Owls fly.": 0.1}
    documents = [Document("", "Bats fly.", "a"), Document("Owl", "Owls fly. It is wise.", "b")]
    pool = SentencePool(documents, lambda _, texts: [cosines[text] for text in texts])
    assert passage(pool.nearest("wisdom", 3)) == "Owl: Owls fly. It is wise. Bats fly."


def test_documents_are_searched_for_each_assumption_too(tmp_path):
    (tmp_path / "a.csv").write_text("title,text\nOwl,Owls hunt.\nMouse,Mice hide.\nSun,It burns.\n")
    found = Retrieval(open_sources(tmp_path / "a.csv"), "Why do owls hunt?", alike)
    assert [m.sentence.text for m in found.nearest("Why do owls hunt?", 9)] == ["Owls hunt."]
    assert [m.sentence.text for m in found.nearest("Mice hide.", 9)] == ["Mice hide.", "Owls hunt."]


def test_a_source_that_fails_is_asked_once():
    class Broken:
        searches = 0

        def search(self, query):
            self.searches += 1
            raise ItivizError("It is down.")

    found = Retrieval(Sources((broken := Broken(),)), "owls", alike)
    assert (found.nearest("mice", 3), found.notices, broken.searches) == ([], ["It is down."], 1)


def test_a_collection_is_indexed_once_and_again_after_a_change_or_damage(
    tmp_path, cache_dir, monkeypatch
):
    reads, read = [], collection.data.read_documents
    monkeypatch.setattr(collection.data, "read_documents", lambda p: reads.append(p) or read(p))

    def found():
        collection._indexed.cache_clear()  # As in a new process.
        return [document.text for document in collection.open_collection(file).search("owls")]

    (file := tmp_path / "a.txt").write_text("Owls hunt.")
    assert (found(), found(), len(reads)) == (["Owls hunt."], ["Owls hunt."], 1)
    file.write_text("Owls sleep by day.")
    assert (found(), len(reads)) == (["Owls sleep by day."], 2)
    (index,) = cache_dir.rglob("*.safetensors")
    index.write_bytes(index.read_bytes()[:-9] + b"corrupted")
    assert (found(), len(reads)) == (["Owls sleep by day."], 3)


def test_a_long_document_is_searched_by_the_passage():
    text = " ".join(f"Day {i} was dull." for i in range(2_000)) + " Then an owl came."
    (hit,) = collection.collect([Document("Diary", text, "a")]).search("owl")
    assert (hit.title, len(hit.text) < 1_600, "owl came" in hit.text) == ("Diary", True, True)
