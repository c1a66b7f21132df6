"""Check labelled claims against documents in four formats, all searched together.

python -m benchmarks.documents.claims test
"""

import csv
import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import itiviz
from benchmarks.documents.saving import save
from itiviz.assumptions.breakdown import Assumption
from itiviz.backend.checking import checker
from tools.library_check import share

VERDICTS = {"true": "true", "false": "false", "not covered": "unverified"}


def claims(split):
    text = Path(__file__).with_name(split).joinpath("claims.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def letters(text):
    return "".join(re.findall(r"\w", re.sub("[✓✔]", "yes", re.sub("[✗✘]", "no", text)).lower()))


def decides(row, excerpt):
    """Whether it has the labelled quote, under the labelled heading or row and column."""
    quote, text = letters(row["quote"]), letters(excerpt.text)
    whole = letters(excerpt.with_heading)
    if row["rests_on"] == "heading":
        return quote in whole
    is_part = len(own := letters(excerpt.unit.text)) > len(quote) / 2 and own in quote
    names = (letters(name).lstrip("0123456789") for name in row["under"].split("|"))
    return (quote in text or is_part) and all(name in whole for name in names)


def main(split):
    with TemporaryDirectory() as folder:
        save(Path(__file__).with_name(split), Path(folder))
        prepared, results = checker(itiviz.Method(), folder), []
        for row in claims(split):
            case = prepared.case(row["claim"])
            judged = case.validate(Assumption(row["claim"]))
            best = case.retrieval.search(row["claim"])[:3]
            is_found = any(decides(row, match.excerpt) for match in best)
            results.append((VERDICTS[row["label"]], judged.verdict, is_found, row["rests_on"]))
            if judged.verdict != VERDICTS[row["label"]]:
                quote = judged.evidence[0].text if judged.evidence else ""
                print(f"{row['label']}, called {judged.verdict}: {row['claim']} [{quote}]")
    share("Deciding unit among the best 3", [r[2] for r in results if r[0] != "unverified"])
    share("Right", [label == verdict for label, verdict, *_ in results])
    for label, opposite in (("true", "false"), ("false", "true"), ("unverified", "false")):
        share(f"{label}, called {opposite}", [r[1] == opposite for r in results if r[0] == label])
    for kind in sorted({r[3] for r in results}):
        share(f"Right, {kind or 'not covered'}", [r[0] == r[1] for r in results if r[3] == kind])
    commonest = Counter(r[0] for r in results).most_common(1)[0][0]
    share("Right by one verdict for all", [r[0] == commonest for r in results])


if __name__ == "__main__":
    main(sys.argv[1])
