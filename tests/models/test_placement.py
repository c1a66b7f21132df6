import numpy as np
import pytest
import torch

from itiviz.cache import locks
from itiviz.core.errors import ItivizError
from itiviz.models import device, loading
from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.decoding import generate
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.texts import Decoding
from itiviz.models.identity import ModelRef, resolve
from itiviz.steering.export.signature import signature
from tests import tiny
from tests.models import reference

TEXTS = [f"Q: What is {n}? A: It is {n * n}." for n in range(12)]


def observed(model):
    """Heads, steered scores and steered answers."""
    shift = Intervention(0.3 * reference.random_shift(model).shift)
    sequences, decoding = list(map(model.encode, TEXTS)), Decoding(max_tokens=4)
    *_, (answer,) = generate(model, "Why?", decoding, [shift])
    together = answer_all(model, [sequence.ids for sequence in sequences[:3]], decoding, shift)
    return {
        "heads": np.concatenate(list(model.head_activations(sequences))),
        "scores": list(model.answer_scores(sequences, shift)),
        "readings": next(model.token_activations(sequences[:1], [(1, 0)])),
        "tokens": [token for each in (answer, *together) for token in each.ids],
        "signature": signature(model.module),
    }


def assert_alike(found, expected):
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize(
    ("limit", "places"), [("cpu=150KB", {"cpu", "disk"}), ("cpu=1KB", {"disk"})]
)
def test_a_model_offloaded_to_disk_gives_the_same_results(limit, places, tmp_path, monkeypatch):
    ref = resolve(str(tiny.save(tmp_path / "model", num_hidden_layers=4)))
    whole = loading.load_causal(ref)
    monkeypatch.setenv("ITIVIZ_MAX_MEMORY", limit)
    spread = loading.load_causal(ref)
    assert set(spread.module.hf_device_map.values()) == places
    assert spread.size < whole.size
    assert_alike(observed(spread), observed(whole))


def test_offloaded_weights_stay_in_the_cache_while_their_model_lives(
    tiny_folder, cache_dir, monkeypatch
):
    monkeypatch.setenv("ITIVIZ_MAX_MEMORY", "cpu=1KB")
    model = loading.load_causal(resolve(str(tiny_folder)))
    (folder,) = (cache_dir / "offload").iterdir()
    with pytest.raises(ItivizError, match="is running"), locks.removing(folder.name, "it"):
        pass
    del model
    device.release()
    with locks.removing(folder.name, "it"):
        assert folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("setting", ["20GB", "gpu=1GB", "0=lots", "cpu=1GB;0=2GB"])
def test_a_malformed_memory_limit_is_refused(setting, tiny_folder, monkeypatch):
    monkeypatch.setenv("ITIVIZ_MAX_MEMORY", setting)
    with pytest.raises(ItivizError, match="ITIVIZ_MAX_MEMORY must be like"):
        loading.load_causal(resolve(str(tiny_folder)))


def test_a_model_too_large_for_one_card_spreads_and_one_too_large_for_all_is_refused(monkeypatch):
    monkeypatch.delenv("ITIVIZ_DEVICE")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(loading, "memory", lambda _: (10, 10))
    ref, card = ModelRef("big", ""), torch.device("cuda")
    assert [loading._placement(ref, n, card)["device_map"] for n in (10, 30)] == [card, "auto"]
    with pytest.raises(ItivizError, match="big needs"):
        loading._placement(ref, 31, card)


def test_each_process_of_a_node_takes_its_own_card(monkeypatch):
    monkeypatch.delenv("ITIVIZ_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "3")
    assert device.pick_device() == torch.device("cuda")
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    assert device.pick_device() == torch.device("cuda:1")


def test_processes_that_share_a_node_keep_to_their_own_cards(monkeypatch):
    settings = {"TORCHELASTIC_RUN_ID": "none", "LOCAL_WORLD_SIZE": "2"}
    for name, value in {**settings, "ITIVIZ_MAX_MEMORY": "0=1GB,1=2GB,cpu=3GB"}.items():
        monkeypatch.setenv(name, value)
    placement = loading._placement(ModelRef("big", ""), 1, torch.device("cuda:1"))
    assert placement["max_memory"] == {1: "2GB", "cpu": "3GB"}


def test_batches_grow_with_free_memory(monkeypatch):
    config, sizes = tiny.config(vocab_size=100_000), []
    for free in (1e6, 1e9, 1e11):
        monkeypatch.setattr(device, "memory", lambda _, free=free: (free, 1e11))
        sizes.append(device.batch_tokens(torch.device("cuda"), config))
    assert sizes == [128, 498, 2_048]


def _with_room_for(tokens):
    model = tiny.causal()

    def check(_, inputs):
        if inputs[0].shape[:2].numel() > tokens:
            raise torch.OutOfMemoryError

    model.module.model.layers[1].register_forward_pre_hook(check)
    return model


def test_running_out_of_memory_halves_the_batch_and_loses_nothing():
    assert_alike(observed(_with_room_for(60)), observed(tiny.causal()))


def test_no_room_for_one_text_says_what_to_do():
    model = _with_room_for(5)
    with pytest.raises(ItivizError, match=r"out of memory on one text.*ITIVIZ_MAX_MEMORY"):
        list(model.head_activations(list(map(model.encode, TEXTS))))
