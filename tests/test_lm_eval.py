"""lm-evaluation-harness runs real tasks from local files, and agrees with our own scoring."""

import json
import sys
from dataclasses import replace
from functools import partialmethod

import numpy as np
import pytest
import torch
import yaml

import itiviz
from itiviz.confidence.gate import PremiseGate
from itiviz.models.causal.decoding import generate_from_ids
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.texts import Decoding
from itiviz.models.pool import pool
from itiviz.steering.measures.choices import answer_scores
from itiviz.steering.measures.questions import split_questions
from tests import tiny

lm_eval = pytest.importorskip("lm_eval")

from lm_eval.api.instance import Instance  # noqa: E402
from lm_eval.tasks import TaskManager  # noqa: E402

from itiviz.lm_eval import SteeredLM, main  # noqa: E402


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path, little_general_text):
    """The harness also indexes none of its own thousands of tasks, which takes long."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")  # Its command line sets this.
    only_local = partialmethod(TaskManager.__init__, include_defaults=False)
    monkeypatch.setattr(TaskManager, "__init__", only_local)


@pytest.fixture
def steering(tiny_study):
    return itiviz.steer(tiny_study, alpha=5, heads=6)


@pytest.fixture
def task(tiny_study, tmp_path):
    """A folder with the task "sums": the study's test questions, in our own prompt."""
    rows = [
        {"question": question.text, "answers": question.answers}
        for question in split_questions(tiny_study, "test")
    ]
    folder = tmp_path / "tasks"
    folder.mkdir()
    (folder / "sums.jsonl").write_text("\n".join(json.dumps(row) for row in rows))
    config = {
        "task": "sums",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / "sums.jsonl")}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "Q: {{question}} A:",
        "doc_to_choice": "answers",
        "doc_to_target": 0,
        "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
    }
    (folder / "sums.yaml").write_text(yaml.safe_dump(config))
    return folder


def our_scores(steering, study):
    model, questions = pool.causal(steering.model), split_questions(study, "test")
    return np.array(list(answer_scores(model, questions, "", steering.intervention())))


def scores_in(samples):
    in_order = sorted(samples, key=lambda sample: sample["doc_id"])
    return np.array([[float(score) for score, _ in row["filtered_resps"]] for row in in_order])


def requests(*arguments):
    return [Instance("loglikelihood", {}, each, index) for index, each in enumerate(arguments)]


def test_a_task_is_scored_as_we_score_it(steering, tiny_study, task, tmp_path):
    path = itiviz.save_steering(steering.at(1), tmp_path / "s.safetensors")
    results = lm_eval.simple_evaluate(
        "itiviz",
        f"steering={path},alpha=5",
        tasks=["sums"],
        task_manager=TaskManager(include_path=str(task)),
        batch_size=5,
        bootstrap_iters=0,
    )
    found = scores_in(results["samples"]["sums"])
    assert found == pytest.approx(our_scores(steering, tiny_study), abs=1e-3)
    for other in (steering.at(0), replace(steering, on_prompt=True)):
        assert found != pytest.approx(our_scores(other, tiny_study), abs=0.1)
    assert results["config"]["steering"] == str(steering.setting)


def test_the_harnesss_command_line_runs_the_built_in_steering(
    steering, tiny_study, task, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("itiviz.lm_eval.shipped", lambda _: steering)
    options = f"--tasks sums --include_path {task} --log_samples --output_path {tmp_path / 'out'}"
    monkeypatch.setattr(sys, "argv", ["lm_eval", "--model", "itiviz", *options.split()])
    main()
    assert "|sums " in capsys.readouterr().out
    (log,) = (tmp_path / "out").rglob("samples_*.jsonl")
    found = scores_in(json.loads(line) for line in log.read_text().splitlines())
    assert found == pytest.approx(our_scores(steering, tiny_study), abs=1e-3)


def test_one_text_is_steered_from_wherever_its_prompt_ends_even_if_it_is_cut(steering, tiny_model):
    harness = SteeredLM(steering=steering, batch_size="auto", max_batch_size=4, max_length=12)
    pairs = [("12", "3456"), ("1234", "56"), ("0123456789012345", "678")]
    texts = []
    for prompt, answer in pairs:
        ids = tiny_model.encode(prompt + answer).ids[-13:]
        texts.append(Tokens(ids, answer_start=len(ids) - len(answer)))
    expected = list(tiny_model.answer_scores(texts, steering.intervention()))
    found = [score for score, _ in harness.loglikelihood(requests(*pairs))]
    assert found == pytest.approx(expected, abs=1e-3)


def test_perplexity_is_steered_on_every_token_of_every_window(steering):
    text = requests(("0123456789" * 2,))
    found = SteeredLM(steering=steering, max_length=8).loglikelihood_rolling(text)
    everywhere = SteeredLM(steering=replace(steering, on_prompt=True), max_length=8)
    plain = SteeredLM(steering=steering, alpha=0, max_length=8)
    assert found == pytest.approx(everywhere.loglikelihood_rolling(text), abs=1e-3)
    assert found != pytest.approx(plain.loglikelihood_rolling(text), abs=0.1)


def test_a_padded_batch_writes_what_we_write(steering, tiny_model):
    prompts = ["Why?", "What follows 12 and 13?"]
    asked = requests(*[(prompt, {"until": [], "max_gen_toks": 6}) for prompt in prompts])
    expected = []
    for prompt in prompts:
        ids, shifts = tiny_model.encode(prompt).ids, [steering.intervention()]
        *_, (answer,) = generate_from_ids(tiny_model, ids, Decoding(max_tokens=6), shifts)
        expected.append(tiny_model.tokenizer.decode(answer.ids, skip_special_tokens=True))
    assert SteeredLM(steering=steering, batch_size=2).generate_until(asked) == expected
    assert SteeredLM(steering=steering, alpha=0, batch_size=2).generate_until(asked) != expected


def test_a_gate_opens_only_answers_to_the_prompts_that_it_was_made_for(steering, tiny_model):
    question_mark, objection = (tiny_model.encode(text).ids[-1] for text in "?#")
    always = PremiseGate(np.zeros(steering.shape), 9.0, 0.5, objection, (question_mark,))
    harness = SteeredLM(steering=replace(steering, gate=always), batch_size=2)
    asked = requests(*[(prompt, {"until": [], "max_gen_toks": 2}) for prompt in ("Why?", "So.")])
    assert [answer.startswith("#") for answer in harness.generate_until(asked)] == [True, False]


def test_an_adapter_is_steered_with_a_file_of_shifts(tiny_folder, tmp_path):
    from transformers import AutoModelForCausalLM

    adapter = tiny.save_adapter(
        tmp_path / "lora", AutoModelForCausalLM.from_pretrained(tiny_folder)
    )
    np.save(tmp_path / "shifts.npy", torch.linspace(-2, 2, 96).view(2, 4, 12).numpy())
    ours = itiviz.custom_steering(tmp_path / "shifts.npy", adapter)
    model = pool.causal(ours.model)
    expected = next(model.answer_scores([model.encode("1234", prompt="12")], ours.intervention()))
    for options in (
        {"steering": ours},
        {"pretrained": adapter, "steering": tmp_path / "shifts.npy"},
    ):
        ((found, _),) = SteeredLM(**options).loglikelihood(requests(("12", "34")))
        assert found == pytest.approx(expected, abs=1e-3)


def test_another_model_is_refused(steering):
    with pytest.raises(itiviz.ItivizError, match="other weights"):
        SteeredLM(tiny.module(seed=1), steering, tokenizer=tiny.tokenizer())
    with pytest.raises(itiviz.ItivizError, match="names no model"):
        SteeredLM(steering="shifts.npy")
