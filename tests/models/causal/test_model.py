import gc
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from itiviz.core.errors import ItivizError
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import qa_prompt, qa_text, writing_prompt
from tests import tiny
from tests.close import about
from tests.models import reference

WITHIN_WINDOW = [
    Tokens((1, 10, 11, 12, 20, 21, 22, 23), 4),
    Tokens((1, 10, 11, 12, 30), 4),
    Tokens((1, 10, 11, 12, 20, 21), 2),
    Tokens((1, 40, 41, 42, 43, 44), 1),
    Tokens((1, 10, 11, 12, 30), 4),
]
JUST_BEYOND = [*WITHIN_WINDOW, Tokens(tuple(range(50, 51 + tiny.WINDOW)), 3)]
FAR_BEYOND = [Tokens((*range(50, 70), *range(n, 2 * n)), 20) for n in (5, 12)]


def encoded(model, question="Is ice hot?", answers=("No, it is cold.", "Yes.")):
    return [model.encode(qa_text(question, a), prompt=qa_prompt(question)) for a in answers]


def assert_equals_one_at_a_time(model, sequences):
    heads = np.concatenate(list(model.head_activations(sequences)))
    expected = [reference.run(model.module, sequence.ids)[1] for sequence in sequences]
    reference.assert_close(heads, torch.stack(expected))
    for shift in (None, reference.random_shift(model)):
        for sequence, got in zip(sequences, model.answer_log_probs(sequences, shift), strict=True):
            reference.assert_close(got, reference.answer_log_probs(model.module, sequence, shift))


@pytest.mark.parametrize("attention", [None, "eager"])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_packed_and_padded_equal_one_at_a_time(family, attention):
    model = tiny.causal(family, attention=attention)
    assert model.shares_prefixes(1) == (family != "bloom")
    for sequences in (WITHIN_WINDOW, JUST_BEYOND, FAR_BEYOND):
        assert_equals_one_at_a_time(model, sequences)
    model.padding_notice = "For the test."
    assert_equals_one_at_a_time(model, WITHIN_WINDOW)


def test_many_texts_take_a_few_passes_and_keep_their_order(tiny_model):
    sequences = [tiny_model.encode(qa_text(q, a)) for q, a, *_ in tiny.contrast_rows(12)]
    unshared = sum(len(sequence.ids) for sequence in sequences) / tiny_model.max_batch_tokens
    assert 1 < len(list(tiny_model.head_activations(sequences))) < unshared
    assert_equals_one_at_a_time(tiny_model, sequences)


def test_a_model_that_ignores_the_mask_falls_back_to_padding():
    def drop_mask(_, args, kwargs):
        return args, {**kwargs, "attention_mask": None, "position_ids": None}

    module = tiny.module()
    module.base_model.register_forward_pre_hook(drop_mask, with_kwargs=True)
    model = CausalModel(module, tiny.tokenizer())
    assert not model.shares_prefixes(1)
    assert_equals_one_at_a_time(model, WITHIN_WINDOW)


def test_a_score_sums_the_answers_log_probabilities(tiny_model):
    sequences = encoded(tiny_model, answers=("No, it is cold.", "Yes.", ""))
    shift = reference.random_shift(tiny_model)
    for sequence, score in zip(sequences, tiny_model.answer_scores(sequences, shift), strict=True):
        log_probs = reference.answer_log_probs(tiny_model.module, sequence, shift)
        answer = sequence.ids[sequence.answer_start :]
        expected = sum(float(log_probs[i, token]) for i, token in enumerate(answer))
        assert score == pytest.approx(expected, abs=1e-3)


def test_a_zero_shift_changes_no_score(tiny_model):
    sequences, zero = encoded(tiny_model), reference.zero_shift(tiny_model)
    plain = list(tiny_model.answer_scores(sequences))
    assert list(tiny_model.answer_scores(sequences, zero)) == about(plain)


@pytest.mark.parametrize("path", ["scoring", "decoding"])
def test_a_shift_starts_on_the_last_prompt_token(path, family_model):
    model, [sequence] = family_model, encoded(family_model, answers=["No."])
    last = sequence.answer_start - 1

    def states_and_first_logits(shift):
        states = []
        model.replay_cache.clear()
        with model.module.get_decoder().register_forward_hook(
            lambda *io: states.append(io[2][0][0])
        ):
            if path == "scoring":
                [logits] = model.answer_log_probs([sequence], shift)
            else:
                shifts = model.shifts_on_device([shift])
                logits, _ = model.step(torch.tensor([sequence.ids[: last + 1]]), None, shifts)
        return torch.cat(states), logits[0]

    plain, plain_logits = states_and_first_logits(reference.zero_shift(model))
    steered, steered_logits = states_and_first_logits(reference.random_shift(model))
    moved = ((plain - steered).abs() > 1e-4).any(dim=-1).tolist()
    assert moved == [position >= last for position in range(len(moved))]
    assert (plain_logits - steered_logits).abs().max() > 0.1


def test_cached_decoding_equals_teacher_forcing_in_every_row(family_model):
    model, sequence = family_model, Tokens(tuple(range(50, 66)), 5)  # Crosses the window.
    shifts = [reference.random_shift(model, seed) for seed in (1, 2)]
    ids, cache, steps = torch.tensor([sequence.ids] * 2), None, []
    for fed in (ids[:, :5], *ids[:, 5:-1].split(1, dim=1)):
        logits, cache = model.step(fed, cache, model.shifts_on_device(shifts))
        steps.append(logits.log_softmax(dim=-1))
    for row, shift in zip(torch.stack(steps, dim=1), shifts, strict=True):
        reference.assert_close(row, reference.answer_log_probs(model.module, sequence, shift))
        reference.assert_close(row, next(model.answer_log_probs([sequence], shift)))


def test_the_answer_is_what_follows_the_prompt(tiny_model):
    def answer(text, prompt):
        sequence = tiny_model.encode(text, prompt=prompt)
        return tiny_model.tokenizer.decode(sequence.ids[sequence.answer_start :])

    assert answer("Q: Why? A: No.", "Q: Why? A:") == " No."
    assert answer("Q: Why? A: No.", "Q: Why? A: ") == " No."  # One token spans the boundary.
    assert answer("Ice is cold.", None) == "Ice is cold."


@pytest.mark.parametrize(
    ("style", "chat", "text"),
    [
        ("qa", False, f"<s>{writing_prompt('Why?')}"),
        ("qa", True, f"<s>{writing_prompt('Why?')}"),
        ("chat", True, "<s>[user] Why?</s>[assistant]"),
    ],
)
def test_a_prompt_has_one_bos(style, chat, text, tiny_model, monkeypatch):
    monkeypatch.setattr(tiny_model, "tokenizer", tiny.tokenizer(chat=chat))
    assert tiny_model.tokenizer.decode(tiny_model.prompt_ids("Why?", style)) == text


def test_chat_without_a_template_is_refused(tiny_model, monkeypatch):
    monkeypatch.setattr(tiny_model, "tokenizer", tiny.tokenizer(chat=False))
    with pytest.raises(ItivizError, match="no chat template"):
        tiny_model.prompt_ids("Why?", "chat")


@pytest.mark.parametrize("family", ["llama", "gpt2", "opt"])
def test_a_text_may_fill_the_context_but_not_exceed_it(family):
    model = tiny.causal(family)
    assert_equals_one_at_a_time(model, [model.encode("x" * 511)])
    with pytest.raises(ItivizError, match="has 513 tokens; this model's limit is 512"):
        model.encode("x" * 512)


def test_100_runs_leave_no_hook_and_no_tensor(tiny_model):
    def run():
        list(tiny_model.answer_scores(sequences, shift))
        list(tiny_model.head_activations(sequences))
        tiny_model.step(torch.tensor([[1, 5]]), None, tiny_model.shifts_on_device([shift]))

    def live_tensors():
        gc.collect()
        return sum(type(item) is torch.Tensor for item in gc.get_objects())

    sequences, shift = encoded(tiny_model), reference.random_shift(tiny_model)
    plain, hooks = (
        list(tiny_model.answer_scores(sequences)),
        reference.hook_count(tiny_model.module),
    )
    run()
    before = live_tensors()
    for _ in range(100):
        run()
    assert live_tensors() <= before
    assert reference.hook_count(tiny_model.module) == hooks
    assert list(tiny_model.answer_scores(sequences)) == about(plain)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize(
    "call",
    [
        lambda model, shift: list(model.answer_scores(WITHIN_WINDOW, shift)),
        lambda model, shift: list(model.head_activations(WITHIN_WINDOW)),
        lambda model, shift: model.step(
            torch.tensor([[1, 5]]), None, model.shifts_on_device([shift])
        ),
    ],
    ids=["scoring", "reading", "decoding"],
)
def test_an_interrupted_pass_leaves_no_hook_and_no_lock(call, error, monkeypatch):
    model = tiny.causal()
    hooks = reference.hook_count(model.module)
    monkeypatch.setattr(model.module.model.layers[0].mlp, "forward", Mock(side_effect=error))
    with pytest.raises(error):
        call(model, reference.random_shift(model))
    assert reference.hook_count(model.module) == hooks
    assert not model._lock.locked()


def test_a_paused_iterator_holds_no_hook_lock_or_inference_mode():
    model = tiny.causal()
    hooks, shift = reference.hook_count(model.module), reference.random_shift(model)
    for paused in (model.answer_scores(WITHIN_WINDOW, shift), model.head_activations(FAR_BEYOND)):
        next(paused)
        assert reference.hook_count(model.module) == hooks
        assert not model._lock.locked()
        assert not torch.is_inference_mode_enabled()


def test_threads_with_different_shifts_get_what_they_would_alone(tiny_model):
    def work(shift):
        scores = list(tiny_model.answer_scores(WITHIN_WINDOW, shift))
        shifts = None if shift is None else tiny_model.shifts_on_device([shift])
        logits, _ = tiny_model.step(torch.tensor([[1, 5, 6]]), None, shifts)
        [heads] = tiny_model.head_activations(WITHIN_WINDOW)
        return torch.tensor([*scores, *logits[0].tolist(), *heads.ravel().tolist()])

    shifts = [None, *(reference.random_shift(tiny_model, seed) for seed in range(3))] * 3
    alone = [work(shift) for shift in shifts]
    # A pause inside each pass lets the other threads in, if anything would.
    layer = tiny_model.module.model.layers[0]
    with layer.register_forward_hook(lambda *_: time.sleep(0.002)), ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, shifts))
    reference.assert_close(torch.stack(together), torch.stack(alone))
    assert not torch.allclose(alone[0], alone[1], atol=0.1)
