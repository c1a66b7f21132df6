from unittest.mock import patch

import numba
import pytest
import torch

from itiviz.models.causal.decoding import generate, start_decoder
from itiviz.models.causal.fast import half_weights
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.texts import Decoding
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from itiviz.models.pool import Pool
from tests import tiny
from tests.models import reference

compiling = patch.object(numba.config, "DISABLE_JIT", False)
with compiling:
    from itiviz.models.causal.fast.compiled import matmul
    from itiviz.models.causal.fast.compiled.model import CompiledDecoder

needs_16_bits = pytest.mark.skipif(
    not half_weights.available(torch.device("cpu")), reason="Only 16-bit weights get a copy."
)


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    with compiling:
        yield


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 11, 23])
def test_the_product_is_the_plain_one(rows):
    rng = torch.Generator().manual_seed(0)
    weight, bias = torch.randn(70, 45, generator=rng).half().float(), torch.randn(70, generator=rng)
    x, matrix = torch.randn(rows, 45, generator=rng), matmul.pack_linear(weight, bias)
    reference.assert_close(matmul.linear(matrix, x.numpy())[:, :70], x @ weight.T + bias)
    with pytest.raises(ValueError, match="do not fit"):
        matmul.linear(matrix, x[:, :44].contiguous().numpy())


@pytest.fixture(scope="module", params=["llama", "qwen2"])
def models(request, tmp_path_factory):
    """The same model with a copy, and without."""
    folder = tmp_path_factory.mktemp("model")
    module = tiny.module(request.param)
    for parameter in module.parameters():  # Biases and norms start at 0 and 1.
        parameter.data += torch.linspace(-0.2, 0.2, parameter.shape[-1]) * (parameter.ndim == 1)
    module.bfloat16().save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    fast, exact = (load_causal(resolve(str(folder))) for _ in range(2))
    fast.compiled.prepare()
    assert fast.size > exact.size
    return fast, exact


@pytest.fixture
def taken(monkeypatch):
    steps, real = [], CompiledDecoder.step
    monkeypatch.setattr(CompiledDecoder, "step", lambda *given: steps.append(1) or real(*given))
    return steps


@needs_16_bits
def test_a_step_predicts_as_the_model_does_under_each_rows_shift(models):
    model, _ = models
    shifts = model.shifts_on_device([reference.zero_shift(model), reference.random_shift(model)])
    (cache := model.prefill((5, 6, 7))).batch_repeat_interleave(2)
    steps = model.compiled.decoder(cache, shifts, 5)
    for token in range(20, 25):
        found = steps.step(ids := torch.tensor([token, token]))
        expected, _ = model.step(ids[:, None], cache, shifts)
        reference.assert_close(found, expected)


@needs_16_bits
@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize("rows", [1, 3, 17])
def test_compiled_answers_are_the_models_own(rows, temperature, models, taken):
    shifts = [reference.random_shift(models[0], seed) for seed in range(rows)]
    decoding = Decoding(max_tokens=30, temperature=temperature)
    found, expected = (list(generate(model, "Why?", decoding, shifts))[-1] for model in models)
    assert found == expected
    assert taken


@needs_16_bits
@pytest.mark.parametrize("on_prompt", [False, True])
def test_rows_that_share_split_and_leave_predict_as_the_model_does(on_prompt, models):
    shifts = [reference.random_shift(models[0], seed).shift for seed in range(3)]
    for shift in shifts:
        shift[0] = 0  # Rows with the same tokens then share this layer.
    interventions = [Intervention(shift, on_prompt) for shift in shifts]
    fast, exact = (start_decoder(model, (5, 6, 7, 8), interventions, 3, 4) for model in models)
    assert isinstance(fast, CompiledDecoder)
    steps = [
        ([8, 8, 8], [0, 0, 1, 1, 2, 2]),
        ([20, 21, 20, 22, 21, 22], [5, 4, 3, 2, 1, 0]),
        ([30, 30, 30, 30, 30, 30], [1, 4]),  # This outgrows the cache.
        ([40, 40], [0]),
    ]
    for tokens, rows in steps:
        reference.assert_close(fast.step(torch.tensor(tokens)), exact.step(torch.tensor(tokens)))
        fast.select(rows)
        exact.select(rows)


@needs_16_bits
def test_looking_ahead_saves_passes_and_changes_no_logit(models, monkeypatch):
    passes, feed = [], CompiledDecoder._feed
    monkeypatch.setattr(CompiledDecoder, "_feed", lambda *given: passes.append(1) or feed(*given))
    tokens = [20, 21, 22] * 6 + [30, 20, 21, 23] * 3  # Some guesses are right, and some wrong.

    def logits(*, looks_ahead):
        shifts = [reference.random_shift(models[0])]
        decoder = start_decoder(models[0], (5, 6), shifts, 1, len(tokens), looks_ahead=looks_ahead)
        return torch.cat([decoder.step(torch.tensor([token])) for token in tokens])

    expected = logits(looks_ahead=False)
    assert len(passes) == len(tokens)
    passes.clear()
    assert torch.equal(logits(looks_ahead=True), expected)
    assert len(passes) < len(tokens) * 2 / 3


@needs_16_bits
def test_the_copy_makes_way_for_another_model(tiny_folder, tmp_path):
    pool = Pool()
    model = pool.causal(resolve(str(tiny.save(tmp_path, dtype=torch.bfloat16))))
    model.compiled.prepare()
    assert model.compiled.size
    pool.causal(resolve(str(tiny_folder)))
    assert not model.compiled.size
