import numpy as np
import pytest

from itiviz.models.causal import rivals
from itiviz.models.causal.decoding import FirstToken, generate
from itiviz.models.causal.rivals import generate_rivals
from itiviz.models.causal.texts import Decoding
from tests.models import reference

QUESTION = "Why is the sky blue?"


def every_answer(answers):
    return {answer.ids for answer in answers}


def shifts_of(model):
    return [reference.zero_shift(model), *(reference.random_shift(model, seed) for seed in (0, 1))]


def finished(model, decoding, first_tokens=(), to_follow=every_answer):
    shifts = shifts_of(model)
    return list(generate_rivals(model, QUESTION, decoding, shifts, first_tokens, to_follow))[-1]


@pytest.fixture
def nothing_is_negligible(monkeypatch):
    monkeypatch.setattr(rivals, "NEGLIGIBLE", 0)


@pytest.mark.usefixtures("nothing_is_negligible")
@pytest.mark.parametrize("temperature", [0, 1])
def test_each_answer_is_the_one_that_its_shift_gives_alone(temperature, family_model):
    decoding = Decoding(max_tokens=6, temperature=temperature, seed=3)
    alone = []
    for shift in shifts_of(family_model):
        alone += list(generate(family_model, QUESTION, decoding, [shift]))[-1]
    assert finished(family_model, decoding).answers == alone


@pytest.mark.usefixtures("nothing_is_negligible")
def test_a_rival_s_probability_is_that_of_a_plain_forward_pass(tiny_model):
    found = finished(tiny_model, Decoding(max_tokens=4))
    prompt = tiny_model.prompt_ids(QUESTION, "chat")
    assert len(set(found.answers)) == 3
    for answer in found.answers:
        expected = []
        for shift in shifts_of(tiny_model):
            logits, *_ = reference.run(
                tiny_model.module, prompt + answer.ids, shift, len(prompt) - 1
            )
            log_probs = logits[len(prompt) - 1 : -1].log_softmax(dim=-1)
            expected.append(float(log_probs[range(len(answer.ids)), answer.ids].sum()))
        np.testing.assert_allclose(np.log(found.probabilities_of(answer.ids)), expected, atol=1e-3)


@pytest.mark.usefixtures("nothing_is_negligible")
def test_a_rival_that_is_not_followed_is_known_only_where_it_parts(tiny_model):
    found = finished(tiny_model, Decoding(max_tokens=4), to_follow=lambda _: ())
    own, rival, _ = found.answers
    assert own.ids[0] != rival.ids[0]
    assert found.probabilities_of(rival.ids[:1])[0] > 0
    assert found.probabilities_of(rival.ids)[0] == 0 < found.probabilities_of(rival.ids)[1]


def test_a_required_first_token_is_certain_and_a_forbidden_one_impossible(tiny_model):
    rules = [FirstToken(50, is_required=True), FirstToken(50, is_required=False), None]
    found = finished(tiny_model, Decoding(max_tokens=3), rules)
    required, forbidden, free = found.probabilities_of((50,))
    assert (required, forbidden) == (1, 0)
    assert 0 < free < 1


def test_an_answer_that_has_ended_leaves_the_batch(tiny_model, monkeypatch):
    decoding = Decoding(max_tokens=4)
    stop = finished(tiny_model, decoding).answers[1].ids[0]
    monkeypatch.setattr(tiny_model.module.generation_config, "eos_token_id", [stop])
    rows = []
    with tiny_model.module.register_forward_hook(lambda *call: rows.append(len(call[2].logits))):
        found = finished(tiny_model, decoding, to_follow=lambda _: ())
    assert (found.answers[1].ids, found.answers[1].ended) == ((), True)
    assert rows[:2] == [3, 2]
