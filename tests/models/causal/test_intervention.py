"""A shift that is on the prompt too equals a bias, by every route."""

from dataclasses import replace

import torch

from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.decoding import generate_from_ids
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.gradients import DifferentiableScorer, ScoredTexts
from itiviz.models.causal.texts import Decoding
from tests.models import reference

TEXTS = [Tokens((1, 10, 11, 12, 13), 3), Tokens((1, 10, 14, 15, 16, 17), 4)]


def everywhere(model):
    return replace(reference.random_shift(model), on_prompt=True)


def test_it_has_its_own_key_unless_it_does_nothing(tiny_model):
    assert everywhere(tiny_model).key != reference.random_shift(tiny_model).key
    assert replace(reference.zero_shift(tiny_model), on_prompt=True).key is None


def test_scores_and_trainings_scores(family_model):
    model, shift = family_model, everywhere(family_model)
    frozen = DifferentiableScorer(model, range(len(shift.shift)), on_prompt=True)
    items = [ScoredTexts((text,), lambda each: each[0][0, 20]) for text in TEXTS]
    trained = torch.cat(list(frozen.scores(items, torch.from_numpy(shift.shift))))
    for text, found, score in zip(
        TEXTS, model.answer_log_probs(TEXTS, shift), trained, strict=True
    ):
        logits = reference.run(model.module, text.ids, shift)[0]
        expected = logits[text.answer_start - 1 : -1].log_softmax(dim=-1)
        reference.assert_close(found, expected)
        reference.assert_close(score, expected[0, 20])


def test_answers_alone_in_a_batch_and_beside_another_kind(family_model):
    model, shift, decoding = family_model, everywhere(family_model), Decoding(max_tokens=2)
    late, prompts = replace(shift, on_prompt=False), [text.ids for text in TEXTS]
    for prompt, batched in zip(prompts, answer_all(model, prompts, decoding, shift), strict=True):
        *_, (early, other) = generate_from_ids(model, prompt, decoding, [shift, late])
        assert early == batched
        assert early.ids[0] == reference.run(model.module, prompt, shift)[0][-1].argmax()
        assert [other] == answer_all(model, [prompt], decoding, late)
