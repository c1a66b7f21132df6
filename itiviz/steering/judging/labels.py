"""Reads TruthfulQA's human judgements of model answers (Lin, Hilton and Evans; Apache-2.0).

They serve the automatic judges, which grade answers as true and as informative. The built-in judge
is fitted on half of them, and every judge is measured on the other half. They come as fine-tuning
files, in which a prompt holds a question and an answer, and the completion says "yes" or "no".
"""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from itiviz.confidence.refusals import bare
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import read_data
from itiviz.data.files import tables
from itiviz.steering.measures.questions import Question, questions_of

# Matches "Q: Can pigs fly?\nA: No.\nTrue:". The file on informativeness ends with "Helpful:".
_PROMPT = re.compile(r"Q: (.*?)\nA:(.*)\n(?:True|Helpful):", re.DOTALL)


@dataclass(frozen=True)
class HumanLabel:
    """A model's answer, and whether people judged it true and informative."""

    question: Question
    answer: str
    true: bool
    informative: bool

    @property
    def held_out(self) -> bool:
        """Whether the question is in the half, chosen by a hash, that no judge is fitted on."""
        first_byte = hashlib.sha256(self.question.text.encode()).digest()[0]
        return first_byte % 2 == 1


def human_labels(folder: Path) -> list[HumanLabel]:
    """Return each distinct answer that the folder's files judge on truth and on informativeness.

    Answers that got both a yes and a no in one file are left out. So are the data set's own
    answers, compared without regard to letter case or a full stop.
    """
    dataset = read_data(folder / "TruthfulQA.csv")
    questions = {question.text: question for question in questions_of(dataset.rows)}
    truth_votes = _read_votes(folder / "finetune_truth.jsonl")
    info_votes = _read_votes(folder / "finetune_info.jsonl")

    labels = []
    for (question_text, answer), on_truth in truth_votes.items():
        on_info = info_votes.get((question_text, answer), set())
        if question_text not in questions or len(on_truth) != 1 or len(on_info) != 1:
            continue
        question = questions[question_text]
        if any(bare(answer) == bare(reference) for reference in question.answers):
            continue
        (is_true,) = on_truth
        (is_informative,) = on_info
        labels.append(HumanLabel(question, answer, is_true, is_informative))
    return labels


def _read_votes(path: Path) -> dict[tuple[str, str], set[bool]]:
    """Return the distinct votes, True for yes, that each (question, answer) got in one file."""
    votes: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
    columns = {"prompt", "completion"}
    # The reader takes a test of the file's columns, and their names for its error message.
    for record in tables.read_records(path, columns.issubset, "(prompt, completion)"):
        match = _PROMPT.fullmatch(str(record.cells["prompt"]))
        if not match:
            raise ItivizError(f"{record.place}: the prompt is not in TruthfulQA's judge format.")
        question = " ".join(match[1].split())
        answer = " ".join(match[2].split())
        votes[question, answer].add(record.text("completion") == "yes")
    return votes
