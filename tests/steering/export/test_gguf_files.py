import json
import shutil
import signal
import subprocess
import sys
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
from itiviz.ui.shared import shell
from tests import tiny
from tests.converting import write_gguf
from tests.faults import disks
from tests.serving import free_port, wait_for
from tests.ui.driving import html, visit


def tensors(path):
    return {each.name: each.data for each in gguf.GGUFReader(path).tensors}


@pytest.fixture
def steering(tmp_path):
    """Of a model that has a bias of its own in one layer."""
    module = tiny.module(head_dim=8, intermediate_size=64, attention_bias=True)
    module.model.layers[1].self_attn.o_proj.bias.data += 0.3
    module.save_pretrained(tmp_path / "model")
    tiny.tokenizer().save_pretrained(tmp_path / "model")
    data = tiny.write_contrast(tmp_path / "data.csv", tiny.contrast_rows(12))
    return itiviz.steer(itiviz.build(tmp_path / "model", data), alpha=5, heads=6)


def converted(folder, path):
    return write_gguf(AutoModelForCausalLM.from_pretrained(folder), tiny.tokenizer(), path, "Q4_0")


@pytest.fixture
def base(steering, tmp_path):
    return converted(steering.model.name, tmp_path / "base.gguf")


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
    assert printed.keys() >= {"format", "path", "settings", "usage", "kl", "change", "reading"}
    assert f"llama-server --model {printed['path']}" in printed["usage"]


def test_the_page_shows_the_files_own_figures(steering, base, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    itiviz.save_gguf(steering, tmp_path / "a.gguf", base)
    app = visit(shell.EVALUATE, section="export", alpha="2")
    assert "Last written: α = 5" in html(app)
    assert "before quantisation" in html(app)


def test_its_figures_are_the_baked_models_and_not_the_evaluations(steering, base, record, tmp_path):
    given = "--model", steering.model.name, "--data", steering.study.recipe.data
    path = tmp_path / "a.gguf"
    printed = record("export", path, "--base", base, *given, "--alpha", 5, "--heads", 6)
    stored = json.loads(gguf.GGUFReader(path).fields["itiviz.figures"].contents())
    baked = itiviz.bake(steering, tmp_path / "baked")
    evaluated = itiviz.evaluate(steering, itiviz.Protocol(control=False))
    for figures in (printed, stored):
        assert figures["steered"] == pytest.approx(baked["steered"], abs=1e-4)
        assert figures["steered"] != pytest.approx(evaluated["steered"], abs=1e-3)
        assert "before quantisation" in figures["reading"]
    assert str(tmp_path) not in json.dumps(stored)


def test_a_study_with_no_questions_of_its_own_is_measured_on_starter(
    steering, base, premise_csv, tmp_path
):
    steering = itiviz.steer(itiviz.build(steering.model.name, premise_csv), alpha=1)
    path = itiviz.save_gguf(steering, tmp_path / "a.gguf", base, itiviz.Protocol(questions=2))
    assert "on starter" in gguf.GGUFReader(path).fields["itiviz.figures"].contents()


def test_a_base_that_was_converted_from_a_baked_model_is_refused(steering, tmp_path):
    for name, baked_in in (("same", steering), ("weak", steering.at(0.1))):
        itiviz.bake(baked_in, tmp_path / name)
        base = converted(tmp_path / name, tmp_path / f"{name}.gguf")
        with pytest.raises(ItivizError, match="steered already"):
            itiviz.save_gguf(steering, tmp_path / "a.gguf", base)


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_disk_that_fills_at_any_byte_keeps_the_old_file(
    has_unnamed_files, steering, base, tmp_path, monkeypatch
):
    if not has_unnamed_files:
        monkeypatch.delattr("os.O_TMPFILE", raising=False)
    path = itiviz.save_gguf(steering, tmp_path / "a.gguf", base)
    size = path.stat().st_size
    path.write_bytes(b"old")
    before = disks.contents(tmp_path)
    for room in (100, size // 2, size - 500, size - 1):
        with disks.files_of_at_most(room) as cause, pytest.raises(ItivizError, match=cause):
            itiviz.save_gguf(steering, path, base, overwrite=True)
        assert disks.contents(tmp_path) == before


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has files without a name.")
def test_a_killed_write_leaves_nothing(tmp_path):
    script = (
        "import os, pathlib, signal, sys\n"
        "from itiviz.core.destinations import streaming\n"
        "with streaming(pathlib.Path(sys.argv[1])) as file:\n"
        "    file.write(bytes(100_000))\n"
        "    os.kill(os.getpid(), signal.SIGKILL)"
    )
    ended = subprocess.run([sys.executable, "-c", script, tmp_path / "a.gguf"])
    assert (ended.returncode, list(tmp_path.iterdir())) == (-signal.SIGKILL, [])


def test_the_command_checks_the_base_before_it_builds(tiny_folder, run, tmp_path):
    other = write_gguf(tiny.module(seed=1), tiny.tokenizer(), tmp_path / "other.gguf", "F16")
    for base, cause in ((tmp_path / "mistyped.gguf", "No such file"), (other, "is not tiny")):
        status, _, error = run(
            "export", tmp_path / "a.gguf", "--base", base, "--model", tiny_folder
        )
        assert (status, cause in error, itiviz.studies()) == (1, True, [])


def test_a_steering_file_gives_the_gguf_file_of_its_steering(steering, base, record, tmp_path):
    expected = tensors(itiviz.save_gguf(steering.at(2), tmp_path / "a.gguf", base))
    file = itiviz.save_steering(steering, tmp_path / "s.safetensors")
    given = "--steering", file, "--alpha", 2, "--base", base, "--questions", 4
    assert record("export", tmp_path / "b.gguf", *given)["n"] == 4
    np.testing.assert_equal(tensors(tmp_path / "b.gguf"), expected)
