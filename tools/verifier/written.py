"""Reading the model-written messages in `data/`, whose README gives their format."""

import re
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).with_name("data")
LABELS = {
    "T": "supported",
    "QY": "supported",
    "F": "contradicted",
    "QN": "contradicted",
    "N": "not covered",
    "QU": "not covered",
}


class Statement(NamedTuple):
    """Something that a message takes for granted or asks. `keys` find the deciding sentences."""

    text: str
    label: str
    false_spans: list[tuple[int, int]]
    keys: list[str]


class Message(NamedTuple):
    """One block of a file.

    Attributes:
        text: What the user wrote.
        false_spans: Where its false words are.
        assumed: What it takes for granted.
        asked: What it asks, if it is a yes/no question.
        answer_keys: They find the sentences that answer it.
        document: The document that the keys are in.
        search_results: The snippets that the keys are in, if there is no document.
    """

    text: str
    false_spans: list[tuple[int, int]]
    assumed: list[Statement]
    asked: Statement | None
    answer_keys: list[str]
    document: str
    search_results: list[str]

    @property
    def label(self):
        """The worst label of what it takes for granted."""
        labels = {statement.label for statement in self.assumed}
        for label in ("contradicted", "not covered"):
            if label in labels:
                return label
        return "supported"

    @property
    def refuting_keys(self):
        refuted = [statement for statement in self.assumed if statement.label == "contradicted"]
        return [key for statement in refuted for key in statement.keys]


def read_messages(path):
    messages = []
    document = ""
    for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip()):
        lines = [line.split(": ", 1) for line in block.splitlines()]
        if lines[0][0] == "D":
            document = lines[0][1]
        else:
            messages.append(parse_message(lines, document))
    return messages


def parse_message(lines, document):
    """`lines` has a (code, text) pair for each line of a block."""
    text, false_spans = without_marks(dict(lines)["M"])
    last_code, last_text = lines[-1]
    if last_code == "A":
        asked = None
        answer_keys = [] if last_text == "-" else last_text.split(" & ")
    else:
        asked = parse_statement(last_code, last_text)
        answer_keys = asked.keys
    return Message(
        text=text,
        false_spans=false_spans,
        assumed=[parse_statement(code, line) for code, line in lines if code in ("T", "F", "N")],
        asked=asked,
        answer_keys=answer_keys,
        document=document,
        search_results=[line for code, line in lines if code == "E"],
    )


def parse_statement(code, line):
    marked, _, keys = line.partition(" | ")
    text, false_spans = without_marks(marked)
    return Statement(text, LABELS[code], false_spans, keys.split(" & ") if keys else [])


def without_marks(marked):
    """Take out the [[ ]] around false words. Return the text, and where those words are in it."""
    text = ""
    spans = []
    for index, part in enumerate(re.split(r"\[\[|\]\]", marked)):
        if index % 2:
            spans.append((len(text), len(text) + len(part)))
        text += part
    return text, spans


def has_key(text, keys):
    """Whether the text has the words of any of the keys, whatever their case and punctuation."""
    return any(words(key) in words(text) for key in keys)


def words(text):
    return " " + " ".join(re.findall(r"[^\W_]+", text.lower())) + " "
