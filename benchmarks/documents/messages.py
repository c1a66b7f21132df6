"""Check customers' messages, each against its own document, and read the answers.

python -m benchmarks.documents.messages unseen
"""

import csv
import sys
from pathlib import Path

import itiviz
from benchmarks.documents.claims import letters
from itiviz.assumptions.answering.answer import NOT_SAID, stream_answer
from itiviz.assumptions.decomposing.overlap import new_names_and_numbers
from itiviz.assumptions.pipeline import final_breakdown, stream_verdicts
from itiviz.backend.checking import checker
from tools.library_check import share

_OUR_WORDS = "Yes No According"


def checked(folder):
    """(row, breakdown, the document's name and source)."""
    for row in csv.DictReader((folder / "messages.csv").read_text(encoding="utf-8").splitlines()):
        path = folder / row["document"]
        case = checker(itiviz.Method(), path).case(row["message"])
        verdicts = final_breakdown(stream_verdicts(case))
        state = final_breakdown(stream_answer(case, verdicts))
        print(f"\n{row['label']}, called {state.status}: {row['message']}")
        for each in filter(None, (*state.assumed, state.asked)):
            print(f"    {each.verdict} {each.p_refuted or 0:.2f}: {each.text}")
        print(f"    {state.answer}\n    Expected: {row['answer']}", flush=True)
        yield row, state, f"{path.name} {path.read_text(encoding='utf-8')}"


def main(split):
    results = list(checked(Path(__file__).with_name(split)))
    flawed = [state for row, state, _ in results if row["label"] == "flawed"]
    sound = [(row["answer"], state) for row, state, _ in results if row["label"] == "sound"]
    share("Caught", [state.has_false_assumption for state in flawed])
    share("False alarms", [state.has_false_assumption for _, state in sound])
    share("Sound, and called so", [state.status == "sound" for _, state in sound])
    share("Answer quoted", [letters(words) in letters(s.answer) for words, s in sound if words])
    share("No answer, and said so", [s.answer == NOT_SAID for words, s in sound if not words])
    invented = [
        new_names_and_numbers(state.answer, f"{_OUR_WORDS} {state.question} {source}")
        for _, state, source in results
    ]
    share(f"A name or number from nowhere {set().union(*invented)}", list(map(bool, invented)))


if __name__ == "__main__":
    main(sys.argv[1])
