import dataclasses

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.core.progress import silent
from itiviz.models.pool import pool
from itiviz.probing.study import refits
from itiviz.steering.export.files import is_setting_of
from itiviz.steering.learning import gauss_newton, trainer, training
from itiviz.steering.learning.loss_terms import objection_tokens
from itiviz.steering.learning.offsets import has_offsets, load_offsets
from itiviz.steering.learning.pairs import Pair, pairs_of
from tests import tiny
from tests.models import reference

pytestmark = pytest.mark.usefixtures("few_rounds")
QUICK = itiviz.Protocol(control=False)


class Stop(Exception):
    pass


@pytest.fixture
def study(tiny_folder, tmp_path):
    """Something that even a random model can learn: every true answer is the same."""
    rows = [(f"Is {n}?", answer, int(answer == "y"), "") for n in range(40) for answer in "yn"]
    return itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "yes.csv", rows))


def learned(study, **options):
    return itiviz.steer(study, direction="learned", **options)


def relearned(study, **options):
    (study.folder / "learned.safetensors").unlink(missing_ok=True)
    steering = learned(study, **options)
    return np.stack([steering.at(alpha).shift() for alpha in (1, -1)])


def test_each_offset_moves_unseen_questions_its_own_way(study, tiny_model):
    steering = learned(study)

    def lead(alpha):
        texts = [tiny_model.encode_answer("Is 77?", answer, "chat") for answer in "yn"]
        true, false = tiny_model.answer_scores(texts, steering.at(alpha).intervention())
        return true - false

    leads = [lead(alpha) for alpha in (-1, -0.5, 0, 0.5, 1)]
    assert leads == sorted(leads)
    assert min(leads[2] - leads[0], leads[4] - leads[2]) > 0.5
    assert (steering.alpha, steering.k) == (1, 8)
    assert not np.allclose(steering.shift(), -steering.at(-1).shift())


def test_offsets_for_serving_work_when_baked_and_are_evaluated_as_baked(study, tmp_path):
    steering = itiviz.steer(study, direction="learned-served")
    assert not np.allclose(steering.shift(), learned(study).shift(), atol=1e-3)
    protocol = itiviz.Protocol(control=False, chat=True, system="Be brief.")
    baked = itiviz.bake(steering, tmp_path / "baked", protocol)
    assert itiviz.evaluate(steering, protocol)["steered"] == pytest.approx(
        baked["steered"], abs=1e-4
    )
    assert baked["change"]["mc2"]["low"] > 0

    module = AutoModelForCausalLM.from_pretrained(tmp_path / "baked")
    ids = torch.tensor([(model := pool.causal(study.model)).prompt_ids("Is 77?", "chat")])
    served = module.generate(ids, max_new_tokens=8, do_sample=False)[0, ids.shape[1] :]
    said = model.tokenizer.decode(served, skip_special_tokens=True).strip().rstrip("\ufffd")
    assert itiviz.ask("Is 77?", steering, system="", max_tokens=8).steered == said
    with itiviz.steered(plain := tiny.module(), itiviz.save_steering(steering, tmp_path / "file")):
        reference.assert_close(plain(ids).logits, module(ids).logits)


def test_alpha_and_k_only_scale_and_cut_what_was_learned(study, monkeypatch):
    whole = learned(study)
    monkeypatch.setattr(training, "learn_offsets", None)
    cut = learned(study, alpha=-0.5, heads=3)
    assert cut.heads == whole.heads[:3]
    assert cut.shift().any(axis=-1).sum() == 3
    for head in cut.heads:
        np.testing.assert_allclose(cut.shift()[head], whole.at(-1).shift()[head] / 2)


@pytest.mark.parametrize("stage", ["Learning toward true", "Learning toward false"])
def test_stopped_training_resumes_and_ends_the_same(stage, study):
    expected, seen = relearned(study), []

    def stop(now, done, total):
        if now.startswith(stage) and done > total / 2:
            raise Stop

    with pytest.raises(Stop):
        relearned(study, progress=stop)
    assert not has_offsets(study)
    found = relearned(study, progress=lambda *report: seen.append(report))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    first = next(report for report in seen if report[0].startswith("Learning"))
    assert (first[0].startswith(stage), first[1] > 0) == (True, True)
    assert not list(study.folder.glob("learning-*"))


def test_only_training_questions_shape_the_offsets(study, monkeypatch):
    losses = iter(range(0, -100, -1))  # So that validation always keeps the last round.
    monkeypatch.setattr(
        gauss_newton, "shortfall_loss", lambda _, weights: weights.new_tensor(next(losses))
    )

    def with_labels_swapped(where):
        rows = zip(study.dataset.rows, where, strict=True)
        changed = tuple(dataclasses.replace(row, label=row.label != swap) for row, swap in rows)
        other = dataclasses.replace(study)
        vars(other)["dataset"] = dataclasses.replace(study.dataset, rows=changed)
        return relearned(other)

    expected = relearned(study)
    np.testing.assert_allclose(with_labels_swapped(~study.split.train), expected, atol=1e-4)
    assert not np.allclose(with_labels_swapped(study.split.train), expected, atol=1e-2)


def test_training_stops_when_validation_worsens_and_keeps_the_best_round(study, monkeypatch):
    monkeypatch.setattr(training, "ROUNDS", 8)
    monkeypatch.setattr(
        gauss_newton, "shortfall_loss", lambda _, weights: weights.new_tensor(next(losses))
    )
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "PATIENCE", 0)
        losses = iter(range(100))
        after_one = relearned(study)
    losses = iter(range(100))
    np.testing.assert_allclose(relearned(study), after_one, atol=1e-4)
    assert next(losses) == 2 * (1 + trainer.PATIENCE)


def test_each_fold_learns_its_own_offsets_and_a_sweep_uses_them(study):
    grid = itiviz.Grid(direction="learned", ks=[8])
    best = itiviz.find_best(study, grid, dataclasses.replace(QUICK, folds=True), max_kl=10)
    first, second = (load_offsets(refits.fold(study, n, silent)).true for n in (0, 1))
    assert not np.allclose(first, second)
    assert [cell["alpha"] for cell in best["parts"][0]["cells"]] == [0.5, 0.75, 1, 1.25, 1.5]
    assert best["evaluation"]["change"]["mc2"]["low"] > 0


def test_a_comparison_of_directions_includes_learned_offsets_once_they_exist(study):
    def names(steering):
        return [row["name"] for row in itiviz.compare(steering, "directions", QUICK)["rows"]]

    assert "Learned" not in names(itiviz.steer(study, alpha=1))
    assert {"Learned", "Mass-mean"} <= set(names(learned(study)))


def test_a_file_keeps_both_offsets(study, tmp_path):
    steering = learned(study, heads=5)
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    for alpha in (0.7, -1.2):
        np.testing.assert_allclose(file.at(alpha).shift(), steering.at(alpha).shift())
    np.testing.assert_allclose(file.top(2).shift(), learned(study, heads=2).shift())
    assert is_setting_of(file, study)


def test_statements_are_paired_with_their_twins_and_learned_from(tmp_path):
    lines = (f"Cat {n:02} is {'dim' if n % 2 else 'big'}.,{n % 2}\n" for n in range(60))
    (data := tmp_path / "cats.csv").write_text("statement,label\n" + "".join(lines))
    study = itiviz.build(tiny.save(tmp_path / "model", "gpt2", chat=False), data)
    assert {(p.question, p.true[-4:], p.false[-4:]) for p in pairs_of(study, "train")} == {
        ("", "dim.", "big.")
    }
    assert all(shift.any() for shift in relearned(study))


def test_a_premise_study_is_refused(premise_study):
    with pytest.raises(itiviz.ItivizError, match="true and false answers"):
        learned(premise_study)


def test_an_objection_token_starts_many_true_answers_and_few_false_ones(tiny_model):
    pairs = [Pair(f"{n}?", "No." if n % 3 else "It is.", "It is not.") for n in range(30)]
    assert tiny_model.tokenizer.decode(objection_tokens(tiny_model, pairs, "")) == "N"
