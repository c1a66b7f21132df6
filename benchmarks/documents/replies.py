"""Check chatbots' replies, each against its own document, and list their claims.

python -m benchmarks.documents.replies validation

A reply is labelled `false` if it says something that its document contradicts, `true` if it says
only what the document does, and `none` if it claims nothing.
"""

import csv
import sys
from pathlib import Path

import itiviz
from itiviz.backend.checking import checker, stream_check
from tools.library_check import share


def checked(row, folder):
    """Stops before the model's unaided answer."""
    prepared = checker(itiviz.Method(), folder / row["document"])
    for state in stream_check(row["message"], prepared, None, row["reply"]):
        if state.reply and state.reply.checked == len(state.reply.claims):
            return state.reply
    raise RuntimeError(state.notices)


def main(split):
    folder = Path(__file__).with_name(split)
    replies = {"none": [], "true": [], "false": []}
    with (folder / "replies.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            reply = checked(row, folder)
            replies[row["label"]].append(reply)
            print(f"{row['label']}, called {reply.status}: {row['message']} {row['reply']!r}")
            for claim in reply.claims:
                print(f"    {claim.verdict}: {claim.text}", flush=True)
    blameless = replies["none"] + replies["true"]
    share("No claim, and none listed", [not each.claims for each in replies["none"]])
    share("Blamed wrongly", [each.status == "false_assumption" for each in blameless])
    share("True, and called so", [each.status == "sound" for each in replies["true"]])
    share("False, and caught", [each.status == "false_assumption" for each in replies["false"]])
    share("False, and called sound", [each.status == "sound" for each in replies["false"]])


if __name__ == "__main__":
    main(sys.argv[1])
