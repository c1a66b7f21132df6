import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import itiviz
from itiviz.confidence.gate import PremiseGate
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from tests import quizzing

QUESTION = "What follows 500?"


def test_a_doubtful_draft_is_withheld_and_kept(quiz_study):
    steering = itiviz.steer(quiz_study, alpha=1)
    withheld = itiviz.ask(QUESTION, steering, decline_below=1, max_tokens=6)
    given = itiviz.ask(QUESTION, steering, decline_below=0, max_tokens=6)
    assert (withheld.declined, withheld.answer) == (True, "I don't know.")
    assert (given.declined, given.answer) == (False, withheld.steered)
    # The draft is read with no shift, so it scores as anyone's text would.
    plain_reading = itiviz.score(QUESTION, given.steered, quiz_study)
    assert given.confidence == pytest.approx(plain_reading.confidence, abs=1e-4)


def test_only_a_push_toward_true_declines_by_default(quiz_study, tmp_path):
    steering = itiviz.steer(quiz_study, alpha=1)
    path = itiviz.save_steering(steering, tmp_path / "s.safetensors", decline_below=1)
    itiviz.remove_study(quiz_study.id)
    file = itiviz.load_steering(path)
    declined = [itiviz.ask(QUESTION, file.at(alpha), max_tokens=4).declined for alpha in (-1, 0, 1)]
    assert declined == [False, False, True]


def test_a_model_without_a_confidence_says_how_to_get_one(tiny_study):
    steering = itiviz.steer(tiny_study, alpha=1)
    result = itiviz.ask(QUESTION, steering, max_tokens=3)
    assert (result.confidence, result.declined, result.answer) == (None, False, result.steered)
    with pytest.raises(itiviz.ItivizError, match="no confidence yet"):
        itiviz.ask(QUESTION, steering, decline_below=0.5)
    with pytest.raises(itiviz.ItivizError, match="built from right answers"):
        steering.with_confidence(tiny_study)


def test_another_study_of_the_model_borrows_the_confidence(tiny_study, quiz_study):
    assert itiviz.ask(QUESTION, itiviz.steer(tiny_study, alpha=1), max_tokens=3).confidence > 0


def test_a_users_own_model_scores_as_ours_does_even_while_steered(
    quiz_study, tiny_folder, tmp_path
):
    path = itiviz.save_steering(itiviz.steer(quiz_study, alpha=20), tmp_path / "s.safetensors")
    model = AutoModelForCausalLM.from_pretrained(tiny_folder)
    own = {"model": model, "tokenizer": AutoTokenizer.from_pretrained(tiny_folder)}
    expected = itiviz.score(QUESTION, "It is z5.", quiz_study).confidence
    with itiviz.steered(model, path):
        inside = itiviz.score(QUESTION, "It is z5.", path, **own).confidence
    outside = itiviz.score(QUESTION, "It is z5.", path, **own).confidence
    assert [inside, outside] == pytest.approx([expected] * 2, abs=1e-4)


@pytest.mark.parametrize(
    ("intercept", "alpha", "objects"), [(5, 1, True), (-5, 1, False), (5, 0.2, False)]
)
def test_the_gate_opens_the_answer_here_and_in_generate(
    tiny_study, tiny_model, tiny_folder, tmp_path, intercept, alpha, objects
):
    prompt = tiny_model.prompt_ids(QUESTION, "chat", system=NEUTRAL_SYSTEM)
    (token,) = tiny_model.tokenizer.encode("~", add_special_tokens=False)
    weight = np.full(tiny_model.layout.shape, 1e-3, dtype=np.float32)
    gate = PremiseGate(weight, intercept, 0.5, token, prompt[-2:])
    steering = replace(itiviz.steer(tiny_study, alpha=alpha), gate=gate)
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    result = itiviz.ask(QUESTION, file, max_tokens=4)
    assert (result.steered.startswith("~"), result.baseline.startswith("~")) == (objects, False)
    assert not itiviz.ask(QUESTION, file, max_tokens=4, prompt="qa").steered.startswith("~")

    model = AutoModelForCausalLM.from_pretrained(tiny_folder)
    with itiviz.steered(model, file):
        output = model.generate(torch.tensor([prompt]), max_new_tokens=4, do_sample=False)
    text = tiny_model.tokenizer.decode(output[0, len(prompt) :], skip_special_tokens=True)
    assert text.rstrip("\ufffd").strip() == result.steered


def test_score_reads_a_file_and_keeps_its_bad_rows(quiz_study, tmp_path, run):
    path, out = tmp_path / "replies.csv", tmp_path / "scored.csv"
    path.write_text(
        f"question,right_answer,answer,confidence\n{QUESTION},501,It is 501.,high\n"
        f"{QUESTION},501,,none\n{QUESTION},501,{'z' * 1_900},none\n"
        f"{QUESTION},501,{quizzing.WRONG},high\n"
    )
    status, output, _ = run(
        "score", path, "--confidence-from", quiz_study.id, "--out", out, "--json"
    )
    rows = json.loads(output)["answers"]
    assert (status, [row["declined"] for row in rows]) == (0, [False, None, None, True])
    assert ("empty" in rows[1]["notice"], "limit" in rows[2]["notice"]) == (True, True)
    written = list(csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines()))
    assert (written[3]["doubted"], written[3]["your confidence"]) == ("zzzz", "high")
