import shutil
import subprocess
import sys

import numpy as np
import pytest

from itiviz.core.errors import DamagedFileError, ItivizError
from itiviz.data.catalog import read_data
from itiviz.probing.study.study import ARRAYS, Head, rank_heads


def test_a_head_is_written_and_read_back():
    assert str(Head(12, 3)) == "L12H3"
    assert Head.parse("L12H3") == Head.parse(" l12h3 ") == (12, 3)


@pytest.mark.parametrize("text", ["", "12.3", "L-1H0", "L1", "L1H2x", "L1234567H1"])
def test_other_text_is_not_a_head(text):
    with pytest.raises(ItivizError, match="like L12H3"):
        Head.parse(text)


def test_heads_rank_best_first_and_ties_go_to_the_earlier():
    accuracy = np.random.default_rng(0).choice([0.5, 0.6, 0.9], size=(5, 7))
    assert list(rank_heads(accuracy)) == sorted(np.ndindex(5, 7), key=lambda at: -accuracy[at])


def test_top_heads_are_chosen_on_validation_accuracy(tiny_study):
    chosen = [tiny_study.accuracy[head] for head in tiny_study.top_heads(5)]
    assert chosen == sorted(tiny_study.accuracy.flat, reverse=True)[:5]
    for k in (0, 9):
        with pytest.raises(ItivizError, match="between 1 and 8"):
            tiny_study.top_heads(k)


@pytest.mark.parametrize("head", [(2, 0), (0, 4), (-1, 0), (0, -1)])
def test_a_head_that_the_model_lacks_is_refused(head, tiny_study):
    assert tiny_study.checked((1, 3)) == Head(1, 3)
    with pytest.raises(ItivizError, match="layers 0 to 1 and heads 0 to 3"):
        tiny_study.checked(head)


def test_a_study_keeps_its_rows_and_needs_no_activations_for_a_heatmap(tiny_study, contrast_csv):
    shutil.rmtree(tiny_study.activations.folder)
    assert tiny_study.dataset == read_data(contrast_csv)
    assert tiny_study.accuracy.shape == (2, 4)
    assert tiny_study.title == "tiny-llama on sums.csv"


def test_callers_cannot_alter_a_shared_study(tiny_study):
    with pytest.raises(ValueError, match="read-only"):
        tiny_study.accuracy[0, 0] = 1


def test_damaged_arrays_are_reported_on_first_use(tiny_study):
    (tiny_study.folder / ARRAYS).write_bytes(b"")
    with pytest.raises(DamagedFileError, match="Build the study again"):
        tiny_study.top_heads(1)


def test_opening_a_study_imports_nothing_heavy(tiny_study, pytestconfig):
    script = f"""
import sys
import itiviz
study = itiviz.open_study({tiny_study.id!r})
study.activations.read(*study.best_head), study.dataset
print(study.best_head, *{{"torch", "transformers", "sklearn"}} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert output.decode().split() == [str(tiny_study.best_head)]
