import numpy as np
import pytest

from itiviz.models.decoding import generate
from itiviz.models.formats import Decoding
from itiviz.models.packing import Tokens
from tests import tiny

WATCHED = ((1, 2), (0, 3))


def _answers(model, shifts=None, watched=WATCHED, **options):
    *_, rows = generate(model, "Why?", Decoding(max_tokens=6, **options), shifts, watched)
    return rows


@pytest.mark.parametrize("family", ["llama", "gpt2", "bloom", "gemma2"])
def test_streamed_readings_equal_those_of_each_prefix_read_alone(family):
    model = tiny.causal(family)
    (answer,) = _answers(model)
    prompt = model.prompt_ids("Why?", "chat")
    ids = prompt + answer.ids
    prefixes = [Tokens(ids[: n + 1], 1) for n in range(len(prompt), len(ids))]
    expected = np.concatenate(list(model.head_activations(prefixes)))[:, [1, 0], [2, 3]]
    assert len(answer.readings) == len(answer.ids) == 6
    np.testing.assert_allclose(answer.readings, expected, atol=1e-4)
    (at_once,) = model.token_activations([Tokens(ids, len(prompt))], WATCHED)
    np.testing.assert_allclose(at_once, expected, atol=1e-4)


def test_a_head_is_read_before_its_own_shift_and_after_those_below(tiny_model):
    shifts = np.zeros((3, *tiny_model.layout.shape), dtype=np.float32)
    shifts[1, 1, 2] = shifts[2, 0, 3] = 0.02
    plain, own, below = _answers(tiny_model, shifts)
    assert plain.ids[0] == own.ids[0] == below.ids[0]
    np.testing.assert_allclose(own.readings[0], plain.readings[0], atol=1e-6)
    np.testing.assert_allclose(below.readings[0][1], plain.readings[0][1], atol=1e-6)
    assert np.abs(below.readings[0][0] - plain.readings[0][0]).max() > 1e-3


@pytest.mark.parametrize("prompt", ["chat", "qa"])
@pytest.mark.parametrize("seed", range(4))
def test_watching_changes_no_answer_and_the_pieces_spell_it(tiny_model, prompt, seed):
    options = {"prompt": prompt, "temperature": 1.5, "seed": seed}
    (answer,) = _answers(tiny_model, **options)
    assert [answer] == _answers(tiny_model, watched=(), **options)
    assert "".join(answer.pieces) == answer.text
    assert len(answer.pieces) == len(answer.ids)


def test_the_pass_stops_at_the_last_layer_that_is_needed():
    model, ran = tiny.causal(num_hidden_layers=4), []
    for number, layer in enumerate(model.module.model.layers):
        layer.register_forward_pre_hook(lambda *_, number=number: ran.append(number))
    list(model.token_activations([model.encode("Why?")], WATCHED))
    assert ran == [0, 1]
