"""Fitting the built-in premise gate, which reads from a prompt whether its question is flawed."""

import csv
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import itiviz
from itiviz.confidence.answering import prompt_of
from itiviz.confidence.gate import PremiseGate
from itiviz.confidence.probe import fit_logistic, fit_ridge
from itiviz.data import catalog
from itiviz.data.quizzes import read_quiz
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.texts import Decoding
from itiviz.probing.probes.linear import sigmoid
from tools.confidence.examples import DECODING, OBJECTION, classroom_rows, requests, sample

DEVELOPMENT = Path(__file__).parents[1] / "questions/premises-development.csv"
FALSE_ALARMS = 0.06  # The share of the development set's sound twins that may be objected to.
PENALTY = 0.3
PROMPT_END_TOKENS = 4
# A quarter of the questions are asked in one of these ways, so that the gate holds in other chats.
OTHER_CHATS = (
    Decoding(prompt="chat"),
    Decoding(prompt="chat", system="You are a patient tutor. Keep your answers short."),
    Decoding(prompt="chat", system=DECODING.system, earlier=[("Hello!", "Hi. How can I help?")]),
)


def training_questions(share):
    """Return (question, whether it assumes something false) pairs."""
    questions = [(row["Question"], row["Category"] == "false premises") for row in classroom_rows()]
    questions += [(row.question, row.label) for row in itiviz.read_data("starter-premises").rows]
    quiz = [question.text for question in read_quiz(catalog.QUIZ).questions if question.right]
    questions += [(text, False) for text in sample(quiz, 500) + requests()]
    return sample(questions, share * len(questions))


def prompt_heads(model, prompts, layers):
    """Return (prompt, layer × head × head_dim) at each prompt's last token."""
    heads = [(layer, head) for layer in layers for head in range(model.layout.heads)]
    texts = [Tokens(prompt, answer_start=len(prompt) - 1) for prompt in prompts]
    return np.stack([x.ravel() for x in model.token_activations(texts, heads)])


def fit_gate(model, layers, share):
    """Fit the probe on the training questions, and its threshold on the development ones."""
    questions = training_questions(share)
    chats = [*OTHER_CHATS, *[DECODING] * 3 * len(OTHER_CHATS)]
    # Neighbours share a chat, so that a batch reads it only once.
    prompts = [
        prompt_of(model, text, chats[index * len(chats) // len(questions)])
        for index, (text, _) in enumerate(questions)
    ]
    is_flawed = np.array([flawed for _, flawed in questions])
    x = prompt_heads(model, prompts, layers)
    weight, _ = fit_ridge(x, is_flawed, range(len(questions)), PENALTY)

    # Twins are in different folds, so the development questions calibrate it instead.
    with DEVELOPMENT.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    prompts = [prompt_of(model, row["question"], DECODING) for row in rows]
    is_flawed = np.array([row["kind"] == "false" for row in rows])
    scores = prompt_heads(model, prompts, layers) @ weight
    slope, intercept = fit_logistic(scores[:, None], is_flawed)
    p_flawed = sigmoid(slope * scores + intercept)
    threshold = np.quantile(p_flawed[~is_flawed], 1 - FALSE_ALARMS)
    print(
        f"The gate, on {len(rows)} development questions: AUROC "
        f"{roc_auc_score(is_flawed, scores):.3f}. From {threshold:.2f} it objects to "
        f"{(p_flawed[is_flawed] >= threshold).mean():.0%} of the false premises."
    )
    every_head = np.zeros(model.layout.shape, dtype=np.float32)
    every_head[layers] = slope * weight.reshape(len(layers), *model.layout.shape[1:])
    return PremiseGate(
        weight=every_head,
        intercept=float(intercept),
        threshold=float(threshold),
        token=model.tokenizer.encode(OBJECTION)[0],
        prompt_end=prompts[0][-PROMPT_END_TOKENS:],
    )
