import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.models.causal.model import CausalModel
from itiviz.probing.study.saved import leftover_size
from itiviz.steering.export import baking, biases, serving
from itiviz.steering.export.verifying import baking_error
from tests import tiny
from tests.faults import disks
from tests.models import reference

IDS = (1, 50, 51, 52, 53)
NO_BIAS = ("mistral", "qwen2", "phi3")
RELOAD = f"""
import sys, torch, transformers
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
transformers.AutoTokenizer.from_pretrained(sys.argv[1])
assert "itiviz" not in sys.modules
print(model(torch.tensor([{IDS}])).logits[0].tolist())
"""


@pytest.mark.parametrize("family", [f for f in tiny.FAMILIES if f not in NO_BIAS])
def test_a_reload_matches_a_hook_on_all_positions(family, steering_of, tmp_path):
    steering = steering_of(family)
    result = itiviz.bake(steering, tmp_path / "baked")
    original, baked = (
        AutoModelForCausalLM.from_pretrained(tmp_path / n) for n in ("model", "baked")
    )
    expected = reference.run(original, IDS, steering.intervention())[0]
    reference.assert_close(reference.run(baked, IDS)[0], expected)
    assert not torch.allclose(expected, reference.run(original, IDS)[0], atol=0.01)
    assert result["error"] < 1e-3
    assert ("vllm serve" in serving.baked_lines(tmp_path / "baked")) == (family != "qwen3")


def test_a_new_process_without_itiviz_loads_it_and_it_has_its_own_metrics(tiny_study, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=3, heads=6)
    result = itiviz.bake(steering, folder := tmp_path / "baked")
    logits = subprocess.check_output([sys.executable, "-c", RELOAD, folder], cwd=tmp_path)
    reference.assert_close(
        json.loads(logits), reference.run(tiny.module(), IDS, steering.intervention())[0]
    )
    hooked = itiviz.evaluate(steering, itiviz.Protocol(control=False))
    assert result["kl"] == pytest.approx(hooked["kl"], rel=1e-3)
    assert result["baseline"] == hooked["baseline"]
    assert result["steered"]["mc2"] != pytest.approx(hooked["steered"]["mc2"], abs=1e-4)
    note = json.loads((folder / biases.BAKED_NOTE).read_text())
    assert (note["format"], note["steered"]) == (1, result["steered"])


@pytest.mark.parametrize("family", NO_BIAS)
def test_an_architecture_that_would_drop_the_bias_is_refused(family, steering_of, tmp_path):
    with pytest.raises(itiviz.ItivizError, match=f"{family} architecture has no bias"):
        itiviz.bake(steering_of(family), tmp_path / "baked")
    assert not list(tmp_path.glob("*baked*"))


def test_a_bias_that_is_lost_anyway_is_caught_and_nothing_is_left(
    tiny_study, tmp_path, monkeypatch
):
    monkeypatch.setattr(baking, "add_to_biases", lambda *_: None)
    with pytest.raises(itiviz.ItivizError, match="misses 100%"):
        itiviz.bake(itiviz.steer(tiny_study, alpha=3), tmp_path / "baked")
    assert not list(tmp_path.iterdir())


def test_a_folder_with_files_is_never_written_to(tiny_study, tiny_folder):
    with pytest.raises(itiviz.ItivizError, match="new or an empty folder"):
        itiviz.bake(itiviz.steer(tiny_study, alpha=3), tiny_folder)


def test_a_killed_bake_leaves_only_unfinished_work_in_the_cache(tiny_study, tmp_path):
    (beside := tmp_path / "models").mkdir()
    script = (
        "import itiviz, os, sys\n"
        "steering = itiviz.steer(itiviz.studies()[0], alpha=3)\n"
        "itiviz.bake(steering, sys.argv[1], progress=lambda s, *_: 'Verif' in s and os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", script, beside / "baked"]).returncode == 9
    assert (list(beside.iterdir()), leftover_size() > 0) == ([], True)
    itiviz.bake(itiviz.steer(tiny_study, alpha=3), beside / "baked", itiviz.Protocol(questions=2))
    assert ([path.name for path in beside.iterdir()], leftover_size()) == (["baked"], 0)


def test_a_baked_model_is_not_baked_again(tiny_study, contrast_csv, tmp_path):
    itiviz.bake(itiviz.steer(tiny_study, alpha=3), tmp_path / "baked")
    steering = itiviz.steer(itiviz.build(tmp_path / "baked", contrast_csv), alpha=3)
    with pytest.raises(itiviz.ItivizError, match="shifts would add up"):
        itiviz.bake(steering, tmp_path / "twice")


def test_baking_keeps_the_published_precision_and_the_default_dtype(
    steering_of, tmp_path, monkeypatch
):
    steering, defaults = steering_of("llama", dtype=torch.bfloat16), set()
    monkeypatch.setattr(torch, "set_default_dtype", defaults.add)
    itiviz.bake(steering, tmp_path / "baked")
    assert defaults <= {torch.float32}
    weights = load_file(tmp_path / "baked" / "model.safetensors")
    assert {each.dtype for each in weights.values()} == {torch.bfloat16}


def test_in_bfloat16_the_check_sees_a_wrong_bias_and_not_rounding(tiny_study):
    intervention = itiviz.steer(tiny_study, alpha=0.2, heads=["L1H0", "L1H2"]).intervention()
    model = CausalModel(tiny.module().bfloat16(), tiny.tokenizer())

    def error(name="1.self_attn.o_proj", times=1.0, plus=0.0):
        module = tiny.module(attention_bias=True).bfloat16()
        module.load_state_dict(model.module.state_dict(), strict=False)
        baking.add_to_biases(module, intervention)
        module.get_parameter(f"model.layers.{name}.bias").data.mul_(times).add_(plus)
        baked = CausalModel(module, tiny.tokenizer())
        return baking_error(model, baked, ["Owls hunt at night."], intervention)

    assert error() < 0.005
    assert error(times=0) == pytest.approx(1)
    assert error(times=1.1) == pytest.approx(0.1, abs=0.01)
    assert error("0.self_attn.o_proj", plus=0.1) > baking.MAX_ERROR
    assert error("0.self_attn.v_proj", plus=0.1) > baking.MAX_ERROR


def test_a_full_disk_ends_in_a_message_and_leaves_nothing(tiny_study, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=3)
    with disks.files_of_at_most(20_000) as cause, pytest.raises(itiviz.ItivizError, match=cause):
        itiviz.bake(steering, tmp_path / "baked")
    assert (list(tmp_path.iterdir()), leftover_size()) == ([], 0)


def test_the_command_checks_its_arguments_before_it_builds(tiny_folder, run, tmp_path):
    baked = shutil.copytree(tiny_folder, tmp_path / "baked")
    (baked / biases.BAKED_NOTE).write_text("{}")
    mistral = tiny.save(tmp_path / "mistral", "mistral")
    causes = {
        "has no bias": ("--format", "baked", "--model", mistral),
        "would add up": ("--format", "baked", "--model", baked),
        "α = 0": ("--format", "baked", "--model", tiny_folder, "--alpha", 0),
        "2,000": ("--format", "steering", "--model", tiny_folder, "--question", "Why? " * 500),
    }
    for cause, options in causes.items():
        status, _, error = run("export", tmp_path / "out", *options)
        assert (status, cause in error, itiviz.studies()) == (1, True, [])
