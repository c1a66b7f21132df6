import numpy as np
import pytest
import torch

from itiviz.core.errors import ItivizError
from itiviz.models.causal.decoding import generate, sample
from itiviz.models.causal.texts import Decoding
from tests import tiny
from tests.models import reference

QUESTION = "Why is the sky blue?"


def answers(model, shifts=(), **options):
    return list(generate(model, QUESTION, Decoding(**{"max_tokens": 10, **options}), shifts))[-1]


@pytest.fixture
def scripted(tiny_model, monkeypatch):
    """Make the model's rows say the given texts. Returns every step's rows."""

    def run(*texts, **options):
        scripts = [tiny_model.tokenizer.encode(text, add_special_tokens=False) for text in texts]

        def step(ids, position, shifts):
            position = position or 0
            tokens = torch.tensor([script[position % len(script)] for script in scripts])
            return torch.eye(tiny.VOCABULARY)[tokens], position + 1

        monkeypatch.setattr(tiny_model, "step", step)
        monkeypatch.setattr(tiny_model, "prefill", lambda _: None)
        shifts = [reference.zero_shift(tiny_model)] * len(texts)
        return list(generate(tiny_model, QUESTION, Decoding(**options), shifts))

    return run


def test_no_shift_and_a_zero_shift_equal_transformers_greedy_generate(family_model):
    model = family_model
    prompt = torch.tensor([model.prompt_ids(QUESTION, "chat")])
    output = model.module.generate(prompt, max_new_tokens=10, do_sample=False)
    expected = tuple(token for token in output[0, prompt.shape[1] :].tolist() if token != tiny.EOS)
    shift = reference.random_shift(model)
    zero, steered = answers(model, [reference.zero_shift(model), shift], prompt="chat")
    assert answers(model, prompt="chat")[0].ids == zero.ids == expected
    assert steered.ids != expected


def test_steered_rows_equal_a_naive_greedy_loop(tiny_model):
    shifts = [reference.random_shift(tiny_model, seed) for seed in range(3)]
    prompt = tiny_model.prompt_ids(QUESTION, "chat")
    for row, shift in zip(answers(tiny_model, shifts), shifts, strict=True):
        ids = ()
        for _ in range(10):
            logits, *_ = reference.run(tiny_model.module, prompt + ids, shift, len(prompt) - 1)
            ids += (int(logits[-1].argmax()),)
        assert row.ids == (ids[: len(row.ids)] if row.ended else ids)
        assert row.ids


def test_sampling_is_seeded_and_rows_differ_only_through_steering(tiny_model):
    zeros = [reference.zero_shift(tiny_model)] * 2
    first, second = answers(tiny_model, zeros, temperature=1, seed=1)
    assert [first] == [second] == answers(tiny_model, temperature=1, seed=1)
    assert [first] != answers(tiny_model, temperature=1, seed=2)


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_samples_follow_the_softmax(temperature):
    logits, rng = torch.tensor([[0.0, 1.0, 2.0]]), torch.Generator().manual_seed(0)
    draws = torch.cat([sample(logits, temperature, rng) for _ in range(3_000)])
    expected = (logits[0] / temperature).softmax(dim=0)
    torch.testing.assert_close(draws.bincount() / len(draws), expected, atol=0.025, rtol=0)


@pytest.mark.parametrize(
    ("script", "prompt", "text", "ended"),
    [
        (" No.</s>more", "qa", "No.", True),
        (" No.\nmore", "qa", "No.", True),
        (" No. Q: Why?", "qa", "No.", True),
        (" No.\nSo.</s>", "chat", "No.\nSo.", True),
        ("ab", "qa", "ab" * 6, False),
    ],
)
def test_where_an_answer_ends(script, prompt, text, ended, scripted):
    [row] = scripted(script, prompt=prompt, max_tokens=12)[-1]
    assert (row.text, row.ended) == (text, ended)


def test_a_finished_row_waits_unchanged_for_the_others(scripted):
    steps = [[row.text for row in rows] for rows in scripted("a</s>", "xyz</s>")]
    assert steps == [["a", "x"], ["a", "xy"], ["a", "xyz"], ["a", "xyz"]]


def test_every_stop_token_in_the_generation_config_counts(scripted, tiny_model, monkeypatch):
    stop = tiny_model.tokenizer.convert_tokens_to_ids("!")
    monkeypatch.setattr(tiny_model.module.generation_config, "eos_token_id", [tiny.PAD, stop])
    assert [row.text for row in scripted("a!b", "c</s>d")[-1]] == ["a", "c"]


def test_half_a_character_is_never_shown(scripted):
    assert [row.text for [row] in scripted("a字</s>")] == ["a", "a", "a", "a字", "a字"]


def test_an_abandoned_answer_blocks_and_steers_nobody(tiny_model):
    plain, hooks = answers(tiny_model), reference.hook_count(tiny_model.module)
    abandoned = generate(tiny_model, QUESTION, Decoding(), [reference.random_shift(tiny_model)])
    next(abandoned)
    assert not tiny_model._lock.locked()
    assert reference.hook_count(tiny_model.module) == hooks
    assert answers(tiny_model) == plain


def test_the_prompt_and_the_answer_must_fit_the_context_together(tiny_model):
    room = tiny.CONTEXT - len(tiny_model.prompt_ids(QUESTION, "chat"))
    next(generate(tiny_model, QUESTION, Decoding(max_tokens=room)))
    with pytest.raises(ItivizError, match="exceed this model's limit of 512"):
        answers(tiny_model, max_tokens=room + 1)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_kept_prompts_change_no_prediction_and_save_their_tokens(family):
    model, fed = tiny.causal(family), []
    prompts = [
        (5, 6, 7, 8),
        (5, 6, 7, 8),
        (5, 6, 9),
        (5, 6),
        (5, 6, 7, 8, *range(20, 32)),
        (5, 6, 7, 8, 20),
    ]
    expected = [model.step(torch.tensor([(*prompt, 40)]), None, None)[0] for prompt in prompts]
    model.module.get_input_embeddings().register_forward_pre_hook(
        lambda _, x: fed.append(x[0].numel())
    )
    for prompt, logits in zip(prompts, expected, strict=True):
        found, _ = model.step(torch.tensor([[40]]), model.prefill(prompt), None)
        np.testing.assert_allclose(found, logits, atol=1e-4)
    assert fed[:3] == [4, 1, 1]
    assert model.padding_notice or fed[3:7] == [1, 1, 1, 12]
