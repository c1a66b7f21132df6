"""A quiz for tiny random models, and scripted answers to it, since they write only noise."""

import json
import re
from dataclasses import replace

import numpy as np

from itiviz.confidence.gate import PremiseGate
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


def with_gate(steering, model, intercept):
    """With a high intercept every answer must open with "Q", and with a low one none may."""
    (token,) = model.tokenizer.encode("Q", add_special_tokens=False)
    weight = np.full(model.layout.shape, 1e-3, dtype=np.float32)
    prompt_end = model.prompt_ids("Why?", "chat")[-2:]
    return replace(steering, gate=PremiseGate(weight, intercept, 0.5, token, prompt_end))
