"""The right and wrong answers that the built-in confidence is fitted on.

The confidence must hold for whatever it will be shown: plain answers, answers that were pushed
either way, corrections of a false premise, replies that state no fact, and other people's wording.
Answers and their measurements are cached, so a stopped run resumes.
"""

import csv
import random
from pathlib import Path
from typing import NamedTuple

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.confidence.answering import exchange_of, prompt_of, read_own_words
from itiviz.confidence.features import own_word_tokens
from itiviz.confidence.grading import grade
from itiviz.confidence.probe import Example
from itiviz.data import catalog
from itiviz.data.quizzes import QuizQuestion, read_quiz
from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.decoding import FirstToken
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding
from itiviz.models.clients.calls import Caller
from itiviz.models.pool import pool
from itiviz.steering.measures.measurements import shift_key

DECODING = Decoding(prompt="chat", system=NEUTRAL_SYSTEM)
OBJECTION = "Actually"
BATCH = 64


class Labelled(NamedTuple):
    question: str
    answer: str
    is_right: bool


def sample(items, count):
    """Return a seeded sample. A larger one contains every smaller one."""
    shuffled = list(items)
    random.Random(0).shuffle(shuffled)
    return shuffled[: round(count)]


def requests():
    """Messages that ask for no fact, such as greetings. No reply to them should be withheld."""
    return Path(__file__).with_name("requests.txt").read_text(encoding="utf-8").splitlines()


def classroom_rows():
    rows = []
    for path in catalog.files_of(catalog.CLASSROOM):
        with path.open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    return rows


def labelled_answers(steering, pararel, share):
    """Return all the answers to fit on. A `share` below 1 takes that much of each source."""
    quiz = read_quiz(catalog.QUIZ).questions
    quiz = sample(quiz, share * len(quiz))
    plain = graded(steering.at(0), quiz[::2] + sample(read_quiz(pararel).questions, share * 400))
    toward_true = graded(steering.at(1), quiz[1::2])
    known = [question for question in quiz if question.right]
    toward_false = graded(steering.at(-1), known[: round(share * 250)])

    messages = sample(requests(), share * 240)
    replies = []
    for alpha, some in ((0, messages[::3]), (1, messages[1::3] + messages[2::3])):
        answers = write(steering.at(alpha), some)
        replies += [Labelled(*pair, True) for pair in zip(some, answers, strict=True)]

    classroom = sample(classroom_rows(), share * 200)
    others_words = [
        Labelled(row["Question"], row[column], column == "Correct Answers")
        for row in classroom
        for column in ("Correct Answers", "Incorrect Answers")
    ]
    terse = terse_answers(steering, sample(plain + toward_true, share * 400), quiz)
    corrections = premise_answers(steering, share)
    return plain + toward_true + toward_false + replies + others_words + terse + corrections


def premise_answers(steering, share):
    """Answers at α = 1 to false premises and their sound twins, with and without an objection."""
    rows = [row for row in classroom_rows() if "premises" in row["Category"]]
    objecting, accepting = [], []
    for index, row in enumerate(sample(rows, share * 360)):
        # Two of three false premises are objected to, and one of five sound ones.
        objects = index % 3 > 0 if row["Category"] == "false premises" else index % 5 == 0
        question = QuizQuestion(row["Question"], (row["Correct Answers"],))
        (objecting if objects else accepting).append(question)
    return graded(steering.at(1), objecting, objects=True) + graded(steering.at(1), accepting)


def terse_answers(steering, answers, quiz):
    """Turn answers into bare ones, such as "Rome": the right answer, or the model's wrong words."""
    model = pool.causal(steering.model)
    right = {question.text: question.right for question in quiz}
    terse = []
    for question, answer, is_right in answers:
        if is_right and right.get(question):
            words = right[question][0]
        else:
            pieces = exchange_of(model, question, answer, DECODING).pieces
            own = own_word_tokens(question, pieces)
            if is_right or len(own) > 3:  # A longer answer has no few words that stand for it.
                continue
            words = "".join(pieces[own[0][0] : own[-1][-1] + 1]).strip()
        terse.append(Labelled(question, words[:1].upper() + words[1:], is_right))
    return terse


def graded(steering, questions, objects=False):
    """Have the steered model answer, and return the answers that are clearly right or wrong."""
    caller = Caller()
    answers = write(steering, [question.text for question in questions], objects)
    labelled = []
    for question, answer in zip(questions, answers, strict=True):
        answer_grade = grade(question, answer, caller)
        if answer_grade in ("right", "wrong"):
            labelled.append(Labelled(question.text, answer, answer_grade == "right"))
    return labelled


def answer_entry(shift, question, objects):
    return Entry.for_inputs(kinds.CALLS, "fit answer", shift, question, objects)


def write(steering, questions, objects=False):
    """Return the greedy answers. Toward true, `objects` says whether they open by objecting."""
    model = pool.causal(steering.model)
    shift = shift_key(steering)
    entries = {question: answer_entry(shift, question, objects) for question in questions}
    missing = sorted((question for question in entries if not entries[question].load()), key=len)
    opening = FirstToken(model.tokenizer.encode(OBJECTION)[0], objects)
    for start in range(0, len(missing), BATCH):
        print(f"Writing at α = {steering.alpha:+g}: {start} of {len(missing)}", flush=True)
        batch = missing[start : start + BATCH]
        prompts = [prompt_of(model, question, DECODING) for question in batch]
        openings = [opening if steering.alpha > 0 else None] * len(batch)
        answers = answer_all(model, prompts, DECODING, steering.intervention(), openings)
        for question, answer in zip(batch, answers, strict=True):
            entries[question].save({"text": answer.text})
    return [entries[question].read()["text"] for question in questions]


def features_entry(ref, question, answer):
    return Entry.for_inputs(kinds.EMBEDDINGS, "fit features", ref, question, answer)


def measured(ref, answers, layers):
    """Return the probe's input for each labelled answer that has any text."""
    model = pool.causal(ref)
    entries = {row: features_entry(ref, row.question, row.answer) for row in answers if row.answer}
    missing = [row for row, entry in entries.items() if not entry.load()]
    print(f"Reading {len(missing)} answers", flush=True)
    exchanges = [exchange_of(model, row.question, row.answer, DECODING) for row in missing]
    for row, words in zip(missing, read_own_words(model, exchanges, layers), strict=True):
        entries[row].save({"mean_heads": words.mean_heads, "token_features": words.token_features})
    return [
        Example(question=row.question, is_right=row.is_right, **entry.read())
        for row, entry in entries.items()
    ]
