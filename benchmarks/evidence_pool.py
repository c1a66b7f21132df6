"""Pool a premise set's gold evidence with other documents, as a corpus to retrieve from.

python benchmarks/evidence_pool.py QAQA_evaluation_set_Dec2022.csv summaries.jsonl > pool.jsonl
"""

import json
import sys

import itiviz
from itiviz.data.documents import read_documents


def main(premises, documents):
    rows = itiviz.read_data(premises, kind="premise").rows
    for text in sorted({row.annotation.gold for row in rows} - {""}):
        print(json.dumps({"title": "", "text": text}))
    for document in read_documents(documents).documents:
        print(json.dumps({"title": document.title, "text": document.text, "url": document.url}))


if __name__ == "__main__":
    main(*sys.argv[1:])
