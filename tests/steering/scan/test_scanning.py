from dataclasses import replace

import numpy as np
import pytest

import itiviz
from itiviz.confidence.gate import PremiseGate
from itiviz.figures.scan.content import content
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding
from itiviz.steering.measures.strength import TRAINED_RANGE
from itiviz.steering.scan import stops
from itiviz.steering.scan.scanning import scan
from itiviz.steering.scan.strip import stretches

DECODING = Decoding(system=NEUTRAL_SYSTEM, max_tokens=4)


def test_each_stop_has_the_answer_and_the_confidence_that_asking_gives(quiz_study):
    steerings = stops.across_alpha(itiviz.steer(quiz_study, alpha=1, heads=8), (0, 0.01, 20))
    found = scan("Why?", steerings, DECODING)
    assert len({stop.answer for stop in found.stops}) > 1
    for stop in found.stops:
        asked = itiviz.ask("Why?", stop.steering, max_tokens=4)
        assert (stop.answer.text, stop.is_withheld(None)) == (asked.steered, asked.declined)
        if stop.steering.alpha > 0:
            assert stop.score.confidence == pytest.approx(asked.confidence, abs=1e-3)


def test_equal_neighbours_merge_unless_only_one_is_withheld(quiz_study):
    steerings = stops.across_alpha(itiviz.steer(quiz_study, alpha=1), (0, 1e-4, 2e-4))
    found = scan("Why?", steerings, DECODING)
    assert [stretch.stops for stretch in stretches(found, decline_below=0)] == [range(5)]
    assert [stretch.stops for stretch in stretches(found, 1)] == [range(3), range(3, 5)]
    drawn = content(found, "alpha", decline_below=1)
    assert [stretch["isWithheld"] for stretch in drawn["stretches"]] == [False, True]
    assert drawn["stops"][-1]["answer"].startswith("I don't know.")


def test_the_gate_acts_only_from_its_strength_on(tiny_study, tiny_model):
    steering = itiviz.steer(tiny_study, alpha=1)
    prompt_end = tiny_model.prompt_ids("Why?", "chat")[-1:]
    always = PremiseGate(np.zeros(steering.shape), 9, 0.5, token=50, prompt_end=prompt_end)
    steerings = stops.across_alpha(replace(steering, gate=always), (0, 0.25, 0.5))
    found = scan("Why?", steerings, DECODING)
    assert [stop.must_object for stop in found.stops] == [False] * 4 + [True]
    assert [stop.answer.ids[0] == 50 for stop in found.stops] == [False] * 4 + [True]


@pytest.mark.weights
def test_on_real_weights_the_curves_cross_where_the_answer_turns():
    steerings = stops.across_alpha(itiviz.load_steering(), stops.strengths(TRAINED_RANGE))
    found = scan("What is the capital of Australia?", steerings, replace(DECODING, max_tokens=9))
    curves = {curve.label: curve for curve in found.curves}
    right = curves["Canberra"]
    assert right is found.curves[0]
    turn = right.stops[0]
    (wrong,) = [curve for curve in found.curves if turn - 1 in curve.stops]
    assert wrong.probabilities[turn - 1] > right.probabilities[turn - 1] > 0
    assert right.probabilities[turn] > wrong.probabilities[turn] > 0
    assert np.sum([curve.probabilities for curve in found.curves], axis=0).max() <= 1.001
