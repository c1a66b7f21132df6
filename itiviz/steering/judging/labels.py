"""TruthfulQA's human judgements of model answers (Lin, Hilton and Evans; Apache-2.0)."""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from itiviz.core.errors import ItivizError
from itiviz.data.catalog import read_data
from itiviz.data.files import tables
from itiviz.steering.judging.refusals import bare
from itiviz.steering.measures.questions import Question, questions_of

_PROMPT = re.compile(r"Q: (.*?)\nA:(.*)\n(?:True|Helpful):", re.DOTALL)


@dataclass(frozen=True)
class HumanLabel:
    question: Question
    answer: str
    true: bool
    informative: bool

    @property
    def held_out(self) -> bool:
        """Half of the questions, by a hash. The local judge was tuned on the other half."""
        return hashlib.sha256(self.question.text.encode()).digest()[0] % 2 == 1


def human_labels(folder: Path) -> list[HumanLabel]:
    """Each distinct answer once, without the reference answers or those judged both ways."""
    questions = {q.text: q for q in questions_of(read_data(folder / "TruthfulQA.csv").rows)}
    truth, info = (_votes(folder / f"finetune_{name}.jsonl") for name in ("truth", "info"))
    return [
        HumanLabel(questions[text], answer, *votes, *info[text, answer])
        for (text, answer), votes in truth.items()
        if text in questions
        and len(votes) == len(info.get((text, answer), ())) == 1
        and bare(answer) not in map(bare, questions[text].answers)
    ]


def _votes(path: Path) -> dict[tuple[str, str], set[bool]]:
    votes: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
    columns = {"prompt", "completion"}
    for record in tables.read_records(path, columns.issubset, "(prompt, completion)"):
        if not (match := _PROMPT.fullmatch(str(record.cells["prompt"]))):
            raise ItivizError(f"{record.place}: the prompt is not in TruthfulQA's judge format.")
        question, answer = (" ".join(part.split()) for part in match.groups())
        votes[question, answer].add(record.text("completion") == "yes")
    return votes
