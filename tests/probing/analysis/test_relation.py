from itertools import combinations, product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import itiviz
from itiviz.figures.heatmap import compared
from itiviz.figures.transfers import transfer_matrix
from itiviz.probing.analysis.relation import overlap, transfer
from itiviz.probing.analysis.summaries import about_transfer
from itiviz.probing.study.study import Head
from tests import tiny


def test_both_chances_equal_a_count_of_all_draws():
    first = (Head(0, 0), Head(0, 1), Head(1, 2))
    second = (Head(0, 1), Head(1, 2), Head(1, 3))
    every = [Head(*cell) for cell in product(range(3), range(4))]
    draws = list(combinations(every, 3))
    alike = [draw for draw in draws if [head.layer for head in draw] == [0, 1, 1]]
    found = overlap(first, second, (3, 4))
    assert found.shared == (Head(0, 1), Head(1, 2))
    for pool, mean, p in (
        (draws, found.chance, found.p),
        (alike, found.layer_chance, found.layer_p),
    ):
        shared = np.array([len(set(draw) & set(first)) for draw in pool])
        assert (mean, p) == pytest.approx((shared.mean(), (shared >= 2).mean()))


def test_opposite_labels_give_the_same_heads_turned_round(premise_study, tiny_folder, tmp_path):
    path = tiny.write_premises(tmp_path / "b.csv", range(100, 160))
    path.write_text(path.read_text().replace("flawed,sound", "sound,flawed"))
    other = itiviz.build(tiny_folder, path)
    relation = itiviz.compare_studies(premise_study, other, k=4)
    assert relation.median_angle > 150
    for each in relation.transfers:
        assert each.auroc.mean == pytest.approx(float(each.probes == each.data), abs=0.05)
    assert [each.is_inverted for each in relation.transfers] == [False, True, True, False]
    assert "inverted for A on B (AUROC 0.0" in about_transfer(relation)
    assert "inverted" not in about_transfer(itiviz.compare_studies(other, other))


def test_the_matrix_has_the_probes_down_the_side(tiny_study, premise_study, tiny_folder, tmp_path):
    third = itiviz.build(tiny_folder, tiny.write_premises(tmp_path / "b.csv", range(100, 160)))
    relation = itiviz.compare_studies(tiny_study, premise_study, third, k=2)
    (cells,) = transfer_matrix(relation, dict.fromkeys(relation.letters, "<i>")).data
    expected = transfer(tiny_study, third, tiny_study.top_heads(2)).auroc.mean
    assert cells.z[0, 2] == pytest.approx(expected)
    assert cells.x == tuple(f"<b>{letter}</b> &lt;i&gt;" for letter in "ABC")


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
