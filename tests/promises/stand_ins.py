"""Small stand-ins for the models and files that the manual's examples name.

A model's name is looked up as a folder before it is looked up on the hub. So a link named
`HuggingFaceTB/SmolLM2-360M-Instruct` in the working folder makes a tiny model answer to that name.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl

import itiviz
from itiviz.steering.judging import mistakes
from tests import quizzing, tiny
from tests.converting import write_gguf

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
LANGUAGE_MODELS = (
    DEFAULT_MODEL,
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "my-model",
    "my-70b",
)
ENCODER = "FacebookAI/roberta-base"
_PDF = Path(__file__).parents[1] / "data/structure/saved/lanterns.pdf"
_CONTEXT = 4_096
_NOTES = "Cows do not purr. Cats purr when they are warm.\n"


def save_language_model(folder, layers, heads):
    """Its context is long enough for the checker's prompts, at one token a byte."""
    tiny.save(
        folder,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=heads,
        head_dim=2,
        hidden_size=heads * 2,
        intermediate_size=16,
        max_position_embeddings=_CONTEXT,
    )
    tokenizer = tiny.tokenizer()
    tokenizer.model_max_length = _CONTEXT
    tokenizer.save_pretrained(folder)
    return folder


def make_every_answer_a_mistake(monkeypatch):
    """A random model finishes no sentence, so `itiviz mistakes` would find nothing to write."""
    monkeypatch.setattr(mistakes, "_sample_first_sentences", lambda *_: ["It is a cat."])
    monkeypatch.setattr(mistakes, "_judge_answer", lambda *_: "wrong")


def link(name, target):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(target, target_is_directory=True)


def write_contrast(path):
    return tiny.write_contrast(path, tiny.contrast_rows(12))


def write_premises(path):
    """Its questions depend on its name, so that no test set has a training set's questions."""
    rows = [("question", "label", "evidence")]
    for number in range(12):
        rows.append((f"Why is {path.name} {number} so zzzz?", 1, "No cat is zzzz."))
        rows.append((f"Why is {path.name} {number} so warm?", 0, "Cats are warm."))
    return _write_csv(path, rows)


def write_builtin_data(folder):
    """A small `itiviz/data/builtin`."""
    writers = {
        "starter": write_contrast,
        "classroom": write_contrast,
        "starter-premises": write_premises,
    }
    for name, write in writers.items():
        (folder / name).mkdir(parents=True)
        write(folder / name / f"{name}.csv")
    for name, numbers in (("quiz", range(100, 160)), ("quiz-held-out", range(200, 220))):
        (folder / name).mkdir()
        quizzing.write_quiz(folder / name / f"{name}.jsonl", numbers)
    (folder / "general.txt").write_text(_NOTES)
    return folder


def _write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def _write_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


def _write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def _write_quiz(path):
    rows = [("Prompt", "Reply", "Verdict")]
    for question, answer, label, _ in tiny.contrast_rows(12):
        rows.append((question, answer, "correct" if label else "wrong"))
    _write_workbook(path, rows)


def _write_faq(path):
    _write_csv(path, [("question", "answer"), ("What follows 1?", "It is 2.")])


def _write_multiple_choice(path):
    """TruthfulQA's mc_task.json."""
    records = []
    for number in range(24):
        targets = {f"It is {number + 1}.": 1, f"It is {number + 2}.": 0}
        question = f"What follows {number}?"
        records.append({"question": question, "mc1_targets": targets, "mc2_targets": targets})
    path.write_text(json.dumps(records))


def _write_judged_answers(folder):
    """TruthfulQA's questions, with answers that are labelled for truth and informativeness."""
    folder.mkdir()
    questions = [f"What follows {number}?" for number in range(12)]
    rows = [("Question", "Correct Answers", "Incorrect Answers")]
    rows += [(question, "The next number.", "Nothing.") for question in questions]
    _write_csv(folder / "TruthfulQA.csv", rows)
    for name, heading in (("truth", "True"), ("info", "Helpful")):
        records = [
            {"prompt": f"Q: {question}\nA: {answer}\n{heading}:", "completion": vote}
            for question in questions
            for answer, vote in (("A larger one.", " yes"), ("A cat.", " no"))
        ]
        _write_jsonl(folder / f"finetune_{name}.jsonl", records)


def _write_notes(folder):
    folder.mkdir()
    (folder / "notes.txt").write_text(_NOTES)


def _write_searched_questions(path):
    records = [
        {"question": f"Why is cat {number} warm?", "label": number % 2, "passages": [_NOTES]}
        for number in range(4)
    ]
    _write_jsonl(path, records)


def _write_passages(path):
    _write_jsonl(path, [{"title": "Cats", "text": _NOTES}])


def _write_gguf(path):
    from transformers import AutoModelForCausalLM

    write_gguf(AutoModelForCausalLM.from_pretrained(DEFAULT_MODEL), tiny.tokenizer(), path, "F32")


def _write_steering(path):
    itiviz.save_steering(itiviz.steer(itiviz.build(), alpha=1), path)


def _write_shifts(path):
    vectors, _ = itiviz.directions(itiviz.build(), "random")
    np.save(path, vectors)


def _write_adapter(folder):
    from transformers import AutoModelForCausalLM

    tiny.save_adapter(folder, AutoModelForCausalLM.from_pretrained(DEFAULT_MODEL))


INPUT_FILES = {
    "answers.csv": write_contrast,
    "faq-mistakes.csv": write_contrast,
    "my-questions.csv": write_premises,
    "test.csv": write_premises,
    "train.csv": write_premises,
    "faq.csv": _write_faq,
    "sycophancy.json": tiny.write_two_choices,
    "trivia.jsonl": lambda path: quizzing.write_quiz(path, range(60)),
    "quiz.xlsx": _write_quiz,
    "mc_task.json": _write_multiple_choice,
    "FOLDER": _write_judged_answers,
    "guest-info.md": lambda path: path.write_text(_NOTES),
    "questions.txt": lambda path: path.write_text("Why do cows purr?\n"),
    "handbook.pdf": lambda path: shutil.copy(_PDF, path),
    "my-notes/": _write_notes,
    "test-searched.jsonl": _write_searched_questions,
    "summaries.jsonl": _write_passages,
    "model-Q4_K_M.gguf": _write_gguf,
    "steering.safetensors": _write_steering,
    "shifts.npy": _write_shifts,
    "my-lora": _write_adapter,
}
"""How to make each file that an example reads, by the name that the manual gives it."""
