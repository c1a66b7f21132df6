"""Local documents under a keyword index, which is built once and kept in the cache."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from itiviz.cache import keys, store, tensors
from itiviz.cache.keys import fingerprint
from itiviz.core.destinations import Location
from itiviz.core.errors import DamagedFileError
from itiviz.data import documents as data
from itiviz.data.documents import Document
from itiviz.evidence.keywords import KeywordIndex
from itiviz.evidence.sentences import split_sentences

PASSAGES = 30
_PASSAGE_CHARACTERS = 1_500


class LocalCollection:
    """`key` changes with the content. Passages are short, so a search returns many."""

    def __init__(self, passages: Sequence[Document], image: bytes = b"") -> None:
        self.passages = passages
        self.index = KeywordIndex(((each.title, each.text) for each in passages), image)
        self.key = fingerprint([astuple(each) for each in passages])

    def search(self, query: str) -> list[Document]:
        return [self.passages[i] for i in self.index.search(query, PASSAGES)]


def collect(documents: Sequence[Document]) -> LocalCollection:
    return LocalCollection([part for document in documents for part in _passages(document)])


def _passages(document: Document) -> Iterator[Document]:
    """A long document is cut between sentences, so that a book is searched by the page."""
    if len(document.text) <= _PASSAGE_CHARACTERS:
        yield document
        return
    text = ""
    for sentence in split_sentences(document.text):
        if text and len(text) + len(sentence) > _PASSAGE_CHARACTERS:
            yield replace(document, text=text)
            text = ""
        text += f"{sentence}\n\n"
    yield replace(document, text=text)


@cache
def library() -> LocalCollection:
    return collect(data.library())


def open_collection(path: Location) -> LocalCollection:
    """Indexed again only when a file's name or content differs."""
    return _indexed(os.fspath(path), _file_of(path))


def _file_of(path: Location) -> Path:
    files = [(os.path.abspath(file), digest) for file, digest in data.digests(path).items()]
    key = fingerprint(files, keys.code("itiviz.data", "itiviz.evidence"))
    return store.folder("collections", fingerprint(os.path.abspath(path)), f"{key}.safetensors")


@lru_cache(maxsize=8)
def _indexed(path: str, saved: Path) -> LocalCollection:
    try:
        parts = {name: array.tobytes() for name, array in tensors.read(saved).items()}
        return LocalCollection(
            [Document(*row) for row in json.loads(parts["passages"])], parts["index"]
        )
    except DamagedFileError:
        collection = collect(data.read_documents(path))
    data.check_unchanged(saved, _file_of(path))
    with suppress(store.UnwritableError):
        _save(collection, saved)
    return collection


def _save(collection: LocalCollection, saved: Path) -> None:
    passages = json.dumps([astuple(each) for each in collection.passages]).encode()
    parts = {"passages": passages, "index": collection.index.image()}
    with store.writing():
        for outdated in saved.parent.glob("*.safetensors"):
            outdated.unlink(missing_ok=True)
    tensors.write(saved, {name: np.frombuffer(part, np.uint8) for name, part in parts.items()})
