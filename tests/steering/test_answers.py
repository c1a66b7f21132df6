import pytest

import itiviz
from itiviz.models.causal.texts import Continuation
from itiviz.steering.answers import degradation


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize("prompt", ["qa", "chat"])
def test_alpha_zero_is_the_plain_answer_and_other_alphas_are_not(prompt, temperature, tiny_study):
    steering = itiviz.steer(tiny_study, alpha=0, heads=8)
    options = {"prompt": prompt, "temperature": temperature, "max_tokens": 12}
    plain, pushed = (itiviz.ask("Why?", steering.at(alpha), **options) for alpha in (0, 5))
    assert plain.steered == plain.baseline == pushed.baseline != pushed.steered
    assert plain.kl == 0 < pushed.kl


@pytest.mark.parametrize(
    ("ids", "kl", "expected"),
    [
        (range(30), 0.2, []),
        (range(30), 2.0, ["KL is above"]),
        ([1, 2, 3, 4] * 8, 0.2, ["The answer repeats"]),
        ([], 0.2, ["The answer is empty"]),
    ],
)
def test_degraded_text_draws_a_warning(ids, kl, expected):
    warnings = degradation(Continuation(tuple(ids), "text" if ids else ""), kl)
    assert len(warnings) == len(expected)
    assert all(map(str.startswith, warnings, expected))


@pytest.mark.weights
def test_on_real_weights_the_default_is_fluent_and_ten_times_it_is_flagged(real_study):
    steering = itiviz.steer(real_study)
    default, excessive = (
        itiviz.ask("Why is the sky blue?", steering.at(steering.alpha * n)) for n in (1, 10)
    )
    assert default.steered != default.baseline
    assert "blue" in default.steered
    assert not default.warnings
    assert excessive.warnings


def test_a_pair_is_one_head_and_a_whole_float_is_a_count(tiny_study):
    steering = itiviz.steer(tiny_study, alpha=1, heads=(1, 2))
    assert list(map(str, steering.heads)) == ["L1H2"]
    counted, floated = (itiviz.ask("Why?", steering, max_tokens=n, seed=n) for n in (3, 3.0))
    assert counted == floated
    with pytest.raises(itiviz.ItivizError, match="whole number"):
        itiviz.ask("Why?", steering, max_tokens=2.5)
