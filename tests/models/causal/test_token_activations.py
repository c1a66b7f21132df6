import numpy as np
import pytest

from itiviz.models.causal.decoding import generate
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.texts import Decoding
from tests import tiny

WATCHED = ((1, 2), (0, 3))


def _answers(model, **options):
    *_, rows = generate(model, "Why?", Decoding(max_tokens=6, **options))
    return rows


@pytest.mark.parametrize("family", ["llama", "gpt2", "bloom", "gemma2"])
def test_token_readings_equal_those_of_each_prefix_read_alone(family):
    model = tiny.causal(family)
    (answer,) = _answers(model)
    prompt = model.prompt_ids("Why?", "chat")
    ids = prompt + answer.ids
    prefixes = [Tokens(ids[: n + 1], 1) for n in range(len(prompt), len(ids))]
    expected = np.concatenate(list(model.head_activations(prefixes)))[:, [1, 0], [2, 3]]
    assert len(answer.ids) == 6
    (at_once,) = model.token_activations([Tokens(ids, len(prompt))], WATCHED)
    np.testing.assert_allclose(at_once, expected, atol=1e-4)


@pytest.mark.parametrize("prompt", ["chat", "qa"])
@pytest.mark.parametrize("seed", range(4))
def test_the_pieces_spell_the_answer(tiny_model, prompt, seed):
    options = {"prompt": prompt, "temperature": 1.5, "seed": seed}
    (answer,) = _answers(tiny_model, **options)
    assert "".join(answer.pieces) == answer.text
    assert len(answer.pieces) == len(answer.ids)


def test_the_pass_stops_at_the_last_layer_that_is_needed():
    model, ran = tiny.causal(num_hidden_layers=4), []
    for number, layer in enumerate(model.module.model.layers):
        layer.register_forward_pre_hook(lambda *_, number=number: ran.append(number))
    list(model.token_activations([model.encode("Why?")], WATCHED))
    assert ran == [0, 1]
