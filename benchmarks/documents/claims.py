"""Check labelled claims against documents in four formats, all searched together.

python -m benchmarks.documents.claims test
"""

import csv
import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import itiviz
from benchmarks.documents.saving import save
from itiviz.assumptions.breakdown import Assumption
from itiviz.backend.checking import checker
from tools.library_check import share

VERDICTS = {"true": "true", "false": "false", "not covered": "unverified"}


class Result(NamedTuple):
    expected: str
    verdict: str
    is_retrieved: bool  # Whether the deciding text is among the best three.
    rests_on: str  # The kind of text that decides, such as a heading.


def read_claims(split):
    text = Path(__file__).with_name(split).joinpath("claims.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def letters(text):
    """Reduce a text to its letters and digits, so that formats can be compared."""
    text = re.sub("[✗✘]", "no", text)
    text = re.sub("[✓✔]", "yes", text)
    return "".join(re.findall(r"\w", text.lower()))


def decides(row, excerpt):
    """Whether it has the labelled quote, under the labelled heading or row and column."""
    quote = letters(row["quote"])
    with_heading = letters(excerpt.with_heading)
    if row["rests_on"] == "heading":
        return quote in with_heading
    unit_text = letters(excerpt.unit.text)
    is_most_of_quote = len(unit_text) > len(quote) / 2 and unit_text in quote
    has_quote = quote in letters(excerpt.text) or is_most_of_quote
    names = [letters(name).lstrip("0123456789") for name in row["under"].split("|")]
    return has_quote and all(name in with_heading for name in names)


def check_claim(row, prepared):
    case = prepared.case(row["claim"])
    claim = case.validate(Assumption(row["claim"]))
    best = case.retrieval.search(row["claim"])[:3]
    is_retrieved = any(decides(row, match.excerpt) for match in best)
    expected = VERDICTS[row["label"]]
    if claim.verdict != expected:
        quote = claim.evidence[0].text if claim.evidence else ""
        print(f"{row['label']}, called {claim.verdict}: {row['claim']} [{quote}]")
    return Result(expected, claim.verdict, is_retrieved, row["rests_on"])


def main(split):
    with TemporaryDirectory() as folder:
        save(Path(__file__).with_name(split), Path(folder))
        prepared = checker(itiviz.Method(), folder)
        results = [check_claim(row, prepared) for row in read_claims(split)]

    covered = [result for result in results if result.expected != "unverified"]
    share("Deciding unit among the best 3", [result.is_retrieved for result in covered])
    share("Right", [result.verdict == result.expected for result in results])
    for label, opposite in (("true", "false"), ("false", "true"), ("unverified", "false")):
        verdicts = [result.verdict for result in results if result.expected == label]
        share(f"{label}, called {opposite}", [verdict == opposite for verdict in verdicts])
    for kind in sorted({result.rests_on for result in results}):
        right = [result.verdict == result.expected for result in results if result.rests_on == kind]
        share(f"Right, {kind or 'not covered'}", right)
    commonest = Counter(result.expected for result in results).most_common(1)[0][0]
    share("Right by one verdict for all", [result.expected == commonest for result in results])


if __name__ == "__main__":
    main(sys.argv[1])
