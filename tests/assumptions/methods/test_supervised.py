import dataclasses
import os
import random

import pytest

import itiviz
from itiviz import ItivizError, Method
from itiviz.assumptions.methods import supervised
from itiviz.core.progress import silent
from tests import tiny


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("encoder")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=tiny.VOCABULARY, num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    tiny.tokenizer().save_pretrained(folder)
    return str(folder)


@pytest.fixture
def pairs(tmp_path):
    """Laid out as FalseQA is. One word gives the label away."""

    def pairs(name, numbers):
        rows = [
            f"Why {verb} {n}?,,{label}"
            for verb, label in (("buzz", 1), ("moo", 0))
            for n in numbers
        ]
        (path := tmp_path / name).write_text("\n".join(["question,answer,label", *rows]))
        return path

    return pairs


def test_a_classifier_learns_from_two_sets_stops_early_and_is_kept(pairs, encoder, monkeypatch):
    quick = dataclasses.replace(
        supervised.SCHEDULES["default"], learning_rate=1e-2, epochs=30, batch=8
    )
    monkeypatch.setitem(supervised.SCHEDULES, "default", quick)
    train = [pairs("a.csv", range(40)), pairs("b.csv", range(40, 80))]
    method, stages = Method("supervised", train=train, encoder=encoder), []
    test = pairs("test.csv", range(79, 99))
    result = itiviz.benchmark(test, method, progress=lambda stage, *_: stages.append(stage))
    assert result.accuracy == 1
    assert result.scores()["notices"] == ["Questions that are also in the training data: 2."]
    assert 2 < len({stage for stage in stages if stage.startswith("Training")}) < 30
    monkeypatch.setattr(supervised, "_fine_tune", None)
    assert itiviz.benchmark(test, method, limit=10).accuracy == 1


def test_minimal_pairs_are_held_out_together(pairs):
    train, held = supervised.held_out_split(
        supervised.training_sets([str(pairs("a.csv", range(50)))])
    )
    numbers = [{row.question.split()[-1] for row in rows} for rows in (train, held)]
    assert (len(held), len(numbers[1]), numbers[0] & numbers[1]) == (10, 5, set())


def test_what_must_not_be_trained_on_is_refused(pairs, tmp_path):
    (qaqa := tmp_path / "q.csv").write_text(
        "question,all_assumptions_valid\na,all_valid\nb,has_invalid"
    )
    test = pairs("test.csv", range(20))
    refusals = {
        qaqa: "no model be trained",
        test: "in the training data",
        pairs("few.csv", [1]): "at least 20",
    }
    for train, cause in refusals.items():
        with pytest.raises(ItivizError, match=cause):
            itiviz.benchmark(test, Method("supervised", train=train))


@pytest.fixture
def train(pairs, encoder, monkeypatch):
    """Trains for two epochs, and gives the classifier's folder."""
    brief = dataclasses.replace(supervised.SCHEDULES["default"], epochs=2, batch=8)
    monkeypatch.setitem(supervised.SCHEDULES, "default", brief)
    sets = supervised.training_sets([str(pairs("a.csv", range(20)))])
    return lambda progress=silent: supervised.trained(sets, "default", encoder, progress)


def test_a_stopped_training_starts_again_and_gives_the_same_weights(train):
    def stop(stage, done, total):
        if stage.startswith("Training, epoch 2"):
            raise InterruptedError

    weights = train() / "model.safetensors"
    expected = weights.read_bytes()
    weights.unlink()
    with pytest.raises(InterruptedError):
        train(stop)
    train()
    assert weights.read_bytes() == expected


def test_training_prints_nothing_and_leaves_pythons_generator_alone(train, capsys):
    state = random.getstate()
    train()
    assert random.getstate() == state
    assert capsys.readouterr().out == ""


def test_training_does_not_wait_for_the_other_processes_of_torchrun(train, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr("torch.distributed.init_process_group", None)
    assert (train() / "model.safetensors").is_file()
    assert os.environ["LOCAL_RANK"] == "1"
