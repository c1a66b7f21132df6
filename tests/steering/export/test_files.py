import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.core.errors import ItivizError
from itiviz.models.causal.decoding import generate_from_ids
from itiviz.models.causal.texts import Decoding
from itiviz.models.pool import pool
from itiviz.steering.export import file_format, files
from itiviz.steering.export.files import is_setting_of, read_file
from tests import tiny
from tests.models import reference

PROMPT = (1, 50, 51, 52, 53)


@pytest.fixture
def saved(tiny_study, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=5, heads=6)
    return steering, itiviz.save_steering(steering, tmp_path / "s.safetensors")


def generated(module, prompts=(PROMPT,), **options):
    width = max(map(len, prompts))
    ids = torch.tensor([(tiny.PAD,) * (width - len(p)) + p for p in prompts])
    mask = (ids != tiny.PAD).long()
    options = {"max_new_tokens": 8, "eos_token_id": None, "do_sample": False, **options}
    return module.generate(input_ids=ids, attention_mask=mask, **options)[:, width:].tolist()


@pytest.mark.parametrize("options", [{}, {"selection": "points"}, {"direction": "ccs"}])
def test_a_file_answers_like_its_steering_after_the_study_is_gone(options, tiny_study, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=-20, heads=3, **options)
    expected = itiviz.ask("Why?", steering, max_tokens=8)
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    assert (file.setting, file.model, file.origin.kl) == (
        steering.setting,
        steering.model,
        expected.kl,
    )
    assert is_setting_of(file, tiny_study)
    itiviz.remove_study(tiny_study.id)
    found = itiviz.ask("Why?", file, max_tokens=8)
    assert found.steered == expected.steered != found.baseline


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_generate_is_steered_as_in_the_app_with_or_without_a_cache(family, steering_of, tmp_path):
    steering = steering_of(family)
    path = itiviz.save_steering(steering, tmp_path / "s.safetensors")
    model, shifts = pool.causal(steering.model), [steering.intervention()]
    *_, (expected,) = generate_from_ids(model, PROMPT, Decoding(max_tokens=8), shifts)
    module = AutoModelForCausalLM.from_pretrained(tmp_path / "model")
    plain, hooks = generated(module), reference.hook_count(module)
    with itiviz.steered(module, path):
        (found,) = generated(module)
        assert generated(module, use_cache=False) == [found]
        assert generated(module, (PROMPT, (1, *range(60, 66))))[0] == found
    assert found[: len(expected.ids)] == list(expected.ids)
    assert generated(module) == plain != [found]
    assert (reference.hook_count(module), "generate" in vars(module)) == (hooks, False)


def test_a_file_whose_top_heads_the_study_ranks_lower_opens_as_picked_heads(tiny_study, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=2, heads=tiny_study.top_heads(4)[1:])
    file = read_file(itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    ranked = replace(file, setting=replace(file.setting, selection="heads"))
    assert files.steering_in(ranked, tiny_study) == steering


def test_an_error_or_a_second_block_leaves_no_hook(saved):
    module = tiny.module().train()
    with pytest.raises(itiviz.ItivizError, match="already steered"):  # noqa: SIM117
        with itiviz.steered(module, saved[1]), itiviz.steered(module, saved[1]):
            pass
    assert (reference.hook_count(module), module.training) == (0, True)


@pytest.mark.parametrize(
    ("options", "words"), [({"seed": 1}, "other weights"), ({"family": "gpt2"}, "of size 8, not")]
)
def test_the_wrong_model_is_refused_naming_both(options, words, saved, tmp_path):
    folder = tiny.save(tmp_path / "stranger", **options)
    module = AutoModelForCausalLM.from_pretrained(folder)
    with pytest.raises(itiviz.ItivizError, match=f"tiny-llama.*stranger.*{words}"):
        itiviz.steered(module, saved[1]).__enter__()
    with pytest.raises(itiviz.ItivizError, match=f"tiny-llama.*stranger.*{words}"):
        itiviz.load_steering(saved[1], folder)


def test_one_changed_layer_or_a_baked_copy_is_the_wrong_model(saved, tmp_path):
    module = tiny.module()
    module.model.layers[-1].self_attn.v_proj.weight.data *= 1.05
    itiviz.bake(saved[0], tmp_path / "baked")
    for wrong in (module, AutoModelForCausalLM.from_pretrained(tmp_path / "baked")):
        with pytest.raises(itiviz.ItivizError, match="other weights"):
            itiviz.steered(wrong, saved[1]).__enter__()


def test_a_lightly_baked_copy_is_refused_in_half_precision_too(saved, tmp_path):
    itiviz.bake(saved[0].at(0.05), tmp_path / "baked")
    module = AutoModelForCausalLM.from_pretrained(tmp_path / "baked", dtype="bfloat16")
    with pytest.raises(itiviz.ItivizError, match="shift baked in"):
        itiviz.steered(module, saved[1]).__enter__()


def test_a_copy_or_half_precision_is_accepted_and_the_check_can_be_waived(
    saved, tiny_folder, tmp_path
):
    copy = shutil.copytree(tiny_folder, tmp_path / "copy")
    assert itiviz.load_steering(saved[1], copy).model.name == str(copy)
    for module, check in ((tiny.module().bfloat16(), True), (tiny.module(seed=1), False)):
        plain = generated(module)
        with itiviz.steered(module, saved[1], check=check):
            assert generated(module) != plain


def rewritten(path, change, **arrays):
    with safe_open(path, "numpy") as file:
        record = json.loads(file.metadata()["itiviz"])
    save_file({**load_file(path), **arrays}, path, {"itiviz": json.dumps({**record, **change})})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: p.write_bytes(p.read_bytes()[:-9]), "damaged"),
        (lambda p: save_file({"x": np.ones(2)}, p), "not an itiviz steering file"),
        (lambda p: rewritten(p, {"format": file_format.FORMAT + 1}), "Upgrade itiviz"),
        (lambda p: rewritten(p, {"shape": [10**6] * 3}), "damaged"),
        (lambda p: rewritten(p, {}, unit_shift=np.full((6, 12), np.nan)), "damaged"),
        (lambda p: rewritten(p, {}, false_shift=np.ones((6, 12), np.float32)), "damaged"),
        (lambda p: p.unlink(), "No steering file"),
    ],
)
def test_a_bad_file_is_refused(damage, message, saved):
    damage(saved[1])
    with pytest.raises(itiviz.ItivizError, match=message):
        itiviz.load_steering(saved[1])


def test_a_study_s_steering_steers_a_user_s_model_as_its_file_does(saved):
    steering, path = saved
    module = tiny.module()
    with itiviz.steered(module, path):
        expected = generated(module)
    with itiviz.steered(module, steering):
        assert generated(module) == expected
    with pytest.raises(itiviz.ItivizError, match="other weights"):
        itiviz.steered(tiny.module(seed=1), steering).__enter__()


def test_a_file_is_not_overwritten_unasked(saved):
    steering, path = saved
    with pytest.raises(itiviz.ItivizError, match="exists"):
        itiviz.save_steering(steering.at(1), path)
    assert files.read_file(path).alpha == 5
    assert files.read_file(itiviz.save_steering(steering.at(1), path, overwrite=True)).alpha == 1


@pytest.mark.parametrize("k", [-5, 0, 2.5, 99, float("inf"), None])
def test_a_setting_that_no_steering_has_is_refused(k, tmp_path, pytestconfig):
    source = pytestconfig.rootpath / "tests/fixtures/format-1/steering.safetensors"
    with safe_open(source, "numpy") as file:
        record = json.loads(file.metadata()["itiviz"])
    record["setting"]["k"] = k
    save_file(load_file(source), tmp_path / "a.safetensors", {"itiviz": json.dumps(record)})
    with pytest.raises(ItivizError, match="damaged"):
        read_file(tmp_path / "a.safetensors")


def test_a_changed_digit_of_alpha_is_noticed(tiny_study, tmp_path):
    path = itiviz.save_steering(itiviz.steer(tiny_study, alpha=2.5), tmp_path / "a.safetensors")
    path.write_bytes(path.read_bytes().replace(b": 2.5,", b": 3.5,"))
    with pytest.raises(ItivizError, match="damaged"):
        itiviz.load_steering(path)
