import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import itiviz
from itiviz.data.catalog import general_text
from itiviz.steering.measures import strength
from tests.models import reference


def test_kl_equals_a_naive_loop_and_is_measured_once(tiny_study, tiny_model, no_models):
    steering = itiviz.steer(tiny_study, alpha=2, heads=4)
    plain, steered = (
        torch.cat(
            [
                reference.answer_log_probs(tiny_model.module, tiny_model.encode(text), shift)
                for text in general_text()
            ]
        )
        for shift in (None, steering.intervention())
    )
    expected = float(
        torch.nn.functional.kl_div(steered, plain, log_target=True, reduction="batchmean")
    )
    assert expected > 1e-3
    assert strength.kl(steering) == pytest.approx(expected, rel=1e-3)
    no_models()
    assert strength.kl(steering) == pytest.approx(expected, rel=1e-3)
    assert strength.kl(steering.at(0)) == 0


@given(st.floats(1e-5, 10), st.floats(1.2, 4), st.floats(0.3, 3))
def test_the_default_costs_about_the_target_in_its_worse_direction(scale, power, lopsided):
    def kl_at(alpha):
        return scale * abs(alpha) ** power * (lopsided if alpha < 0 else 1)

    found = strength.calibrate(kl_at)
    worse = max(kl_at(found.default), kl_at(-found.default))
    assert worse <= 1.25 * strength.DEFAULT_KL
    assert worse >= 0.6 * strength.DEFAULT_KL or found.default == 1_000
    assert found.default <= found.limit


def test_heads_that_do_nothing_end_at_the_largest_alpha():
    assert strength.calibrate(lambda alpha: 0.0) == strength.AlphaRange(1_000, 1_000)


def test_the_default_alpha_is_calibrated_for_its_heads_and_kept(tiny_study, no_models):
    few, every = (itiviz.steer(tiny_study, heads=k) for k in (1, 8))
    no_models()
    assert few.alpha > every.alpha
    assert 0 < strength.kl(every) <= 1.25 * strength.DEFAULT_KL
    assert strength.alpha_range(every.at(7)).default == every.alpha
