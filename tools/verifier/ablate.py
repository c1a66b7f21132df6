"""Switch off each word rule and hand-set constant in turn, and score the validation messages.

python -m tools.verifier.ablate PUBLIC_DATA

Model calls are cached, so a rule costs time only for the messages that it changes. The ranking's
weights change nearly all, and are scored only by whether the deciding sentence is retrieved.
"""

import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from itiviz.assumptions.decomposing import tuned
from itiviz.assumptions.methods import atomic
from itiviz.assumptions.pipeline import final_breakdown, stream_breakdown
from itiviz.evidence import ranking
from tools.verifier.fit_decision import cases_of, validation_messages
from tools.verifier.score import names_the_false_words, quotes_deciding_sentence
from tools.verifier.written import has_key

ABLATIONS = {
    "nothing": nullcontext(),
    "joined facts": patch.object(tuned, "_joined_facts", lambda lines: []),
    "new names": patch.object(tuned, "new_names_and_numbers", lambda text, source: []),
    "own story": patch.object(tuned, "_OWN_STORY", ()),
    "entailment": patch.object(atomic, "_LEAST_ENTAILMENT", 0),
    "siblings": patch.object(ranking, "without_siblings", lambda query, excerpts: excerpts),
    "jumbled names": patch.object(ranking, "without_jumbled_names", lambda query, found: found),
}
RANKING_ABLATIONS = {
    "nothing": nullcontext(),
    "shared words": patch.object(ranking, "_COVERAGE_WEIGHT", 0),
    "BM25": patch.object(ranking, "_BM25_WEIGHT", 0),
    "cross-encoder": patch.object(ranking, "_CROSS_ENCODER_WEIGHT", 0),
}


def counts(pairs):
    breakdowns = [final_breakdown(stream_breakdown(c, unaided=False)) for c in cases_of(pairs)]
    results = [(message, found) for (message, _), found in zip(pairs, breakdowns, strict=True)]
    flawed = [(m, b) for m, b in results if m.label == "contradicted"]
    others = [(m, b) for m, b in results if m.label != "contradicted"]
    return {
        "caught": sum(b.has_false_assumption for _, b in flawed),
        "named": sum(names_the_false_words(m, b) for m, b in flawed),
        "false alarms": sum(b.has_false_assumption for _, b in others),
        "rightly sound": sum(b.status == "sound" for m, b in results if m.label == "supported"),
        "wrongly sound": sum(b.status == "sound" for m, b in results if m.label != "supported"),
        "quoted": sum(quotes_deciding_sentence(m, b) for m, b in results),
    }


def deciding_sentences_retrieved(pairs):
    retrieved = 0
    for (message, _), case in zip(pairs, cases_of(pairs), strict=True):
        matches = case.retrieval.for_message(message.text, [])
        keys = message.refuting_keys or message.answer_keys
        retrieved += any(has_key(match.excerpt.text, keys) for match in matches)
    return retrieved


def main(public_data):
    pairs = validation_messages(public_data)
    for name, ablation in ABLATIONS.items():
        with ablation:
            print(f"Without {name}: {counts(pairs)}", flush=True)
    on_documents = [(message, sources) for message, sources in pairs if message.document]
    for name, ablation in RANKING_ABLATIONS.items():
        with ablation:
            print(f"Without {name}: {deciding_sentences_retrieved(on_documents)} retrieved")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
