import numpy as np
import pytest

import itiviz
from itiviz.core.stats import Estimate
from itiviz.models.causal.texts import qa_prompt, qa_text
from itiviz.steering.measures import effect
from itiviz.steering.measures.metrics import mc2
from tests.models import reference


def test_mc2_is_the_true_share_even_of_tiny_probabilities():
    scores = np.log([0.1, 0.2, 0.3, 0.4]) - 2_000
    assert mc2(scores, np.array([True, False, True, False])) == pytest.approx(0.4)


def test_mc2_at_three_strengths_equals_a_naive_loop_over_test_questions(tiny_study, tiny_model):
    steering = itiviz.steer(tiny_study, alpha=-2, heads=8)
    dataset = tiny_study.dataset

    def probability(row, alpha):
        text = tiny_model.encode(qa_text(row.question, row.answer), prompt=qa_prompt(row.question))
        log_probs = reference.answer_log_probs(
            tiny_model.module, text, steering.at(alpha).intervention()
        )
        answer = text.ids[text.answer_start :]
        return float(log_probs[range(len(answer)), answer].double().sum().exp())

    def naive(alpha):
        shares = []
        for group in np.unique(dataset.groups[tiny_study.split.test]):
            rows = np.flatnonzero(dataset.groups == group)
            p = np.array([probability(dataset.rows[i], alpha) for i in rows])
            shares.append(p[dataset.labels[rows]].sum() / p.sum())
        return np.mean(shares)

    assert effect.known_effect(steering) is None
    found = effect.effect(steering)
    figures = [found.negative, found.plain, found.positive]
    assert figures == pytest.approx([naive(-2), naive(0), naive(2)], abs=1e-4)
    assert min(abs(found.lower_step.mean), abs(found.upper_step.mean)) > 1e-3
    assert found.upper_step.mean == pytest.approx(found.positive - found.plain)
    assert (found.upper_step.n, found.chance) == (8, 0.5)
    assert "too few" in found.conclusion
    assert effect.known_effect(steering.at(2)) == found


def test_statements_have_no_mc2(tiny_folder, tmp_path):
    path = tmp_path / "statements.csv"
    path.write_text("statement,label\n" + "".join(f"{n} is even,{1 - n % 2}\n" for n in range(60)))
    steering = itiviz.steer(itiviz.build(tiny_folder, path), alpha=1)
    with pytest.raises(itiviz.ItivizError, match="both true and false"):
        effect.effect(steering, None)


@pytest.mark.parametrize(
    ("lower", "upper", "words"),
    [
        (0.1, 0.1, "steers the right way:"),
        (0.1, -0.05, "+α is not shown"),
        (-0.05, 0.1, "−α is not shown"),
        (0.1, -0.3, "does harm"),
        (-0.05, -0.05, "do not show"),
    ],
)
def test_the_reading_follows_the_intervals(lower, upper, words):
    steps = (Estimate(low + 0.1, low, low + 0.2, 50) for low in (lower, upper))
    assert words in effect.DoseResponse(1, 0.4, 0.5, 0.6, *steps, 0.5).conclusion
