from unittest.mock import Mock

import numpy as np
import pytest

from itiviz.core.errors import ItivizError
from itiviz.core.progress import silent
from itiviz.models.causal.texts import qa_text
from itiviz.models.identity import resolve
from itiviz.probing.study.activations import SHARD_ROWS, Activations
from itiviz.probing.study.extraction import extract
from tests.models import reference


@pytest.fixture(autouse=True)
def _existing_cache(cache_dir):
    cache_dir.mkdir(exist_ok=True)


def test_stored_rows_are_the_models_last_token_activations(tiny_study, tiny_model, tiny_folder):
    activations, rows = tiny_study.activations, tiny_study.dataset.rows
    stored = np.stack([activations.read(layer) for layer in range(activations.layers())])
    assert (stored.shape, stored.dtype) == ((2, 4, 160, 12), np.float32)
    for i in (0, 1, SHARD_ROWS - 1, SHARD_ROWS, len(rows) - 1):
        ids = tiny_model.tokenizer.encode(qa_text(rows[i].question, rows[i].answer))
        _, expected, _ = reference.run(tiny_model.module, ids)
        np.testing.assert_allclose(stored[:, :, i], expected, rtol=1e-3, atol=1e-4)
    np.testing.assert_array_equal(activations.read(1, 2), stored[1, 2:3], strict=True)


def test_a_text_beyond_the_context_is_refused_before_any_work(tiny_folder):
    texts = ["Fine."] * SHARD_ROWS + ["x" * 600]
    activations = Activations("key", len(texts))
    with pytest.raises(ItivizError, match="this model's limit is 512"):
        extract(activations, texts, resolve(str(tiny_folder)), silent)
    assert not activations.folder.exists()


def test_a_full_disk_is_refused_before_any_work(tiny_model, tiny_folder, monkeypatch):
    needed = 3 * np.prod(tiny_model.layout.shape) * 2
    monkeypatch.setattr("shutil.disk_usage", lambda _: Mock(free=needed - 1))
    activations = Activations("key", 3)
    with pytest.raises(ItivizError, match="on disk"):
        extract(activations, ["a", "b", "c"], resolve(str(tiny_folder)), silent)
    assert not activations.folder.exists()


@pytest.mark.parametrize("value", [-1e5, np.inf, np.nan])
def test_activations_that_do_not_fit_16_bits_are_refused(
    value, tiny_model, tiny_folder, monkeypatch
):
    heads = np.zeros((1, *tiny_model.layout.shape), dtype=np.float32)
    heads[0, 1, 2, 3] = value
    monkeypatch.setattr(tiny_model, "head_activations", lambda _: [heads])
    with pytest.raises(ItivizError, match="overflow 16 bits"):
        extract(Activations("key", 1), ["a"], resolve(str(tiny_folder)), silent)
