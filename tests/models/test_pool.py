import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
import transformers

from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.models import clients, device, loading
from itiviz.models.clients import embedding
from itiviz.models.handles import Handle
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import Pool
from tests import tiny


@pytest.fixture
def small_pool(monkeypatch):
    """It holds 10 bytes. X takes 99 and any other model 4. `held` is what each load found there."""
    made, held = Pool(), []

    def size(ref, *_):
        return 99 if ref.name == "X" else 4

    def load(ref):
        held.append(f"{ref.name}:{''.join(each.handle.ref.name for each in made.loaded())}")
        time.sleep(0.01)
        return SimpleNamespace(size=size(ref), compiled=SimpleNamespace(size=0))

    monkeypatch.setattr(device, "model_budget", lambda _: 10)
    monkeypatch.setattr(device, "release", Mock())
    monkeypatch.setattr(loading, "loaded_bytes", size)
    monkeypatch.setattr(loading, "load_causal", load)
    return SimpleNamespace(get=lambda name: made.causal(ModelRef(name, "")), held=held, pool=made)


def test_the_least_recently_used_goes_before_the_next_is_loaded(small_pool):
    for name in "abacabXXa":
        small_pool.get(name)
    assert small_pool.held == ["a:", "b:a", "c:a", "b:a", "X:", "a:"]


def test_visitors_who_arrive_together_share_one_load(small_pool):
    with ThreadPoolExecutor(4) as threads:
        got = list(threads.map(small_pool.get, "aaaa"))
    assert small_pool.held == ["a:"]
    assert all(item is got[0] for item in got)


def test_a_private_copy_makes_space_and_keeps_other_loads_waiting(small_pool):
    small_pool.get("a")
    with (
        ThreadPoolExecutor(1) as threads,
        small_pool.pool.loading(Handle("causal", ModelRef("X", ""))),
    ):
        waiting = threads.submit(small_pool.get, "b")
        time.sleep(0.05)
        assert (small_pool.pool.loaded(), waiting.done()) == ([], False)
    assert small_pool.held == ["a:", "b:"]


WRITERS = {settings.GPU_MODEL: 1_711e6, settings.CPU_MODEL: 362e6}
ENCODERS = {"embedding": 23e6, "reranker": 23e6, "entailment": 435e6}


@pytest.fixture
def machine(monkeypatch):
    """Gives a pool on a device with so many bytes, and the list of what it has loaded.

    Models are only sizes, from the default models' numbers of weights.
    """

    def machine(kind, total, taken=0):
        made, loads = Pool(), []

        def size(ref, *_):
            is_half = ref.name in WRITERS and kind != "cpu"
            return {**WRITERS, **ENCODERS}[ref.name] * (2 if is_half else 4)

        def load(ref):
            loads.append(ref.name)
            return SimpleNamespace(size=size(ref), compiled=SimpleNamespace(size=0))

        def memory(_):
            return total - taken - sum(model.size for model in made.loaded()), total

        monkeypatch.setattr(device, "pick_device", lambda: torch.device(kind))
        monkeypatch.setattr(device, "precision", lambda: "unused")
        monkeypatch.setattr(device, "memory", memory)
        monkeypatch.setattr(device, "release", Mock())
        monkeypatch.setattr(loading, "loaded_bytes", size)
        monkeypatch.setattr(loading, "load_causal", load)
        for client in ("EmbeddingModel", "Reranker", "EntailmentModel"):
            monkeypatch.setattr(clients, client, load)
        return made, loads

    return machine


def check_a_question(pool):
    pool.causal(ModelRef(settings.CPU_MODEL, ""))
    for kind in ENCODERS:
        getattr(pool, kind)(ModelRef(kind, ""))
    pool.causal(ModelRef(device.default_model(), ""))


@pytest.mark.parametrize(
    ("kind", "total", "writers"),
    [
        ("cuda", 8.59e9, 2),
        ("cuda", 7.98e9, 2),
        ("cuda", 6.2e9, 1),
        ("cuda", 4.1e9, 1),
        ("mps", 8.59e9, 1),
        ("cpu", 8.59e9, 1),
        ("cpu", 7.5e9, 1),
    ],
)
def test_on_a_small_machine_a_checks_models_load_once(kind, total, writers, machine):
    pool, loads = machine(kind, total)
    for _ in range(3):
        check_a_question(pool)
    assert len(loads) == len(ENCODERS) + writers


def test_a_card_that_another_program_half_fills_is_not_overfilled(machine):
    pool, _ = machine("cuda", 8.59e9, taken=4e9)
    check_a_question(pool)
    assert sum(model.size for model in pool.loaded()) <= 4.59e9


def test_the_size_is_known_before_loading(tiny_folder, tiny_model):
    estimate = loading.loaded_bytes(resolve(str(tiny_folder)), "float32")
    assert 0.6 * tiny_model.size < estimate <= tiny_model.size


@pytest.mark.parametrize("kind", ["causal", "entailment", "embedding", "classifier", "seq2seq"])
def test_every_kind_loads_the_commit_that_it_is_keyed_on(kind, monkeypatch):
    asked = Mock(side_effect=OSError("Enough."))
    for each in (transformers.AutoTokenizer, transformers.AutoConfig):
        monkeypatch.setattr(each, "from_pretrained", asked)
    monkeypatch.setattr(embedding, "SentenceTransformer", asked)
    with pytest.raises(ItivizError, match="Enough"):
        getattr(Pool(), kind)(ModelRef("someone/tiny", "a" * 40))
    assert asked.call_args.kwargs["revision"] == "a" * 40
    assert not asked.call_args.kwargs["local_files_only"]
    monkeypatch.setenv("ITIVIZ_DEMO", "1")
    with pytest.raises(ItivizError, match="Enough"):
        getattr(Pool(), kind)(ModelRef("someone/tiny", "a" * 40))
    assert asked.call_args.kwargs["local_files_only"]


def test_a_model_that_cannot_be_packed_says_so(tiny_folder, tmp_path, caplog):
    fresh = Pool()
    for folder in (tiny_folder, tiny.save(tmp_path / "bloom", "bloom")):
        fresh.causal(resolve(str(folder)))
    bloom, llama = fresh.loaded()
    assert ("padded batches" in bloom.note, llama.note) == (True, "")
    assert caplog.messages.count(bloom.note) == 1
