import pytest

from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.fast.replay import ReplayCache
from tests import tiny
from tests.models import reference

SEQUENCES = [Tokens((1, 10, 11, n, *range(n, n + 9)), 4) for n in range(20, 34)]


def from_layer(model, lowest, seed=0):
    shift = reference.random_shift(model, seed)
    shift.shift[:lowest] = 0
    return shift


@pytest.mark.parametrize("family", ["llama", "gpt2", "gpt_neox", "opt", "qwen3"])
def test_any_order_of_shifts_gives_what_each_would_alone(family):
    model = tiny.causal(family, num_hidden_layers=4)
    for seed, lowest in enumerate((2, 2, 3, 1, 4, 0, 3)):
        shift = from_layer(model, lowest, seed)
        for sequence, got in zip(SEQUENCES, model.answer_log_probs(SEQUENCES, shift), strict=True):
            reference.assert_close(got, reference.answer_log_probs(model.module, sequence, shift))


def test_a_second_shift_skips_the_prompts_and_the_unsteered_layers():
    model, read = tiny.causal(num_hidden_layers=3), []
    list(model.answer_scores(SEQUENCES, from_layer(model, 2)))
    for number, layer in enumerate(model.layout.layers):
        layer.mlp.register_forward_hook(lambda _, x, y, n=number: read.append((n, y.shape[1])))
    list(model.answer_scores(SEQUENCES, from_layer(model, 2, seed=1)))
    assert read == [(2, 9 * len(SEQUENCES))]


def test_what_is_kept_stays_within_its_room():
    model = tiny.causal()
    model.replay_cache = ReplayCache(budget=5_000)
    for sequence in SEQUENCES:
        list(model.answer_scores([sequence], from_layer(model, 1)))
    sizes = [replay.nbytes for replay in model.replay_cache._replays.values()]
    assert 5_000 < sum(sizes) <= 5_000 + max(sizes)


def test_skipping_leaves_no_layer_referring_to_itself():
    model = tiny.causal(num_hidden_layers=3)
    for _ in range(2):
        list(model.answer_scores(SEQUENCES, from_layer(model, 2)))
    assert not any("forward" in vars(layer) for layer in model.layout.layers)
