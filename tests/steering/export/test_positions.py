"""`steered` outside `generate`: the positions of the app, or a refusal."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
import torch

import itiviz
from itiviz import ItivizError
from tests import tiny
from tests.models import reference

PROMPT, ANSWER = (1, 50, 51, 52, 53), (60, 61, 62)
SHORT_PROMPT = (1, 70, 71)
TEXT, SHORT_TEXT = PROMPT + ANSWER, SHORT_PROMPT + ANSWER
IDS = torch.tensor([TEXT])

# Harnesses still call the cache by its older name.
pytestmark = pytest.mark.filterwarnings("ignore:`past_key_values` is deprecated")


@pytest.fixture
def file(tiny_study, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=5, heads=6)
    return itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "s.safetensors"))


@pytest.fixture
def module():
    return tiny.module().requires_grad_(False)


def expected(file, text=TEXT, prompt=PROMPT):
    return reference.run(tiny.module(), text, file.intervention(), len(prompt) - 1)[0]


def padded(texts, side):
    width = max(map(len, texts))
    pads = [(tiny.PAD,) * (width - len(text)) for text in texts]
    rows = [p + t if side == "left" else t + p for p, t in zip(pads, texts, strict=True)]
    ids = torch.tensor(rows)
    return {"input_ids": ids, "attention_mask": (ids != tiny.PAD).long()}


def loop(module, use_cache, **options):
    """Six greedy tokens, written by hand."""
    ids = fed = torch.tensor([PROMPT])
    cache = None
    for _ in range(6):
        output = module(fed, past_key_values=cache, use_cache=use_cache, **options)
        token = output.logits[:, -1:].argmax(-1)
        ids, cache = torch.cat([ids, token], dim=1), output.past_key_values
        fed = token if use_cache else ids
    return ids.tolist()


def generate(module, inputs=None, **options):
    inputs = inputs or {"input_ids": torch.tensor([PROMPT])}
    settings = {"max_new_tokens": 6, "eos_token_id": None, "do_sample": False}
    return module.generate(**inputs, **settings, **options).tolist()


@pytest.mark.parametrize("options", [{}, {"use_cache": False}, {"labels": IDS}])
def test_a_pass_that_does_not_say_where_the_answer_starts_is_refused(options, file, module):
    with itiviz.steered(module, file), pytest.raises(ItivizError, match=r'`positions`.*"all"'):
        module(IDS, **options)


@pytest.mark.parametrize("positions", [5, [5], torch.tensor([5]), [False] * 4 + [True] * 4])
def test_given_positions_score_an_answer_as_the_app_does(positions, file, module):
    with itiviz.steered(module, file, alpha=-2, positions=positions):
        reference.assert_close(module(IDS).logits[0], expected(file.at(-2)))


def test_all_and_a_served_steering_cover_the_prompt_too(file, module):
    served = replace(file, on_prompt=True)
    for steering, positions in ((file, "all"), (served, None), (served, 5)):
        with itiviz.steered(module, steering, positions=positions):
            reference.assert_close(module(IDS).logits[0], expected(file, prompt=PROMPT[:1]))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("told_by", ["lengths", "labels"])
def test_each_row_of_a_padded_batch_has_its_own_prompt(told_by, side, file, module):
    batch = padded([TEXT, SHORT_TEXT], side)
    positions = [len(PROMPT), len(SHORT_PROMPT)]
    if told_by == "labels":
        ids, positions = batch["input_ids"], None
        batch["labels"] = ids.where(torch.isin(ids, torch.tensor(ANSWER)), -100)
    with itiviz.steered(module, file, positions=positions):
        long, short = module(**batch).logits
    short = short[batch["attention_mask"][1].bool()]
    reference.assert_close(long, expected(file))
    reference.assert_close(short[:-1], expected(file, SHORT_TEXT, SHORT_PROMPT)[:-1])


def test_a_prompt_and_then_its_cache_need_no_positions(file, module):
    with itiviz.steered(module, file):
        first = module(torch.tensor([PROMPT]), logits_to_keep=1)
        rest = module(torch.tensor([ANSWER]), past_key_values=first.past_key_values)
    logits = torch.cat([first.logits[0], rest.logits[0]])
    reference.assert_close(logits, expected(file)[len(PROMPT) - 1 :])


@pytest.mark.parametrize("use_cache", [True, False])
def test_a_hand_written_loop_equals_generate(use_cache, file, module):
    with itiviz.steered(module, file):
        wanted = generate(module)
    assert wanted != generate(module)
    for positions in (5, [5], [[False] * 4 + [True]]):
        with itiviz.steered(module, file, positions=positions):
            assert loop(module, use_cache) == wanted


def test_a_loop_that_reads_its_own_answer_again_is_not_taken_for_new_prompts(file, module):
    with itiviz.steered(module, file):
        assert loop(module, True, logits_to_keep=1) == generate(module)
        with pytest.raises(ItivizError, match="`positions`"):
            loop(module, False, logits_to_keep=1)


def test_beams_with_left_padding_are_steered_as_each_prompt_alone(file, module):
    batch = padded([PROMPT, SHORT_PROMPT], "left")
    with itiviz.steered(module, file):
        (alone,) = generate(module, padded([SHORT_PROMPT], "left"), num_beams=2)
    for positions, use_cache in ((None, True), (None, False), ([5, 3], True)):
        with itiviz.steered(module, file, positions=positions):
            found = generate(module, batch, num_beams=2, use_cache=use_cache)
        assert found[1][-6:] == alone[-6:]


def test_threads_that_generate_at_once_keep_their_own_prompts(file, module):
    batches = [padded([prompt], "left") for prompt in (PROMPT, SHORT_PROMPT)]
    both_started = Barrier(2, timeout=60)

    def in_step(_, scores):
        both_started.wait()
        return scores

    with itiviz.steered(module, file), ThreadPoolExecutor(2) as threads:
        wanted = [generate(module, batch) for batch in batches]
        found = threads.map(lambda b: generate(module, b, logits_processor=[in_step]), batches)
        assert list(found) == wanted


def test_positions_that_cannot_be_right_are_refused(file, module):
    causes = [
        *((bad, "must be the prompt's") for bad in ("last", 2.5, True, [], [[0, 1]], {})),
        (0, "at least 1"),
        ([False] * 8, "marks no token"),
        (9, "has only 8"),
        ([5, 7], "has only 6"),
        (7, "ends in padding"),
        ([5, 3, 3], "3 rows, and the batch has 2"),
        ([True] * 9, "covers 9 tokens"),
        ([True, False], "covers 2 tokens"),
    ]
    for positions, cause in causes:
        with (
            pytest.raises(ItivizError, match=cause),
            itiviz.steered(module, file, positions=positions),
        ):
            module(**padded([TEXT, SHORT_TEXT], "right"))
    assert reference.hook_count(module) == reference.hook_count(tiny.module())
