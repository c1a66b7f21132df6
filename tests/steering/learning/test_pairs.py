"""Which answers are set against each other, and which of their tokens are scored."""

from itertools import compress

import numpy as np
import pytest
import torch

import itiviz
from itiviz.cache import tensors
from itiviz.migration.pairs import are_offsets_outdated
from itiviz.models.causal.gradients import DifferentiableScorer
from itiviz.steering.effects.estimates import cached_effects, load_or_estimate_effects
from itiviz.steering.learning.loss_terms import LossTermBatches, scored_margin
from itiviz.steering.learning.offsets import has_offsets, load_offsets
from itiviz.steering.learning.pairs import CrossPair, Pair, pairs_of
from tests import tiny

OPENING = "Thank you very much for asking, and my considered answer is: "


@pytest.fixture
def build(tiny_folder, tmp_path):
    def build(rows):
        path = tiny.write_contrast(tmp_path / "a.csv", [(*row, "") for row in rows])
        return itiviz.build(tiny_folder, path, kind="contrast")

    return build


def singles(is_true=lambda n: n % 2):
    """80 questions with one answer each. A few have the opposite one too."""
    rows = [
        (f"Is {n}?", f"{'yes' if is_true(n) else 'no'} {n}", int(is_true(n))) for n in range(80)
    ]
    return [*rows, *((question, "maybe", 1 - label) for question, _, label in rows[:3])]


def two_sided(true, false):
    return [(f"Is {n}?", *side) for n in range(30) for side in ((true, 1), (false, 0))]


def scores(model, items):
    frozen = DifferentiableScorer(model, range(2))
    return torch.cat([*frozen.scores(items, torch.zeros(model.layout.shape))]).tolist()


@pytest.mark.parametrize("is_true", [lambda n: n % 2, lambda n: n % 4 > 0], ids=["even", "uneven"])
def test_singly_labelled_answers_are_used_each_with_its_own_question(is_true, build):
    study = build(singles(is_true))
    rows = {row.cells[:3] for row in compress(study.dataset.rows, study.split.train)}
    pairs = pairs_of(study, "train")
    used = {(p.question, p.true, True) for p in pairs}
    used |= {(p.false_question, p.false, False) for p in pairs}
    assert {type(pair) for pair in pairs} == {Pair, CrossPair}
    assert used <= rows
    assert len(used) >= 0.8 * len(rows)


@pytest.mark.usefixtures("few_rounds")
def test_learn_says_how_many_pairs_it_used(build, run, record):
    study = build(singles())
    options = "--model", study.model.name, "--data", study.recipe.data, "--kind", "contrast"
    count = record("learn", *options)["pairs"]
    assert count == len(pairs_of(study, "train")) > 20
    assert f"{count} to train" in run("learn", *options)[1]
    assert load_or_estimate_effects(study).n > 3


@pytest.mark.parametrize(
    "pair",
    [
        Pair("Is 1?", OPENING + "yes, it is.", OPENING + "no."),
        Pair("Is 1?", OPENING + "yes", OPENING + "yes and no"),
        CrossPair("Is 1?", "Yes.", "No.", "Is 22?"),
    ],
)
def test_the_margin_is_that_of_the_whole_answers(pair, tiny_model):
    texts = [
        tiny_model.encode_choice(pair.question, pair.true),
        tiny_model.encode_choice(pair.false_question, pair.false),
    ]
    true, false = tiny_model.answer_scores(texts)
    assert scores(tiny_model, [scored_margin(tiny_model, pair, "")]) == pytest.approx(
        [true - false], abs=1e-3
    )


def test_the_loss_terms_reach_a_late_difference(tiny_model):
    batches = LossTermBatches(tiny_model, [Pair("Is 1?", OPENING + "yes", OPENING + "no")], [], "")
    (term,) = batches.toward_false(0)
    assert tiny_model.tokenizer.decode(term.scored.texts[0].ids).endswith("answer is: n")


def test_answers_that_do_not_differ_are_refused(build):
    study = build(two_sided("Yes.", "Yes."))
    with pytest.raises(itiviz.ItivizError, match="do not differ"):
        itiviz.effects(study)
    with pytest.raises(itiviz.ItivizError, match="do not differ"):
        itiviz.steer(study, direction="learned")


@pytest.mark.parametrize(
    ("rows", "stands"),
    [
        (two_sided("Yes. " + OPENING, "No. " + OPENING), True),
        (two_sided("It is so, as we all do say: yes", "It is so, as we all do say: no, no"), True),
        (two_sided(OPENING + "yes", OPENING + "no"), False),
        (singles(), False),
    ],
    ids=["early", "short in tokens", "late", "singles"],
)
def test_what_an_earlier_release_stored_is_served_only_if_it_still_stands(rows, stands, build):
    study = build(rows)
    effect = load_or_estimate_effects(study).effect
    assert np.abs(effect).max() > 1e-3
    (path,) = study.folder.glob("effects-*")
    arrays = tensors.read(path)
    assert not are_offsets_outdated(study, arrays)
    del arrays["revision"]
    tensors.write(path, {**arrays, "gradient": 0 * arrays["gradient"]})
    assert (cached_effects(study) is not None) == stands
    assert are_offsets_outdated(study, arrays) != stands
    np.testing.assert_allclose(
        load_or_estimate_effects(study).effect, 0 if stands else effect, atol=1e-5
    )


@pytest.mark.usefixtures("few_rounds")
def test_offsets_from_too_few_pairs_still_open_and_are_learned_again(build):
    study = build(singles())
    ones = np.ones(study.array("weight").shape, dtype=np.float32)
    stored = {"true": ones, "false": -ones, "ranking": np.array([[1, 0]])}
    tensors.write(study.folder / "learned.safetensors", stored)
    np.testing.assert_allclose(load_offsets(study).true, ones)
    assert not has_offsets(study)
    assert not np.allclose(itiviz.steer(study, direction="learned").shift(), ones)
    assert has_offsets(study)
