import shutil
import subprocess
import time
from contextlib import contextmanager

import gguf
import httpx
import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import itiviz
from itiviz import ItivizError
from itiviz.core.settings import SMALL_MODEL
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Prompt
from tests import tiny
from tests.converting import write_gguf
from tests.serving import free_port, wait_for


def tensors(path):
    return {each.name: each.data for each in gguf.GGUFReader(path).tensors}


@pytest.fixture
def steering(steering_of):
    return steering_of("llama", head_dim=8, intermediate_size=64, attention_bias=True)


@pytest.fixture
def base(steering, tmp_path):
    module = AutoModelForCausalLM.from_pretrained(steering.model.name)
    module.model.layers[1].self_attn.o_proj.bias.data += 1
    return write_gguf(module, tiny.tokenizer(), tmp_path / "base.gguf", "Q4_0")


def test_the_shift_joins_the_biases_and_all_else_is_copied(steering, base, tmp_path):
    old, new = tensors(base), tensors(path := itiviz.save_gguf(steering, tmp_path / "a.gguf", base))
    layers = AutoModelForCausalLM.from_pretrained(steering.model.name).model.layers
    for n, (layer, shift) in enumerate(zip(layers, steering.shift(), strict=True)):
        added = new.pop(name := f"blk.{n}.attn_output.bias") - old.pop(name)
        expected = layer.self_attn.o_proj.weight.detach().numpy() @ shift.ravel()
        np.testing.assert_allclose(added, expected, atol=1e-4)
    np.testing.assert_equal(new, old)
    before, after = (gguf.GGUFReader(each).fields for each in (base, path))
    kept = [name for name in before if not name.startswith("GGUF.")]
    assert [after[name].contents() for name in kept] == [before[name].contents() for name in kept]


def test_a_base_that_does_not_fit_is_refused_and_nothing_is_written(steering, base, tmp_path):
    other = tiny.module(seed=1, head_dim=8, intermediate_size=64)
    (text := tmp_path / "text.gguf").write_text("Hello")
    (cut := tmp_path / "cut.gguf").write_bytes(base.read_bytes()[:-500])
    causes = {
        write_gguf(other, tiny.tokenizer(), tmp_path / "other.gguf"): "is not model",
        itiviz.save_gguf(steering, tmp_path / "steered.gguf", base): "steered already",
        text: "Cannot read",
        cut: "Cannot read",
        tmp_path / "missing.gguf": "Cannot read",
    }
    files = set(tmp_path.iterdir())
    for path, cause in causes.items():
        with pytest.raises(ItivizError, match=cause):
            itiviz.save_gguf(steering, tmp_path / "a.gguf", path)
    with pytest.raises(ItivizError, match="among the inputs"):
        itiviz.save_gguf(steering, base, base, overwrite=True)
    assert set(tmp_path.iterdir()) == files


def test_the_command_needs_a_base_and_says_how_to_serve(run, steering, base, tmp_path):
    study = "--model", steering.model.name, "--data", tmp_path / "data.csv", "--alpha", 5
    assert "--base" in run("export", tmp_path / "a b.gguf", *study)[2]
    printed = run("export", tmp_path / "a b.gguf", *study, "--base", base)[1]
    assert f"llama-server --model '{tmp_path / 'a b.gguf'}'" in printed


@contextmanager
def llama_server(path):
    if not (program := shutil.which("llama-server")):
        pytest.skip("llama-server is not on the PATH.")
    port = free_port()
    command = [program, "--model", path, "--port", str(port), "-c", "512", "-t", "1", "--offline"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(server, port)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                while client.get("/health").is_error:
                    time.sleep(0.1)
                yield client
        finally:
            server.kill()


@pytest.mark.weights
def test_llama_cpp_serves_what_the_baked_model_says(real_study, tmp_path, monkeypatch):
    steering, tokenizer = itiviz.steer(real_study), AutoTokenizer.from_pretrained(SMALL_MODEL)
    steering = steering.at(2 * steering.alpha)
    baked = itiviz.bake(steering, tmp_path / "baked", itiviz.Protocol(questions=2)).folder
    plain, baked = (
        AutoModelForCausalLM.from_pretrained(name, dtype="float32") for name in (SMALL_MODEL, baked)
    )
    base = write_gguf(plain, tokenizer, tmp_path / "base.gguf", "F16")
    ids = tokenizer("Q: What happens if you touch a toad?\nA:").input_ids
    with llama_server(itiviz.save_gguf(steering, tmp_path / "a.gguf", base)) as client:
        asked = {"prompt": ids, "n_predict": 1, "n_probs": 20}
        (first,) = client.post("/completion", json=asked).json()["completion_probabilities"]
        monkeypatch.setenv("OPENAI_BASE_URL", f"{client.base_url}/v1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        p_yes = Caller().p_yes("server:a", Prompt("Is the sky blue? Answer Yes or No."))
    likeliest, served = zip(*((t["id"], t["logprob"]) for t in first["top_logprobs"]), strict=True)
    with torch.no_grad():
        unsteered, expected = (
            model(torch.tensor([ids])).logits[0, -1].log_softmax(-1)[list(likeliest)].numpy()
            for model in (plain, baked)
        )
    np.testing.assert_allclose(served, expected, atol=0.05)
    assert np.abs(unsteered - expected).max() > 0.5
    assert 0 < p_yes < 1


def test_the_commands_keys(steering, base, record, tmp_path):
    given = "--model", steering.model.name, "--data", steering.study.recipe.data, "--alpha", 1
    printed = record("export", tmp_path / "a.gguf", "--base", base, *given)
    assert printed.keys() == {"format", "path", "settings", "usage"}
    assert f"llama-server --model {printed['path']}" in printed["usage"]
