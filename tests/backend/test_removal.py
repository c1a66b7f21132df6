"""Removed means gone: no byte of the cache holds a removed file's words."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import itiviz
from itiviz.assumptions.benchmark import quotes, runs, scores
from itiviz.backend import removal
from itiviz.cache import records, store
from itiviz.data import catalog, uploads
from itiviz.data.files.mapping import FileMapping
from itiviz.evidence import collection, indexing
from tests.private import MARKER, traces

SECRET = f"Owls hunt near {MARKER}."
QUESTION = "Why do owls hunt?"


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    (folder / "secret.md").write_text(f"# Of {MARKER}\n{SECRET} It is quiet there.")
    (folder / "plain.txt").write_text("Owls nest in barns.")
    return folder


@pytest.fixture
def questions(tmp_path):
    file = tmp_path / "questions.csv"
    rows = (f"{QUESTION},1,Owls nest in barns.", "Why do owls nest?,0,")
    file.write_text("\n".join(("question,label,evidence", *rows)))
    return file


def vectors(cache_dir):
    return list(cache_dir.glob("collections/*/vectors/*"))


def test_calls_about_private_text_stay_in_memory(notes, scripted, cache_dir, no_models):
    asked = f"Why do {MARKER} owls hunt?"
    first = itiviz.check(asked, text=SECRET)
    assert traces(cache_dir) == []
    itiviz.check(asked, notes)
    assert not (cache_dir / "calls").exists()
    scripted.read.clear()
    no_models()
    assert itiviz.check(asked, text=SECRET) == first
    assert scripted.read == []


def test_a_deleted_file_leaves_every_index_that_held_it(notes, scripted, cache_dir):
    for number in range(40):  # So that the keyword index has several segments.
        (notes / f"{number}.txt").write_text(f"Barn {number} has a roof.")
    for evidence in (notes, notes / "secret.md", notes.parent):
        itiviz.check(QUESTION, evidence)
    assert len(traces(cache_dir)) == 3
    before = len(vectors(cache_dir))
    (notes / "secret.md").unlink()
    found = itiviz.check(QUESTION, notes)
    assert traces(cache_dir) == []
    assert len(vectors(cache_dir)) == before - 3
    assert "Owls nest in barns." in [quote.text for quote in found.retrieved]


def test_evidence_may_be_a_generator(notes, scripted):
    assert itiviz.check(QUESTION, notes.glob("*.txt")).retrieved[0].text == "Owls nest in barns."


def test_words_that_are_edited_out_go_too(notes, scripted, cache_dir):
    itiviz.check(QUESTION, notes)
    (notes / "secret.md").write_text("Owls hunt.")
    itiviz.check(QUESTION, notes)
    assert (traces(cache_dir), len(vectors(cache_dir))) == ([], 2)


def test_a_deleted_folder_goes_even_if_the_check_then_fails(notes, scripted, cache_dir):
    itiviz.check(QUESTION, notes)
    shutil.rmtree(notes)
    with pytest.raises(itiviz.ItivizError, match="No file or folder"):
        itiviz.check(QUESTION, notes)
    assert list(cache_dir.glob("collections/*")) == []


def test_a_file_deleted_while_its_folder_is_indexed_goes(notes, cache_dir):
    (notes / "tail.txt").write_text("Owls sleep.")

    def delete_it(stage, done, total):
        if done == total - 1:
            (notes / "secret.md").unlink()

    collection.open_collection(notes, delete_it)
    assert traces(cache_dir) == []


def test_a_run_loses_a_deleted_files_quotes_and_nothing_else(notes, questions, scripted, cache_dir):
    (notes / "secret.md").write_text(f"{SECRET}\n\nOwls nest in barns.")
    (notes / "plain.txt").write_text("Owls sleep.")
    scripted.stances = {SECRET: (0, 1)}
    before = itiviz.benchmark(questions, evidence=notes)
    figures = before.scores()
    assert figures["gold_retrieved"]["share"] == 1
    assert any(name.startswith("benchmarks") for name in traces(cache_dir))
    (notes / "secret.md").unlink()
    itiviz.check(QUESTION, "none")
    (run,) = runs.saved_runs()
    assert traces(cache_dir) == []
    assert scores.scores(run) == figures
    after = [outcome.breakdown for outcome in run.outcomes]
    assert [each.status for each in after] == [each.status for each in before.breakdowns]
    assert {quote.text for quote in after[0].retrieved} == {"Owls sleep.", quotes.REMOVED.text}


def test_two_visitors_do_not_remove_each_others_document(scripted, cache_dir):
    for visitor in "ab":
        removal.add_document(visitor, "secret.txt", SECRET.encode())
        itiviz.check(QUESTION, uploads.documents_of(visitor)[0].path)
    removal.remove_documents(uploads.documents_of("a"))
    removal.remove_uploads(removal.uploads_of("a"))
    (theirs,) = uploads.documents_of("b")
    assert itiviz.check(QUESTION, theirs.path).retrieved[0].text == SECRET
    removal.add_document("b", "new.txt", b"Owls sleep.", replacing="secret.txt")
    assert traces(cache_dir) == []


def test_a_mapped_document_goes_with_its_mapping(scripted, cache_dir):
    removal.add_document("a", "a.csv", f"{MARKER},y\n{SECRET},Owls nest.".encode())
    (document,) = uploads.documents_of("a")
    itiviz.check(QUESTION, uploads.mapped(document.path, FileMapping(columns={"text": MARKER})))
    removal.remove_documents([document])
    assert traces(cache_dir) == []


def test_removing_uploads_names_the_work_that_holds_their_rows(
    tiny_folder, contrast_csv, scripted, run, record, cache_dir
):
    rows = f"question,label\nWhy do {MARKER} hunt?,1\nWhy do owls nest?,0\n"
    made = itiviz.benchmark(uploads.save_upload("q.csv", rows.encode()), evidence="none").run
    content = contrast_csv.read_bytes().replace(b"What", MARKER.encode())
    study = itiviz.build(tiny_folder, uploads.save_upload("a.csv", content), limit=10)
    itiviz.build(tiny_folder, contrast_csv, limit=10)
    status, out, _ = run("cache", "remove", "--uploads")
    assert (status, out.splitlines()[-1].split(": ")[-1]) == (
        0,
        f"itiviz cache remove {study.id} {made.id}",
    )
    assert {name.split("/")[0] for name in traces(cache_dir)} == {"studies", "benchmarks"}
    record("cache", "remove", study.id, made.id)
    assert traces(cache_dir) == []


def test_a_mapped_file_is_not_copied_and_its_path_follows_it(record, tmp_path, cache_dir):
    file = tmp_path / "a.csv"
    file.write_text(f"Claim,label\n{SECRET},1\nOwls bark.,0\n")
    path = record("data", file, "--column", "statement=Claim")["path"]
    assert traces(cache_dir) == []
    file.write_text(f"{file.read_text()}Owls moo.,0\n")
    assert record("data", path)["rows"] == 3
    assert catalog.mapped(file, FileMapping(columns={"statement": "Claim"})) == path
    file.unlink()
    with pytest.raises(itiviz.ItivizError, match=r"a\.csv has been moved or removed"):
        itiviz.read_data(path)


def test_what_the_last_release_left_goes_unless_saved_work_needs_it(
    notes, questions, tiny_folder, contrast_csv, scripted, cache_dir
):
    run = itiviz.benchmark(questions, evidence=notes).run
    (run.folder / "inputs.json").unlink()
    shutil.rmtree(cache_dir / "collections")
    key = "0123456789abcdef"
    index = indexing.folder_of(notes) / f"{key}-{key}-{key}.sqlite"
    store.make_file(index)
    with closing(sqlite3.connect(index)) as database, database:
        database.execute("CREATE TABLE files(name, text)")
        database.execute("INSERT INTO files VALUES (?, ?)", (ascii("secret.md"), SECRET))
    for name in (f"calls/01/{key}.json", f"wikipedia/{key}.json", f"uploads/{key}/secret.txt"):
        store.write_bytes(cache_dir / name, SECRET.encode())
    needed = cache_dir / "uploads" / ("a" * 16) / "a.csv"
    store.write_bytes(needed, contrast_csv.read_bytes())
    itiviz.build(tiny_folder, needed, limit=10)
    mapped = cache_dir / "uploads" / ("b" * 16) / "b.csv"
    store.write_bytes(mapped, b"Claim,label\nOwls hunt.,1\nOwls bark.,0\n")
    records.write(mapped.with_name("columns.mapping"), {"columns": {"statement": "Claim"}})

    itiviz.check(QUESTION, "none")
    assert {name.split("/")[0] for name in traces(cache_dir)} == {"benchmarks"}
    assert (needed.exists(), len(itiviz.read_data(mapped).rows)) == (True, 2)
    (notes / "secret.md").unlink()
    itiviz.check(QUESTION, notes)
    assert traces(cache_dir) == []
    assert runs.find_run(run.id).finished
