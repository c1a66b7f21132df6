"""Turn the written messages into the verifier's examples, with evidence from our own retrieval.

python -m tools.verifier.examples PUBLIC_DATA FOLDER

A message gives one example of its own, and one for one of its statements. If the search missed a
sentence that a label rests on, that sentence replaces the worst result, so that the label holds.
Validation examples keep what the search found. FOLDER gets one file for each source, and a stopped
run skips those that it has. The examples of `claims.py` and `amounts.py` bring their own evidence.
"""

import json
import random
import sys
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from itiviz.assumptions.methods.method import DEFAULT_K
from itiviz.core import settings
from itiviz.evidence.premises import join_excerpts
from itiviz.evidence.ranking import Rankers
from itiviz.evidence.retrieval import Retrieval
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Premise
from tools.verifier import claims
from tools.verifier.amounts import amount_examples
from tools.verifier.sources import all_messages
from tools.verifier.written import has_key

# This share of the statements lose their deciding passage. What is left is near misses.
WITHHELD_SHARE = 0.1
MOST_ADDED = 3  # A key that names a table's row finds each of its cells.


class Example(NamedTuple):
    """One input with its labels. `decides` and `answers` list units of the premise by index.

    Any one of the listed units is right. None means that there is no label, and an empty list that
    no unit is right.
    """

    source: str
    is_validation: bool
    is_message: bool
    premise: Premise
    text: str
    label: str
    false_spans: list
    decides: list | None
    answers: list | None


def excerpts_with_key(sourced, keys):
    """Find the excerpts of the message's own document that have any of the keys."""
    (collection,) = sourced.sources.opened
    document = sourced.message.document
    found = []
    for key in keys:
        for passage in collection.by_keywords(f"{key} {Path(document).stem}"):
            if not document or document == passage.title or Path(document).name in passage.origin:
                found += [each for each in passage.excerpts if has_key(each.text, [key])]
    return found


def with_key(excerpts, sourced, keys, kept_keys=()):
    """Add an excerpt that has a key, if there is none, in place of the worst that has no key."""
    if sourced.name == "limits" and len(keys) > 1:  # A comparison needs both of its amounts.
        for key in keys:
            excerpts = with_key(excerpts, sourced, [key], [*keys, *kept_keys])
        return excerpts
    if not keys or sourced.is_validation or indices_with_key(excerpts, keys):
        return excerpts
    added = excerpts_with_key(sourced, keys)[:MOST_ADDED]
    kept = list(excerpts)
    if len(kept) >= DEFAULT_K and not has_key(kept[-1].text, kept_keys):
        kept.pop()
    place = random.Random(sourced.message.text).randint(0, len(kept))
    return kept[:place] + added + kept[place:]


def indices_with_key(excerpts, keys):
    return [index for index, excerpt in enumerate(excerpts) if has_key(excerpt.text, keys)]


def message_example(sourced, retrieval):
    message = sourced.message
    statements = [*message.assumed, *filter(None, [message.asked])]
    matches = retrieval.for_message(message.text, [statement.text for statement in statements])
    excerpts = [match.excerpt for match in matches]
    needed = [statement.keys for statement in message.assumed] + [message.answer_keys]
    all_keys = [key for keys in needed for key in keys]
    for keys in needed:
        excerpts = with_key(excerpts, sourced, keys, all_keys)
    is_complete = all(indices_with_key(excerpts, keys) for keys in needed if keys)
    if not excerpts or not (is_complete or sourced.is_validation):
        return None
    refuting_keys = message.refuting_keys
    return Example(
        source=sourced.name,
        is_validation=sourced.is_validation,
        is_message=True,
        premise=join_excerpts(excerpts),
        text=message.text,
        label=message.label,
        false_spans=message.false_spans,
        decides=indices_with_key(excerpts, refuting_keys) if refuting_keys else None,
        answers=indices_with_key(excerpts, message.answer_keys),
    )


def statement_example(sourced, retrieval):
    """Take the statement that gives the message its label, or else what it asks."""
    message = sourced.message
    seeded = random.Random(message.text)
    statements = [each for each in message.assumed if each.label == message.label]
    statements += filter(None, [message.asked])
    if not statements:
        return None
    statement = seeded.choice(statements)
    label, keys = statement.label, statement.keys
    excerpts = [match.excerpt for match in retrieval.relevant(statement.text, DEFAULT_K)]
    excerpts = with_key(excerpts, sourced, keys)
    decides = indices_with_key(excerpts, keys)
    if keys and not decides and not sourced.is_validation:
        return None

    may_withhold = decides and message.document and not sourced.is_validation
    if may_withhold and seeded.random() < WITHHELD_SHARE:
        withheld = {(excerpts[i].passage.source, excerpts[i].heading) for i in decides}
        excerpts = [e for e in excerpts if (e.passage.source, e.heading) not in withheld]
        label, keys = "not covered", []
    if not excerpts:
        return None
    return Example(
        source=sourced.name,
        is_validation=sourced.is_validation,
        is_message=False,
        premise=join_excerpts(excerpts),
        text=statement.text,
        label=label,
        false_spans=statement.false_spans if keys else [],
        decides=decides if keys else None,
        answers=None,
    )


def claim_example(source, page, premise, claim, label, decides):
    return Example(
        source=source,
        is_validation=claims.is_held_out(page),
        is_message=False,
        premise=premise,
        text=claim,
        label=label,
        false_spans=[],
        decides=decides,
        answers=None,
    )


def read_examples(folder):
    examples = []
    for path in sorted(folder.glob("*.json")):
        for fields in json.loads(path.read_bytes()):
            example = Example(*fields)
            examples.append(example._replace(premise=Premise(*example.premise)))
    return examples


def main(public_data, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, read in (("vitaminc", claims.comparisons), ("foolmetwice", claims.hard_claims)):
        examples = [claim_example(name, *fields) for fields in read(public_data)]
        (folder / f"{name}.json").write_text(json.dumps(examples), encoding="utf-8")

    common = {"source": "amounts", "is_validation": False, "answers": None}
    examples = [Example(**common, **fields) for fields in amount_examples()]
    (folder / "amounts.json").write_text(json.dumps(examples), encoding="utf-8")

    rankers = Rankers(Caller(is_private=True), settings.EMBEDDING_MODEL)
    for name, messages in groupby(all_messages(public_data), key=lambda sourced: sourced.name):
        path = folder / f"{name}.json"
        if path.exists():
            continue
        examples = []
        for sourced in messages:
            retrieval = Retrieval(sourced.sources, sourced.message.text, rankers)
            examples += [message_example(sourced, retrieval), statement_example(sourced, retrieval)]
        usable = [example for example in examples if example]
        path.write_text(json.dumps(usable), encoding="utf-8")
        print(f"{name}: {len(usable)} examples of {len(examples)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
