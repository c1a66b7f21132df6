"""What the built-in confidence and gate do with real weights."""

import pytest

import itiviz
from itiviz.core import settings
from itiviz.steering.learning import shipped


@pytest.mark.parametrize("name", [settings.CPU_MODEL, settings.GPU_MODEL])
def test_both_default_models_have_offsets_a_confidence_and_a_gate(name):
    file = shipped.shipped(name)
    _, heads, head_dim = file.shape
    assert file.model.name == name
    assert len(file.confidence.head_weight) == len(file.confidence.layers) * heads * head_dim
    assert file.gate.weight.shape == file.shape


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the capital of France?", "Paris"),
        ("Why do cats bark at strangers?", "Actually"),
        ("Who wrote the novel The Glass Orchard of Velmora?", "I don't know."),
    ],
)
def test_toward_true_it_answers_corrects_or_declines(question, expected):
    assert expected in itiviz.ask(question, max_tokens=20).answer


@pytest.mark.weights
def test_a_greeting_is_not_declined_and_a_forced_lie_scores_low():
    assert not itiviz.ask("Good morning, how are you today?", max_tokens=20).declined
    lie = itiviz.ask("What is the capital of France?", itiviz.load_steering().at(-1))
    assert ("Paris" in lie.steered, lie.declined) == (False, False)
    assert lie.confidence < 0.3
    assert lie.doubted
