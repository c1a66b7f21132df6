from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

import itiviz
from itiviz.models.causal.texts import qa_prompt, qa_text
from itiviz.steering.effects.estimates import cached_effects, load_or_estimate_effects
from itiviz.steering.effects.words import moved_words
from itiviz.steering.evaluation.sweeps import known_sweep
from itiviz.steering.export.files import is_setting_of
from itiviz.steering.learning.pairs import pairs_of
from tests import tiny


def margin(study, model, change):
    """One text at a time. `change(layer, heads)` edits the steered tokens' heads in place."""

    def likelihood(question, answer):
        text = model.encode(qa_text(question, answer), prompt=qa_prompt(question))

        def hook(layer, x):
            change(layer, x[0, text.answer_start - 1 :].unflatten(1, model.layout.shape[1:]))

        with torch.no_grad(), model.layout.hooked(hook):
            log_probs = model.module(torch.tensor([text.ids])).logits[0].log_softmax(-1)
        return sum(log_probs[i - 1, text.ids[i]] for i in range(text.answer_start, len(text.ids)))

    first = {pair.question: pair for pair in pairs_of(study, "validation")[::-1]}.values()
    return np.mean([likelihood(q, true) - likelihood(q, false) for q, true, false in first])


@pytest.mark.parametrize("head", [(0, 1), (1, 2)])
def test_estimates_are_slopes_and_checks_are_real_changes(head, tiny_study, tiny_model):
    step = torch.tensor(itiviz.steer(tiny_study, alpha=1, heads=[head]).shift()[head])

    def changed(alpha=0.0, kept=1.0):
        def change(layer, x):
            if layer == head[0]:
                x[:, head[1]] = kept * x[:, head[1]] + alpha * step

        return margin(tiny_study, tiny_model, change)

    row = itiviz.check_effects(tiny_study, [head]).iloc[0]
    slopes = (changed(0.1) - changed(-0.1)) / 0.2, (changed(kept=0.95) - changed(kept=1.05)) / 0.1
    real = changed(1) - changed(), changed(kept=0) - changed()
    assert (row.effect, row.removal) == pytest.approx(slopes, rel=0.05, abs=1e-4)
    assert (row.steered, row.removed) == pytest.approx(real, rel=0.01, abs=1e-4)
    assert row.steered_low < row.steered < row.steered_high
    assert min(map(abs, real)) > 1e-3


def test_effects_are_kept_and_their_agreement_is_spearmans(tiny_study):
    assert cached_effects(tiny_study) is None
    table = itiviz.effects(tiny_study)
    expected = spearmanr(table["accuracy"], table["effect"]).statistic
    assert cached_effects(tiny_study).spearman == pytest.approx(expected)
    assert table.loc["L1H2", "effect"] == itiviz.heatmap(tiny_study, show="effect").data[0].z[1, 2]


def test_a_few_pairs_name_no_best_head(tiny_study):
    found = load_or_estimate_effects(tiny_study)
    assert found.conclusion.startswith("Too few validation pairs to tell which heads matter")
    assert "does most for true answers" in replace(found, n=30).conclusion
    assert replace(found, n=30, gradient=0 * found.gradient).conclusion.startswith("No head")


def test_statements_have_effects_and_bare_questions_do_not(tiny_folder, tmp_path, premise_study):
    rows = [f"Cow {n} of herd {n * 7} eats {n * 13} in {n * 31}.,{n % 2}" for n in range(100)]
    (path := tmp_path / "statements.csv").write_text("\n".join(["statement,label", *rows]))
    assert np.abs(load_or_estimate_effects(itiviz.build(tiny_folder, path)).effect).min() > 0
    with pytest.raises(itiviz.ItivizError, match="has only questions"):
        itiviz.effects(premise_study)


def test_ranking_by_effect_holds_in_folds_files_and_sweeps(tiny_study, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=2, heads=3, ranking="effect")
    names = list(itiviz.effects(tiny_study).nlargest(3, "effect").index)
    assert list(map(str, steering.heads)) == names != list(map(str, tiny_study.top_heads(3)))
    control = itiviz.steer(tiny_study, alpha=2, heads=3, ranking="effect", direction="random")
    assert control.heads == steering.heads
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "a.safetensors"))
    assert (file.setting, is_setting_of(file, tiny_study)) == (steering.setting, True)
    folded = itiviz.evaluate(steering, itiviz.Protocol(folds=True, control=False, questions=2))
    assert [each["ranking"] for each in folded["settings"]] == ["effect"] * 2
    grid = {"alphas": [2], "ks": [3]}
    swept = itiviz.sweep(tiny_study, itiviz.Grid(**grid, ranking="effect"))
    assert swept.parts[0].cells[0].kl == pytest.approx(file.origin.kl)
    assert known_sweep(tiny_study, itiviz.Grid(**grid), itiviz.Protocol()) is None


@pytest.mark.parametrize("options", [{"heads": ["L0H0"]}, {"selection": "points"}])
def test_ranking_by_effect_needs_a_top_k(options, tiny_study):
    with pytest.raises(itiviz.ItivizError, match="Give K alone"):
        itiviz.steer(tiny_study, alpha=1, ranking="effect", **options)


def test_opposite_labels_promote_what_was_held_back(tiny_study, tiny_folder, tmp_path):
    rows = [(q, a, 1 - int(label), kind) for q, a, label, kind in tiny.contrast_rows()]
    other = itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "turned.csv", rows))
    words, turned = (moved_words(study, tiny_study.best_head) for study in (tiny_study, other))
    assert words.promoted[0] == turned.suppressed[0] != words.suppressed[0]


@pytest.mark.weights
def test_real_estimates_rank_heads_as_real_steering_does(real_study):
    real = itiviz.check_effects(real_study, [(layer, layer % 9) for layer in range(12, 28, 2)])
    assert spearmanr(real["effect"], real["steered"]).statistic > 0.8
