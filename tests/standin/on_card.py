"""Every job on the stand-in card in bfloat16, beside the same job on the CPU in float32.

`test_card.py` runs this file. By hand: `pytest tests/standin/on_card.py`, with no other file.
"""

import gguf
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.assumptions.deciding import verifier
from itiviz.assumptions.decomposing import notation
from itiviz.assumptions.methods import supervised
from itiviz.core import settings
from itiviz.models.causal.attention_weights import read_with_attention
from itiviz.models.causal.fast import fused_layers, half_weights
from itiviz.models.causal.model import CausalModel
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Premise, Prompt
from itiviz.models.identity import resolve
from itiviz.models.pool import pool
from itiviz.probing.probes import fitting
from itiviz.probing.study.study import Head
from itiviz.steering.effects import words
from tests import tiny
from tests.converting import write_gguf
from tests.models.test_placement import observed
from tests.standin import card

HEADS = ["L0H1", "L1H0", "L1H2"]
QUESTION = "Why do owls hunt at noon?"
EVIDENCE = "Owls hunt at night. Owls sleep at noon. Mice hide from owls."


@pytest.fixture(scope="session", autouse=True)
def _card():
    card.install()


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Published in bfloat16, as real models are, and of sizes that GGUF can quantise."""
    folder = tmp_path_factory.mktemp("models") / "llama"
    return tiny.save(folder, dtype=torch.bfloat16, head_dim=8, intermediate_size=64)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return tiny.write_contrast(tmp_path_factory.mktemp("data") / "sums.csv", tiny.contrast_rows(20))


def assert_on_card(module, dtype):
    assert {(p.device.type, p.dtype) for p in module.parameters()} == {(card.NAME, dtype)}
    assert not any(getattr(part, "use_kernels", False) for part in module.modules())
    assert not half_weights.is_packed(module)
    assert not fused_layers.is_fused(module)


def assert_pool_is_on_card():
    """An error in a packed batch only sends a model to padded ones, so that is looked for too."""
    assert pool.loaded()
    assert not any("same device" in loaded.note for loaded in pool.loaded())
    for handle, loaded in pool._models.items():
        dtype = torch.bfloat16 if handle.kind == "causal" else torch.float32
        for part in vars(loaded).values():
            if isinstance(part, torch.nn.Module):
                assert_on_card(part, dtype)


def assert_near(found, expected, share=0.05):
    """bfloat16 keeps 8 bits, which moves these models' activations by about 1%."""
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    assert np.linalg.norm(found - expected) < share * np.linalg.norm(expected)


@pytest.fixture
def on(tmp_path, monkeypatch):
    """Moves to a device, with no model loaded and a cache of its own. Gives a folder for files."""

    def on(device):
        for loaded in pool.loaded():
            pool.unload(loaded.handle)
        monkeypatch.setenv("ITIVIZ_DEVICE", device)
        monkeypatch.setenv("ITIVIZ_CACHE", str(tmp_path / f"{device}-cache"))
        (tmp_path / device).mkdir()
        return tmp_path / device

    monkeypatch.setattr("gc.collect", lambda: 0)  # Unloading would take most of the time.
    return on


@pytest.fixture
def compare(on):
    """Runs `job(folder)` on both devices. Each array that it returns by name must agree."""

    def compare(job, share=0.05):
        expected = job(on("cpu"))
        found = job(on(card.NAME))
        assert_pool_is_on_card()
        for name in expected:
            assert_near(found[name], expected[name], share)

    return compare


def test_the_card_refuses_what_cuda_refuses():
    here, there = torch.ones(2), torch.ones(2, device=card.NAME)
    index = torch.tensor([1, 0])
    for mistake in (
        lambda: here + there,
        lambda: torch.cat([there, here]),
        lambda: here[index.to(card.NAME)],
        lambda: there.index_select(0, index),
        lambda: here.sum().add_(there.sum()),
    ):
        with pytest.raises(RuntimeError, match="same device"):
            mistake()
    with pytest.raises(TypeError, match="numpy"):
        there.numpy()
    assert (there[index] * here.sum()).cpu().numpy().tolist() == [2, 2]


def test_a_misplaced_tensor_fails_a_job(on, model, data, monkeypatch):
    prepare_inputs = CausalModel.prepare_inputs

    def forgetting_the_tokens(self, inputs):
        return {**prepare_inputs(self, inputs), "input_ids": inputs["input_ids"]}

    monkeypatch.setattr(CausalModel, "prepare_inputs", forgetting_the_tokens)
    on("cpu")
    itiviz.build(model, data)
    on(card.NAME)
    with pytest.raises(RuntimeError, match="same device"):
        itiviz.build(model, data)


@pytest.mark.parametrize("family", ["llama", "gemma3_text", "gpt2", "bloom", "lfm2"])
def test_reading_scoring_and_writing(family, compare, tmp_path):
    ref = resolve(str(tiny.save(tmp_path / family, family)))

    def job(_):
        loaded = pool.causal(ref)
        found = observed(loaded)
        del found["tokens"]  # A random model's likeliest tokens are too close to call.
        _, attention = read_with_attention(loaded, (5, 6, 7, 8))
        return {**found, "attention": attention, "is_packed": 1 + loaded.shares_prefixes(1)}

    compare(job)


def test_building(compare, model, data, monkeypatch):
    fit, places = fitting.fit_logistic, []

    def watched(x, labels):
        places.append(x.device.type)
        return fit(x, labels)

    def job(_):
        places.clear()
        study = itiviz.build(model, data)
        return {
            "activations": itiviz.activations(study)[0],
            "probes": study.array("weight"),
            "mass-mean": itiviz.directions(study)[0],
            "readings": itiviz.read_texts(study, "Ice is cold.", HEADS)["p_true"],
        }

    monkeypatch.setattr(fitting, "fit_logistic", watched)
    compare(job, share=0.1)
    assert set(places) == {card.NAME}


def test_asking(compare, model, data):
    def job(_):
        study = itiviz.build(model, data)
        steering = itiviz.steer(study, alpha=5, heads=HEADS)
        greedy = itiviz.ask(QUESTION, steering, max_tokens=8)
        sampled = itiviz.ask(QUESTION, steering, max_tokens=8, temperature=1)
        assert greedy.baseline != greedy.steered != sampled.steered
        assert itiviz.steer(study, heads=HEADS, direction="ccs").alpha > 0
        return {"kl": greedy.kl}

    compare(job, share=0.1)


def test_effects(compare, model, data):
    def job(_):
        study = itiviz.build(model, data)
        estimated = itiviz.effects(study)
        itiviz.check_effects(study, HEADS[:1])
        assert words.moved_words(study, Head(1, 0)).promoted
        return {name: estimated[name] for name in ("effect", "removal")}

    compare(job, share=0.1)


def test_learning(compare, model, data, few_rounds):
    def job(_):
        steering = itiviz.steer(itiviz.build(model, data), direction="learned")
        return {"offsets": steering.shift()}

    compare(job, share=0.3)


def test_sweeping_and_evaluating(compare, model, data):
    def job(_):
        study = itiviz.build(model, data)
        cells = itiviz.sweep(study, itiviz.Grid(alphas=(2, 6), ks=(8,)))["parts"][0]["cells"]
        itiviz.evaluate(itiviz.steer(study, alpha=2, heads=8))
        return {"kl": [cell["kl"] for cell in cells]}

    compare(job, share=0.1)


def test_exporting(compare, model, data):
    def job(folder):
        steering = itiviz.steer(itiviz.build(model, data), alpha=5, heads=HEADS)
        own = AutoModelForCausalLM.from_pretrained(model, use_kernels=False)
        base = write_gguf(own, tiny.tokenizer(), folder / "base.gguf")
        itiviz.save_gguf(steering, folder / "steered.gguf", base)
        written = gguf.GGUFReader(folder / "steered.gguf").tensors
        itiviz.bake(steering, folder / "baked")
        baked = load_file(folder / "baked" / "model.safetensors")
        file = itiviz.save_steering(steering, folder / "steering.safetensors")
        assert itiviz.ask(QUESTION, itiviz.load_steering(file), max_tokens=4).kl > 0
        return {
            "gguf": [each.data for each in written if each.name.endswith("attn_output.bias")],
            "baked": baked["model.layers.1.self_attn.o_proj.bias"].float(),
            "steered": _moved_logits(own.to(settings.device_name()), file),
        }

    compare(job, share=0.1)


def _moved_logits(module, file):
    """What `itiviz.steered` adds to the logits of the first token that `generate` writes."""
    ids = torch.tensor([[5, 6, 7, 8]], device=module.device)
    options = {"max_new_tokens": 3, "output_logits": True, "return_dict_in_generate": True}
    plain = module.generate(ids, **options).logits[0]
    with itiviz.steered(module, file):
        return (module.generate(ids, **options).logits[0] - plain).float().cpu()


@pytest.fixture
def checkers(model, tmp_path, monkeypatch):
    """A tiny model of each default's architecture takes its place."""
    classifying = "AutoModelForSequenceClassification"
    t5 = {"d_kv": 8, "d_ff": 48, "num_decoder_layers": 2, "decoder_start_token_id": tiny.PAD}
    defaults = {
        "ENTAILMENT_MODEL": (classifying, "deberta-v2", tiny.DEBERTA),
        "EMBEDDING_MODEL": ("AutoModel", "bert", {}),
        "RERANKING_MODEL": (classifying, "bert", {"num_labels": 1}),
        "JUDGE_MODEL": ("AutoModelForSeq2SeqLM", "t5", t5),
    }
    for name, (auto_class, family, options) in defaults.items():
        folder = tiny.save_encoder(tmp_path / name, auto_class, family, **options)
        monkeypatch.setattr(settings, name, str(folder))
    monkeypatch.setattr(settings, "CPU_MODEL", str(model))
    monkeypatch.setattr(settings, "GPU_MODEL", str(model))
    base = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    monkeypatch.setattr(notation, "ADAPTER", tiny.save_adapter(tmp_path / "adapter", base))
    tuned = tiny.save_verifier(tmp_path / "verifier", settings.ENTAILMENT_MODEL)
    monkeypatch.setattr(verifier, "ADAPTER", tuned)
    monkeypatch.setattr("itiviz.assumptions.decomposing.tuned._MAX_NEW_TOKENS", 8)


def test_each_of_the_checkers_clients(compare, checkers):
    texts, prompt = EVIDENCE.split(". "), Prompt(QUESTION, max_tokens=4)

    def job(_):
        caller = Caller()
        for name in (settings.CPU_MODEL, settings.JUDGE_MODEL):
            assert caller.written(name, prompt).tokens > 0
            caller.p_yes(name, prompt)
        *_, adapted = caller.adapted(settings.CPU_MODEL, notation.ADAPTER, QUESTION, 2)
        premise = Premise(EVIDENCE, ((0, len(EVIDENCE)),))
        read = caller.verification(settings.ENTAILMENT_MODEL, verifier.ADAPTER, premise, QUESTION)
        return {
            "adapted": list(adapted.text.encode()),
            "stances": caller.stances(settings.ENTAILMENT_MODEL, [(t, QUESTION) for t in texts]),
            "vectors": caller.vectors(settings.EMBEDDING_MODEL, texts),
            "similarity": caller.similarity(settings.EMBEDDING_MODEL, QUESTION, texts),
            "relevance": caller.relevance(settings.RERANKING_MODEL, QUESTION, texts),
            "verified": [*read.stance, *read.decides, *read.answers],
        }

    compare(job, share=0.01)


def test_checking(compare, checkers):
    def job(_):
        decomposed = itiviz.check(QUESTION, "none", text=EVIDENCE)
        given = itiviz.check(QUESTION, "none", text=EVIDENCE, assumptions=["Owls hunt at noon."])
        assert decomposed.stage == given.stage == "done"
        return {"p_false": given.assumptions[0].p_false}

    compare(job)
    kinds = {loaded.handle.kind for loaded in pool.loaded()}
    assert kinds >= {"causal", "entailment", "embedding", "reranker"}


def test_fine_tuning_a_classifier(on, checkers, premise_csv, monkeypatch):
    schedule = supervised.Schedule(settings.EMBEDDING_MODEL, 4, 3e-3, patience=4)
    monkeypatch.setitem(supervised.SCHEDULES, "default", schedule)
    on(card.NAME)
    method = itiviz.Method("supervised", train=premise_csv)
    flawed = itiviz.check("Why is cat 7 so zzzz?", "none", method=method)
    sound = itiviz.check("Why is cat 7 so warm?", "none", method=method)
    assert_pool_is_on_card()
    assert (flawed.has_false_assumption, sound.has_false_assumption) == (True, False)
