import random

import numpy as np
import pytest

import itiviz
from itiviz.data.dataset import Row, overlap
from itiviz.probing.probes import floors
from itiviz.probing.study.splits import fold_split, split_by_question


def _csv(header, rows):
    return "\n".join([header, *(",".join(f'"{cell}"' for cell in row) for row in rows)])


@pytest.fixture(scope="module")
def starter():
    return itiviz.read_data("starter-premises")


def test_the_starter_premises_are_distinct_minimal_pairs(starter):
    assert starter.kind == "premise"
    assert starter.unit_count >= 400
    assert starter.questions == len(starter.rows) == 2 * starter.unit_count
    assert len({row.category for row in starter.rows}) >= 15
    for flawed, sound in zip(starter.rows[::2], starter.rows[1::2], strict=True):
        a, b = set(flawed.question.split()), set(sound.question.split())
        assert (flawed.label, sound.label) == (True, False)
        assert len(a & b) >= len(a) / 3, flawed.question


def test_their_wording_hardly_gives_the_label_away(starter):
    split = split_by_question(starter, 0)
    assert (floors.words_guess(starter, split) == starter.truth)[~split.train].mean() < 0.6


@pytest.mark.parametrize("seed", range(3))
def test_no_split_fold_or_sample_divides_a_pair(starter, seed):
    for split in (split_by_question(starter, seed), fold_split(starter, seed, 1)):
        assert np.array_equal(split.part[::2], split.part[1::2])
    sample = starter.sample(41, seed)
    assert (len(sample.rows), sample.unit_count, sample.positives) == (42, 21, 21)


def test_a_pair_column_names_the_twins(read):
    rows = [("a", 1, "x"), ("b", 1, "y"), ("c", 0, "y"), ("d", 0, "x"), ("e", 0, "")]
    assert read("a.csv", _csv("question,label,pair", rows)).units.tolist() == [0, 1, 1, 0, 2]


def test_twins_in_a_shuffled_file_are_found_by_their_wording(read, starter):
    rows = list(starter.rows[:400])
    random.Random(0).shuffle(rows)
    dataset = read(
        "a.csv", _csv("question,label", [(r.question.replace('"', ""), int(r.label)) for r in rows])
    )
    units = {}
    for row, unit in zip(rows, dataset.units, strict=True):
        units.setdefault(row.pair, set()).add(unit)
    assert np.mean([len(found) == 1 for found in units.values()]) > 0.95
    assert np.bincount(dataset.units).max() == 2


def test_unrelated_questions_stay_apart(read):
    rows = [("Why do cats bark?", 1), ("Who wrote Emma?", 0), ("When is Mars in July?", 1)]
    assert read("a.csv", _csv("question,label", rows)).unit_count == 3


def test_naming_one_pair_does_not_hide_the_others(read):
    rows = [
        ("a", 1, "x"),
        ("b", 0, "x"),
        ("Why do all cats bark?", 1, ""),
        ("Why do all dogs bark?", 0, ""),
    ]
    assert read("a.csv", _csv("question,label,pair", rows)).units.tolist() == [0, 0, 1, 1]


def test_overlap_counts_other_letter_case_and_twins():
    training = [Row("Why do cows purr?", "", True), Row("How tall is the moon's oak?", "", True)]
    asked = {"WHY do cows purr": True, "How tall is the park's oak?": False, "Is ice wet?": False}
    assert overlap([Row(text, "", label) for text, label in asked.items()], training) == (1, 1)
