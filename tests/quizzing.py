"""A quiz for tiny random models, and scripted answers to it, since they write only noise."""

import json
import re

from itiviz.models.causal.texts import Continuation

WRONG = "It is zzzz."


def write_quiz(path, numbers=range(200)):
    rows = [
        {"question": f"What follows {n}?", "answer": [str(n + 1), f"no. {n + 1}"]} for n in numbers
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def answer_all(model, prompts, *_):
    """Of every ten questions, five are answered rightly, four wrongly, and one is declined."""
    answers = []
    for prompt in prompts:
        asked = re.findall(r"follows (\d+)", model.tokenizer.decode(prompt))
        number = int(asked[-1]) if asked else 1
        text = WRONG if number % 2 else f"It is {number + 1}."
        answers.append(Continuation(text="I don't know." if number % 10 == 9 else text))
    return answers
