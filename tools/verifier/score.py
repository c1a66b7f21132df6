"""Check written messages with the default method, print each result, and score them.

python -m tools.verifier.score PUBLIC_DATA validation
python -m tools.verifier.score PUBLIC_DATA policies

`policies` is the test set, on documents that no training or tuning has seen.
"""

import sys
from pathlib import Path

from itiviz.assumptions.benchmark.tables import trust_remarks
from itiviz.assumptions.benchmark.trust import trust_scores
from itiviz.assumptions.decomposing.overlap import lemmas
from itiviz.assumptions.pipeline import final_breakdown, stream_breakdown
from tools.library_check import share
from tools.verifier.fit_decision import cases_of, validation_messages
from tools.verifier.sources import opened
from tools.verifier.written import has_key, read_messages

POLICY_MESSAGES = Path(__file__).parents[1] / "questions/policies-test.txt"


def messages_with_sources(public_data, name):
    if name == "policies":
        sources = opened(public_data / "documents/github-policies")
        return [(message, sources) for message in read_messages(POLICY_MESSAGES)]
    return validation_messages(public_data)


def check(message, case):
    breakdown = final_breakdown(stream_breakdown(case, unaided=False))
    print(f"\n{message.label}, called {breakdown.status}: {message.text}")
    for statement in filter(None, (*breakdown.assumed, breakdown.asked)):
        print(f"    {statement.verdict} {statement.p_refuted or 0:.2f}: {statement.text}")
    print(f"    {breakdown.answer}", flush=True)
    return breakdown


def names_the_false_words(message, breakdown):
    """Whether each assumption that is named false has half of the words marked false, or more."""
    marked = lemmas(" ".join(message.text[start:end] for start, end in message.false_spans))
    named = [lemmas(assumption.text) for assumption in breakdown.false_assumptions]
    return bool(named) and all(len(marked & words) >= len(marked) / 2 for words in named)


def quotes_deciding_sentence(message, breakdown):
    """That is the refuting sentence for a flawed message, and the answering one for a sound one."""
    keys = message.refuting_keys or message.answer_keys
    return any(has_key(quote.text, keys) for quote in breakdown.cited)


def report(results):
    flawed = [(m, b) for m, b in results if m.label == "contradicted"]
    sound = [(m, b) for m, b in results if m.label == "supported"]
    not_covered = [b for m, b in results if m.label == "not covered"]
    caught = [(m, b) for m, b in flawed if b.has_false_assumption]
    decidable = flawed + [(m, b) for m, b in sound if m.answer_keys]
    share("Caught", [b.has_false_assumption for _, b in flawed])
    share("False alarms", [b.has_false_assumption for _, b in sound])
    share("Flawed, and called sound", [b.status == "sound" for _, b in flawed])
    share("Sound, and called so", [b.status == "sound" for _, b in sound])
    if not_covered:
        share("Not covered, and called flawed", [b.has_false_assumption for b in not_covered])
        share("Not covered, and called sound", [b.status == "sound" for b in not_covered])
    share("The right assumption named", [names_the_false_words(m, b) for m, b in caught])
    share("The deciding sentence quoted", [quotes_deciding_sentence(m, b) for m, b in decidable])
    share("No answer, and said so", [not b.answered for m, b in sound if not m.answer_keys])
    statuses = [b.status for _, b in flawed + sound]
    labels = [m.label == "contradicted" for m, _ in flawed + sound]
    print(*trust_remarks(trust_scores(statuses, labels)), sep="\n")


def main(public_data, name):
    pairs = messages_with_sources(public_data, name)
    cases = zip(pairs, cases_of(pairs), strict=True)
    report([(message, check(message, case)) for (message, _), case in cases])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
