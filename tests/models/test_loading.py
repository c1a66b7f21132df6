import json
import shutil

import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText

import itiviz
from itiviz.core.errors import ItivizError
from itiviz.models import loading
from itiviz.models.causal.fast import fused_layers
from itiviz.models.identity import resolve
from tests import tiny
from tests.models import reference


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder, tmp_path / "model")


def load(folder):
    return loading.load_causal(resolve(str(folder)))


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def remove(folder, pattern):
    for path in folder.glob(pattern):
        path.unlink()


def test_a_loaded_folder_equals_the_model_that_was_saved(tiny_model):
    sequence = tiny_model.encode("Ice is cold.")
    assert list(sequence.ids) == tiny.tokenizer().encode("Ice is cold.")
    [log_probs] = tiny_model.answer_log_probs([sequence])
    reference.assert_close(log_probs, reference.answer_log_probs(tiny.module(), sequence))


@pytest.mark.parametrize(
    ("model_type", "message"),
    [
        ("t5", "is a t5 model. Choose a causal"),
        ("bart", "is a bart model. Choose a causal"),
        ("distilbert", "is a distilbert model. Choose a causal"),
        ("bert", "this bert model. If it has any"),
        ("gptj", "this gptj model.*OUTPUT_PROJECTIONS"),
    ],
)
def test_an_unsuitable_model_is_refused_from_its_config_alone(model_type, message, tmp_path):
    AutoConfig.for_model(model_type, num_hidden_layers=1).save_pretrained(tmp_path)
    with pytest.raises(ItivizError, match=message):
        load(tmp_path)


def test_a_model_too_large_for_memory_is_refused_from_its_config_alone(tmp_path):
    tiny.config(hidden_size=2**20, intermediate_size=2**22).save_pretrained(tmp_path)
    with pytest.raises(ItivizError, match=r"needs [\d.]+ GB and .* is free on cpu"):
        load(tmp_path)


BROKEN = {
    "no weights": lambda folder: remove(folder, "*.safetensors"),
    "no tokenizer": lambda folder: remove(folder, "tokenizer*"),
    "truncated weights": lambda folder: (folder / "model.safetensors").write_bytes(b"\x10\0"),
    "config not JSON": lambda folder: (folder / "config.json").write_text("{"),
    "unknown model type": lambda folder: edit_config(folder, model_type="from-the-future"),
    "weights of other sizes": lambda folder: edit_config(folder, intermediate_size=64),
    "no output head": lambda folder: tiny.module().base_model.save_pretrained(folder),
}


@pytest.mark.parametrize("damage", BROKEN)
def test_a_broken_folder_gets_one_line_that_names_it(damage, folder):
    BROKEN[damage](folder)
    with pytest.raises(ItivizError) as error:
        load(folder)
    assert str(folder.resolve()) in str(error.value)
    assert "\n" not in str(error.value)


def test_a_folders_own_code_never_runs(folder, tmp_path):
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    classes = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    edit_config(folder, auto_map=classes)
    assert type(load(folder).module).__name__ == "LlamaForCausalLM"
    edit_config(folder, model_type="custom")
    with pytest.raises(ItivizError, match="Cannot load"):
        load(folder)
    assert not (tmp_path / "ran").exists()


def test_weights_that_changed_since_the_study_are_refused(folder):
    ref = resolve(str(folder))
    tiny.module(seed=1).save_pretrained(folder)
    with pytest.raises(ItivizError, match=r"have changed\. Build the study again"):
        loading.load_causal(ref)


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_an_attention_kernel_that_the_config_names_is_not_used(key, folder):
    edit_config(folder, **{key: "flash_attention_2"})
    assert load(folder).layout.heads == tiny.HEADS


def test_quantised_weights_are_refused_on_a_cpu(folder):
    edit_config(folder, quantization_config={"quant_method": "bitsandbytes", "load_in_4bit": True})
    with pytest.raises(ItivizError, match="quantised weights"):
        load(folder)


def test_fused_layers_that_compute_something_else_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(fused_layers, "silu", torch.relu)
    model = load(tiny.save(tmp_path, dtype=torch.bfloat16))
    assert not any(isinstance(layer, fused_layers.FusedLayer) for layer in model.layout.layers)


def test_a_model_that_also_reads_images_is_steered_on_text(contrast_csv, tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "head_dim": 8}
    vision = {"model_type": "pixtral", "num_hidden_layers": 1, **sizes}
    config = AutoConfig.for_model(
        "mistral3", text_config=tiny.config("mistral"), vision_config=vision
    )
    AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path / "model")
    tiny.tokenizer().save_pretrained(tmp_path / "model")
    steering = itiviz.steer(itiviz.build(tmp_path / "model", contrast_csv), alpha=50, heads=8)
    answers = itiviz.ask("Why?", steering, max_tokens=8)
    assert answers.baseline != answers.steered


def test_running_out_of_memory_is_a_message_on_any_device(folder, contrast_csv, monkeypatch):
    def fail(*_):
        raise RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")

    monkeypatch.setattr(loading, "CausalModel", fail)
    with pytest.raises(ItivizError, match="ran out of memory"):
        itiviz.build(folder, contrast_csv)
