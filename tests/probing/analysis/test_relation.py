from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import itiviz
from itiviz.core.stats import Estimate
from itiviz.figures.heatmap import compared
from itiviz.figures.transfers import transfer_matrix
from itiviz.probing.analysis.relation import Relation, transfer, with_ties
from itiviz.probing.analysis.similarity import overlap
from itiviz.probing.analysis.summaries import describe_overlap, describe_transfer
from tests import tiny


def opposite_studies(model, folder, pairs):
    first = tiny.write_premises(folder / "a.csv", range(pairs))
    second = tiny.write_premises(folder / "b.csv", range(200, 200 + pairs))
    second.write_text(second.read_text().replace("flawed,sound", "sound,flawed"))
    return itiviz.build(model, first), itiviz.build(model, second)


def test_six_test_questions_give_no_conclusion(tiny_folder, tmp_path):
    relation = itiviz.compare_studies(*opposite_studies(tiny_folder, tmp_path, pairs=30), k=4)
    assert [each["inverted"] for each in relation.record()["transfers"]] == [False] * 4
    assert describe_transfer(relation) == (
        "Too few test questions to tell whether the probes carry over: at most 6, where 30 are "
        "needed."
    )
    assert describe_overlap(relation).endswith("to conclude anything: 5, where 30 are needed.")


def test_an_overlap_among_tied_heads_is_not_called_chance(tiny_study):
    """188 heads of A tie. Its top 32 miss B's, which all lie among the tied ones."""

    def study(accuracy):
        made = replace(tiny_study, saved_estimates={"validation": Estimate(1, 1, 1, 40)})
        arrays = {"validation": accuracy, "validation_loss": rising, "weight": np.ones((32, 15, 1))}
        vars(made)["_arrays"] = arrays
        return made

    rising = np.linspace(0.6, 0.9, 480).reshape(32, 15)
    place = np.random.default_rng(0).permutation(480).reshape(32, 15)
    first = study(np.where(place < 188, 1, rising))
    second = study(np.where(place < 188, rising + 0.05, 0.5))
    tops = first.top_heads(32), second.top_heads(32)
    found = overlap(*tops, (32, 15))
    relation = with_ties(Relation((first, second), tops, "mass-mean", found, rising, ()))
    assert (len(found.shared), len(relation.tied_overlap.shared)) == (0, 32)
    assert "188 heads tie at 100.0%" in describe_overlap(relation)
    assert "the overlap is more than" in describe_overlap(relation)


def test_opposite_labels_give_the_same_heads_turned_round(tiny_folder, tmp_path):
    study, other = opposite_studies(tiny_folder, tmp_path, pairs=150)
    relation = itiviz.compare_studies(study, other, k=4)
    assert relation.median_angle > 150
    for each in relation.transfers:
        assert each.auroc.mean == pytest.approx(float(each.probes == each.data), abs=0.05)
    assert [each.is_inverted for each in relation.transfers] == [False, True, True, False]
    assert "inverted for A on B (AUROC 0.0" in describe_transfer(relation)
    assert "inverted" not in describe_transfer(itiviz.compare_studies(other, other))


def test_the_matrix_has_the_probes_down_the_side(tiny_study, premise_study, tiny_folder, tmp_path):
    third = itiviz.build(tiny_folder, tiny.write_premises(tmp_path / "<i>.csv", range(100, 160)))
    relation = itiviz.compare_studies(tiny_study, premise_study, third, k=2)
    (cells,) = transfer_matrix(relation).data
    expected = transfer(tiny_study, third, tiny_study.top_heads(2)).auroc.mean
    assert cells.z[0, 2] == pytest.approx(expected)
    assert cells.x == ("<b>A</b> sums.csv", "<b>B</b> cats.csv", "<b>C</b> &lt;i&gt;.csv")


def test_one_heads_transfer_to_its_own_rows_is_its_test_accuracy(tiny_study):
    head, test = tiny_study.best_head, tiny_study.split.test
    found = transfer(tiny_study, tiny_study, (head,))
    logit = tiny_study.activations.read(*head)[0] @ tiny_study.array("weight")[head]
    assert found.accuracy.mean == pytest.approx(tiny_study.test_accuracy[head])
    assert found.auroc.mean == pytest.approx(
        roc_auc_score(tiny_study.dataset.truth[test], logit[test])
    )


def test_rows_that_the_probes_have_seen_are_left_out(premise_study, tiny_folder, premise_csv):
    other = itiviz.build(tiny_folder, premise_csv, seed=1)
    unseen = (other.split.test & premise_study.split.test).sum()
    assert (
        0
        < transfer(premise_study, other, other.top_heads(2)).rows
        == unseen
        < other.split.test.sum()
    )


def test_the_heatmaps_share_a_scale_and_the_third_is_their_difference(tiny_study, premise_study):
    a, b, difference = (
        f.data[0] for f in compared(itiviz.compare_studies(tiny_study, premise_study))
    )
    assert (a.zmin, a.zmax) == (b.zmin, b.zmax)
    assert difference.zmin == -difference.zmax
    np.testing.assert_allclose(difference.z, tiny_study.accuracy - premise_study.accuracy)


def test_two_models_are_refused_by_name(premise_study, premise_csv, tmp_path):
    other = itiviz.build(tiny.save(tmp_path / "second", seed=1), premise_csv)
    with pytest.raises(itiviz.ItivizError, match=r"tiny-llama and one of .*second"):
        itiviz.compare_studies(premise_study, other)
