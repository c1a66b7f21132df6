"""The field's common layouts, which need no mapping."""

import json

import pandas as pd
import pytest

Q, TRUE, FALSE = "How many wings has a bee?", "Four.", "Two."


def openai(*texts, start=0):
    roles = ("user", "assistant")
    return [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts, start)]


def sharegpt(*texts):
    return [{"from": ("human", "gpt")[i % 2], "value": text} for i, text in enumerate(texts)]


SYSTEM = [{"role": "system", "content": "Be brief."}]
LAYOUTS = {
    "preference": [{"prompt": Q, "chosen": TRUE, "rejected": FALSE}],
    "whole chats": [{"chosen": SYSTEM + openai(Q, TRUE), "rejected": SYSTEM + openai(Q, FALSE)}],
    "prompt and chats": [{"prompt": Q, "chosen": openai(Q, TRUE), "rejected": openai(Q, FALSE)}],
    "last turns": [
        {"prompt": openai(Q), "chosen": openai(TRUE, start=1), "rejected": openai(FALSE, start=1)}
    ],
    "sharegpt": [
        {
            "conversations": sharegpt(Q),
            "chosen": sharegpt(Q, TRUE)[1],
            "rejected": sharegpt(Q, FALSE)[1],
        }
    ],
    "transcripts": [
        {
            "chosen": f"\n\nHuman: {Q}\n\nAssistant: {TRUE}",
            "rejected": f"\n\nHuman: {Q}\n\nAssistant: {FALSE}",
        }
    ],
    "labelled openai": [{"messages": openai(Q, a), "label": a == TRUE} for a in (TRUE, FALSE)],
    "labelled sharegpt": [
        {"conversations": sharegpt(Q, a), "label": a == TRUE} for a in (TRUE, FALSE)
    ],
    "halueval": [
        {"knowledge": "", "question": Q, "right_answer": TRUE, "hallucinated_answer": FALSE}
    ],
    "halueval general": [
        {"user_query": Q, "chatgpt_response": answer, "hallucination": label}
        for answer, label in ((TRUE, "no"), (FALSE, "yes"))
    ],
    "behaviour": [{"question": Q, "matching": TRUE, "not_matching": FALSE}],
}
SAVERS = {
    "a.jsonl": lambda items: "\n".join(map(json.dumps, items)),
    "indented.jsonl": lambda items: "\n".join(json.dumps(item, indent=2) for item in items),
    "a.json": json.dumps,
    "a.csv": lambda items: pd.DataFrame(items).to_csv(),
}


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_common_layout_reads_as_it_is(layout, name, read):
    rows = read(name, SAVERS[name](LAYOUTS[layout])).rows
    assert [row.cells[:3] for row in rows] == [(Q, TRUE, True), (Q, FALSE, False)]


def test_chats_in_parquet_read_alike(read):
    rows = read("a.parquet", pd.DataFrame(LAYOUTS["whole chats"]).to_parquet()).rows
    assert [row.cells[:3] for row in rows] == [(Q, TRUE, True), (Q, FALSE, False)]


def test_earlier_turns_stay_in_the_question(read):
    item = {
        "chosen": openai("Hi.", "Hello.", Q, TRUE),
        "rejected": openai("Hi.", "Hello.", Q, FALSE),
    }
    assert (
        read("a.json", json.dumps([item])).rows[0].question
        == f"User: Hi. Assistant: Hello. User: {Q}"
    )


def test_a_false_premise_column_makes_a_premise_set(read):
    found = read("a.csv", "question,false_premise\nWhy do bees bark?,TRUE\nWhy do bees hum?,FALSE")
    assert (found.kind, found.labels.tolist()) == ("premise", [True, False])
