"""Examples from two public sets of claims, which people wrote and labelled.

VitaminC (Schuster et al.) gives claims that compare an amount with the one in a sentence.
FoolMeTwice (Eisenschlos et al.) gives claims that were written to be hard, with the near misses of
a real search. Both are divided by Wikipedia page, so no validation page is trained on.
"""

import json
import random
import re
import zlib

from itiviz.models.clients.messages import Premise

COMPARISONS = 480
HARD_CLAIMS = 180
NEAR_MISSES = 3
LABELS = {"SUPPORTS": "supported", "REFUTES": "contradicted"}
COMPARES = re.compile(r"\b(than|over|under|above|below|at least|at most|before|after) \$? ?\d")


def comparisons(public_data):
    """Yield the page, the premise, the claim, its label and the deciding units."""
    rows = read_rows(public_data / "claims/vitaminc-real.jsonl")
    # A third of the set is about the pandemic's case counts, which would crowd out the rest.
    rows = [row for row in rows if COMPARES.search(row["claim"]) and "virus" not in row["page"]]
    for label in LABELS:
        labelled = [row for row in rows if row["label"] == label]
        for row in random.Random(0).sample(labelled, COMPARISONS // len(LABELS)):
            premise = premise_of("", [as_written(row["evidence"])])
            yield row["page"], premise, as_written(row["claim"]), LABELS[label], [0]


def hard_claims(public_data):
    """Yield the same as `comparisons`."""
    seeded = random.Random(0)
    for row in seeded.sample(read_rows(public_data / "claims/fm2-dev.jsonl"), HARD_CLAIMS):
        deciding = [each["text"] for each in row["gold_evidence"]]
        retrieved = [each["text"] for each in row["retrieved_evidence"]]
        units = deciding + [text for text in retrieved if text not in deciding][:NEAR_MISSES]
        seeded.shuffle(units)
        page = row["wikipedia_page"]
        decides = [units.index(text) for text in deciding]
        yield page, premise_of(f"{page}: ", units), row["text"], LABELS[row["label"]], decides


def is_held_out(page):
    return zlib.crc32(page.encode()) % 6 == 0


def read_rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def as_written(text):
    """Take out the spaces that VitaminC has around punctuation."""
    return re.sub(r" (?=[.,;:%)]|'s\b)|(?<=[($]) ", "", text)


def premise_of(heading, units):
    text = heading
    spans = []
    for unit in units:
        spans.append((len(text), len(text) + len(unit)))
        text += f"{unit} "
    return Premise(text.rstrip(), tuple(spans))
