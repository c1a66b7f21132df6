import os

import psutil
import pytest
from openpyxl import Workbook

import itiviz
from itiviz.cache import memory
from itiviz.data import documents, uploads
from itiviz.data.files.mapping import FileMapping
from itiviz.evidence import collection, indexing
from itiviz.evidence.table import open_sources
from itiviz.models.pool import pool
from tests.faults.disks import read_only


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "a.txt").write_text("Owls hunt.")
    (folder / "b.txt").write_text("Owls nest.")
    return folder


@pytest.fixture
def reads(monkeypatch):
    names, read = [], documents.read_member
    monkeypatch.setattr(documents, "read_member", lambda p, f: names.append(f.name) or read(p, f))
    return names


def texts(found):
    return sorted(unit.text for passage in found.by_keywords("owls") for unit in passage.units)


def opened(path):
    collection._open_cached.cache_clear()  # As in a new process.
    return collection.open_collection(path)[0]


def test_only_a_changed_file_is_read_again_even_if_it_keeps_its_size_and_time(notes, reads):
    first = opened(notes)
    assert (texts(opened(notes)), reads) == (["Owls hunt.", "Owls nest."], ["a.txt", "b.txt"])
    was = (file := notes / "b.txt").stat()
    file.write_text("Owls hoot.")
    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert (texts(opened(notes)), reads[2:]) == (["Owls hoot.", "Owls hunt."], ["b.txt"])
    (notes / "a.txt").unlink()
    assert (texts(opened(notes)), reads[3:]) == (["Owls hoot."], [])
    assert texts(first) == ["Owls hunt.", "Owls nest."]
    assert opened(notes).key != first.key


def test_only_a_changed_file_is_embedded_again(notes, scripted, monkeypatch):
    embedded, model = [], pool.embedding(None)
    vectors = model.vectors
    monkeypatch.setattr(model, "vectors", lambda t, **k: embedded.extend(t) or vectors(t, **k))
    itiviz.check("Why?", notes, assumptions=["Owls fly."])
    assert "Owls hunt." in embedded
    embedded.clear()
    (notes / "b.txt").write_text("Owls hoot.")
    itiviz.check("Why?", notes, assumptions=["Owls fly."])
    assert embedded == ["Owls hoot."]


def test_a_damaged_index_is_made_again(notes, cache_dir):
    opened(notes)
    (index,) = cache_dir.rglob("*.sqlite")
    index.write_bytes(index.read_bytes().replace(b"hunt.", b"bark."))
    assert texts(opened(notes)) == ["Owls hunt.", "Owls nest."]
    assert len([*index.parent.glob("*.sqlite")]) == 1


def test_a_read_only_cache_indexes_in_memory(notes, cache_dir):
    with read_only(cache_dir):
        assert texts(opened(notes)) == ["Owls hunt.", "Owls nest."]


def test_every_file_of_a_folder_is_read_or_named(notes, scripted):
    (notes / "c.csv").write_text("title,text\nOwl,Owls blink.")
    (notes / "broken.pdf").write_bytes(b"%PDF")
    (notes / "photo.png").write_bytes(b"")
    assert "Owls blink." in texts(open_sources(notes).opened[0])
    for _ in ("indexing", "from the index"):
        found = itiviz.check("Why do owls hunt?", notes)
        assert all(name in " ".join(found.notices) for name in ("broken.pdf", "photo.png"))
        assert not found.incomplete


def test_two_mappings_of_one_file_are_two_collections():
    mappings = (FileMapping(columns={"text": column}) for column in "AB")
    file = uploads.save_upload("a.csv", b"x,y\nOwls hunt.,Owls nest.")
    first, second = (opened(uploads.mapped(file, mapping)) for mapping in mappings)
    assert (texts(first), texts(second)) == (["Owls hunt."], ["Owls nest."])
    assert first.key != second.key


def test_a_new_process_embeds_nothing_again(notes, scripted, monkeypatch):
    itiviz.check("Why?", notes, assumptions=["Owls fly."])
    collection._open_cached.cache_clear()
    memory.clear()
    embedded, model = [], pool.embedding(None)
    vectors = model.vectors
    monkeypatch.setattr(model, "vectors", lambda t, **k: embedded.extend(t) or vectors(t, **k))
    itiviz.check("Why?", notes, assumptions=["Owls fly."])
    assert not {"Owls hunt.", "Owls nest."} & set(embedded)


def test_stopped_indexing_resumes(notes, reads):
    def interrupt(stage, done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collection.open_collection(notes, interrupt)
    assert (texts(opened(notes)), reads) == (["Owls hunt.", "Owls nest."], ["a.txt", "b.txt"])


def test_a_damaged_draft_is_started_again(notes):
    with pytest.raises(ZeroDivisionError):
        collection.open_collection(notes, lambda stage, done, total: 1 / (1 - done))
    (draft,) = indexing.folder_of(notes).glob("*.draft")
    draft.write_bytes(draft.read_bytes()[:5_000])
    assert texts(opened(notes)) == ["Owls hunt.", "Owls nest."]


def test_a_file_saved_while_it_is_read_is_read_again(notes, reads, monkeypatch):
    read = documents.read_member

    def saving(path, file):
        contents = read(path, file)
        (notes / "a.txt").write_text("Owls hoot.")
        return contents

    monkeypatch.setattr(documents, "read_member", saving)
    first = opened(notes)
    assert texts(first) == ["Owls hoot.", "Owls nest."]
    assert (opened(notes).key, reads) == (first.key, ["a.txt", "a.txt", "b.txt"])


@pytest.mark.parametrize("kills", [1, 2])
def test_a_killed_unpacking_process_costs_no_file(kills, notes, monkeypatch):
    book = Workbook()
    book.active.append(["text"])
    book.active.append([f"Owls blink {kills}."])
    book.save(notes / "c.xlsx")
    children, start = [], psutil.Popen

    def started(*arguments, **options):
        children.append(start(*arguments, **options))
        if len(children) <= kills:
            children[-1].kill()
        return children[-1]

    monkeypatch.setattr(psutil, "Popen", started)
    _, skipped = collection.open_collection(notes)
    assert ["c.xlsx was stopped" in note for note in skipped] == [True] * (kills - 1)
    assert f"Owls blink {kills}." in texts(opened(notes))


def test_a_damaged_file_is_not_read_for_every_question(notes, reads):
    (notes / "c.json").write_text("{")
    opened(notes), opened(notes)
    assert reads.count("c.json") == 1


def test_linked_folders_are_read_once_and_loops_end(notes, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "c.txt").write_text("Owls blink.")
    (tmp_path / "outside.txt").write_text("Owls lie.")
    (notes / "z").mkdir()
    (notes / "z" / "d.txt").write_text("Owls sleep.")
    for link, target in {"shared": shared, "again": shared, "up": tmp_path, "y": "z"}.items():
        (notes / link).symlink_to(target)
    (shared / "back").symlink_to(notes)
    found, skipped = collection.open_collection(notes)
    assert list(found.files) == ["a.txt", "again/c.txt", "b.txt", "z/d.txt"]
    assert skipped == [f"{notes / 'up'} is a link to a folder above it."]


def test_a_cache_inside_the_folder_is_no_evidence(notes, monkeypatch):
    monkeypatch.setenv("ITIVIZ_CACHE", str(notes / "cache"))
    uploads.save_upload("theirs.txt", b"Owls lie.")
    assert texts(opened(notes)) == ["Owls hunt.", "Owls nest."]
