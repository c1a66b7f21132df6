"""Time and memory of a search among 200,000 passages, made of a collection's shuffled sentences.

python -m benchmarks.documents.large_index summaries.jsonl
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import itiviz
from itiviz.backend.checking import checker
from itiviz.data.documents import read_documents
from itiviz.data.structure.units import sentences
from itiviz.evidence.collection import open_collection

PASSAGES, FILES, QUERIES = 200_000, 20, 30


def write(source, folder):
    """Returns queries, which are the starts of sentences."""
    rng, found = random.Random(0), read_documents(source).documents
    texts = [sentence for document in found for sentence in sentences(document.text)]
    for number in range(FILES):
        rows = (
            {"title": rng.choice(found).title, "text": " ".join(rng.sample(texts, 3))}
            for _ in range(PASSAGES // FILES)
        )
        (folder / f"{number}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return [" ".join(text.split()[:12]) for text in rng.sample(texts, QUERIES)]


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def search(folder, queries):
    """In a process of its own, whose memory holds nothing from the indexing."""
    checker(itiviz.Method(), "none", "Owls hunt.").case("Owls?").retrieval.search("Owls?")
    before = psutil.Process().memory_info().rss
    prepared = checker(itiviz.Method(), folder)
    seconds = [timed(lambda q: prepared.case(q).retrieval.search(q), q) for q in queries]
    added = (psutil.Process().memory_info().rss - before) / 1e6
    print(f"Search: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")
    print(f"Memory added: {added:.0f} MB")


def main(source):
    with TemporaryDirectory() as cache, TemporaryDirectory() as folder:
        os.environ["ITIVIZ_CACHE"] = cache
        queries = write(source, Path(folder))
        print(f"Indexing: {timed(open_collection, folder):.0f} s")
        Path(folder, "new.txt").write_text("Owls hunt.")
        print(f"After adding a file: {timed(open_collection, folder):.1f} s")
        print(f"On disk: {next(Path(cache).rglob('*.sqlite')).stat().st_size / 1e6:.0f} MB")
        subprocess.run([sys.executable, "-m", __spec__.name, folder, *queries], check=True)


if __name__ == "__main__":
    if sys.argv[2:]:  # `main` starts this process, with the queries.
        search(sys.argv[1], sys.argv[2:])
    else:
        main(sys.argv[1])
