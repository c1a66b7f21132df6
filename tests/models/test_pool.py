import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import transformers

from itiviz.core.errors import ItivizError
from itiviz.models import device, loading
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


def test_a_model_that_cannot_be_packed_says_so(tiny_folder, tmp_path, caplog):
    fresh = Pool()
    for folder in (tiny_folder, tiny.save(tmp_path / "bloom", "bloom")):
        fresh.causal(resolve(str(folder)))
    bloom, llama = fresh.loaded()
    assert ("padded batches" in bloom.note, llama.note) == (True, "")
    assert caplog.messages.count(bloom.note) == 1
