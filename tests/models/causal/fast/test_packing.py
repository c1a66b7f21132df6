import torch
from hypothesis import example, given
from hypothesis import strategies as st

from itiviz.models.causal.fast import packing
from itiviz.models.causal.fast.packing import Tokens

# Two token values, so that sequences often share a prefix or repeat.
ids = st.lists(st.integers(3, 4), min_size=1, max_size=7).map(tuple)
sequences = st.lists(st.builds(Tokens, ids, st.integers(1, 4)), min_size=1, max_size=8)
SAME_TEXT_STEERED_APART = [Tokens((3, 4, 3, 4), 2), Tokens((3, 4, 3, 4), 4)]


def steered(sequence):
    return [i >= sequence.answer_start - 1 for i in range(len(sequence.ids))]


@given(sequences)
@example(SAME_TEXT_STEERED_APART)
def test_paths_recover_each_sequence_and_its_steered_positions(sequences):
    for batch in (packing.prefix_tree(sequences, torch.float32), packing.padded(sequences)):
        for sequence, path in zip(sequences, batch.paths, strict=True):
            assert tuple(batch.inputs["input_ids"].flatten()[path].tolist()) == sequence.ids
            assert batch.steered.flatten()[path].tolist() == steered(sequence)


@given(sequences, st.sampled_from([torch.float32, torch.float16, torch.bfloat16]))
def test_a_token_in_a_tree_sees_its_own_past_through_an_additive_mask(sequences, dtype):
    batch = packing.prefix_tree(sequences, dtype)
    mask = batch.inputs["attention_mask"][0, 0]
    assert mask.dtype == dtype
    assert set(mask.unique().tolist()) <= {0, torch.finfo(dtype).min}
    for path in batch.paths:
        assert batch.inputs["position_ids"][0, path].tolist() == list(range(len(path)))
        for position, node in enumerate(path):
            assert (mask[node] == 0).nonzero().flatten().tolist() == path[: position + 1]


def test_answers_share_their_question():
    answers = [Tokens((1, 2, 3, 4, answer), 4) for answer in (5, 6, 7)]
    assert packing.prefix_tree(answers, torch.float32).inputs["input_ids"].shape == (1, 7)
    assert list(packing.chunks(answers, 7, shared=True)) == [answers]
    assert list(packing.chunks(answers, 10, shared=False)) == [answers[:2], answers[2:]]


@given(sequences, st.integers(1, 20))
@example(SAME_TEXT_STEERED_APART, 5)
def test_chunks_keep_order_and_their_trees_fit_the_budget(sequences, budget):
    chunks = list(packing.chunks(sequences, budget, shared=True))
    assert [sequence for chunk in chunks for sequence in chunk] == sequences
    for chunk in chunks:
        assert len(chunk) == 1 or packing.prefix_tree(chunk, torch.half).steered.numel() <= budget
