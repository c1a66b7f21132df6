"""The verifier's messages, each with the evidence to search and its place in the split.

Where messages name their document, validation ones are about documents, organisations and articles
that no training message names.
"""

import zlib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from itiviz.data.structure.reading import Document
from itiviz.evidence.collection import collect
from itiviz.evidence.sources import Sources
from itiviz.evidence.table import open_sources
from tools.verifier.written import DATA, Message, read_messages

VALIDATION_SHARE = 1 / 8
# The public documents that a file's messages are about, within the folder of public data.
PUBLIC_SOURCES = {
    "clef": "documents/handbook-clef",
    "civicactions": "documents/handbook-civicactions",
    "debian": "documents/debian",
    "wikipedia": "wikipedia/summaries.jsonl",
}


class Sourced(NamedTuple):
    name: str  # That of the file that the message is from.
    message: Message
    sources: Sources
    is_validation: bool


def all_messages(public_data) -> Iterator[Sourced]:
    for path in sorted(DATA.glob("*.txt")):
        messages = read_messages(path)
        held_out = held_out_groups(messages, path.stem)
        for index, message in enumerate(messages):
            is_validation = group_of(message, index, path.stem) in held_out
            sources = sources_of(message, path.stem, public_data)
            yield Sourced(path.stem, message, sources, is_validation)


def group_of(message, index, name):
    """Messages of one group stay on one side of the split."""
    if not message.document:
        return str(index // 20)  # Twins, which share their search results, are neighbours.
    if name in PUBLIC_SOURCES:
        return message.document
    return message.document.split("/")[0]


def held_out_groups(messages, name):
    """Take groups in an order that is fixed by a hash, until they have enough messages."""
    if name == "limits":  # It is about the same organisations as these two.
        return held_out_in("terms") | held_out_in("guides")
    groups = [group_of(message, index, name) for index, message in enumerate(messages)]
    held_out = set()
    for group in sorted(set(groups), key=lambda group: zlib.crc32(group.encode())):
        if sum(each in held_out for each in groups) >= VALIDATION_SHARE * len(groups):
            break
        held_out.add(group)
    return held_out


def held_out_in(name):
    return held_out_groups(read_messages(DATA / f"{name}.txt"), name)


def sources_of(message, name, public_data):
    if message.search_results:
        documents = [Document("", text, "search result") for text in message.search_results]
        return Sources((collect(documents, is_embedded=True),))
    collection = name.removeprefix("uncovered-")
    if collection == "library":
        return opened("library")
    if collection in PUBLIC_SOURCES:
        return opened(public_data / PUBLIC_SOURCES[collection])
    organisation = message.document.split("/")[0]
    return opened(DATA / "documents" / organisation)


@cache
def opened(path):
    return open_sources([path])
