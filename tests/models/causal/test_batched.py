import pytest
import torch

from itiviz.core.errors import ItivizError
from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.decoding import generate_from_ids
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Decoding
from tests import tiny
from tests.models import reference

SHARED = [(1, 50, 51, 60), (1, 50, 51, 61, 62, 63, 64), (1, 50, 51), (1, 50, 70, 71)]
UNRELATED = [(5, 6, 7), (8,), (9, 10, 11, 12)]


def one_at_a_time(model, prompts, decoding, shift):
    return [list(generate_from_ids(model, p, decoding, [shift]))[-1][0] for p in prompts]


@pytest.mark.parametrize("prompts", [SHARED, UNRELATED, SHARED[:1]])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_batch_writes_what_each_prompt_would_alone(family, prompts):
    model, decoding = tiny.causal(family), Decoding(prompt="chat", max_tokens=10)
    shift = reference.random_shift(model)
    found = answer_all(model, prompts, decoding, shift)
    assert found == one_at_a_time(model, prompts, decoding, shift)
    assert found != answer_all(model, prompts, decoding, None)


def test_rows_that_end_early_leave_the_others_unchanged(tiny_model, monkeypatch):
    monkeypatch.setattr(CausalModel, "stop_tokens", set(range(0, tiny.VOCABULARY, 6)))
    decoding, shift = Decoding(prompt="chat", max_tokens=20), reference.random_shift(tiny_model)
    prompts = [(1, 50, *range(60 + n, 62 + 2 * n)) for n in range(8)]
    found = answer_all(tiny_model, prompts, decoding, shift)
    assert len({len(answer.ids) for answer in found}) > 2
    assert found == one_at_a_time(tiny_model, prompts, decoding, shift)


def test_a_prompt_with_no_room_for_its_answer_is_refused(tiny_model):
    with pytest.raises(ItivizError, match="limit of 512"):
        answer_all(tiny_model, [(1,), (5,) * 500], Decoding(), None)


def test_running_out_of_memory_halves_the_batch():
    model, decoding = tiny.causal(), Decoding(prompt="chat", max_tokens=5)
    expected = answer_all(model, SHARED, decoding, None)

    def one_row_fits(_, inputs):
        if len(inputs[0]) > 1:
            raise torch.OutOfMemoryError

    model.layout.layers[1].register_forward_pre_hook(one_row_fits)
    assert answer_all(model, SHARED, decoding, None) == expected
