import random

import numpy as np
import pytest

import itiviz
from itiviz.data import pairs
from itiviz.data.dataset import Dataset, Row
from itiviz.data.twins import LARGEST_GROUP, twin_groups


def villages(count, template="The village of {} lies on the river {}."):
    """(text, label, village), shuffled, with a true and a false river for each."""
    rng = random.Random(0)
    names = ["".join(rng.choices("aeioulmnrst", k=9)) for _ in range(count + 12)]
    rows = [
        (template.format(name, river), label, name)
        for name in names[12:]
        for label, river in zip((True, False), rng.sample(names[:12], 2), strict=True)
    ]
    return rng.sample(rows, len(rows))


def parted(rows, groups):
    return len({(row[2], group) for row, group in zip(rows, groups, strict=True)}) - len(rows) // 2


def test_twins_are_joined_without_joining_the_whole_template():
    rows = villages(500)
    groups = twin_groups([row[0] for row in rows], np.array([row[1] for row in rows]))
    assert parted(rows, groups) == 0
    assert np.bincount(groups).max() <= LARGEST_GROUP
    assert len(set(groups)) > 450


def test_unlike_texts_stay_apart():
    texts = ["Bees make honey.", "Iron rusts in damp air.", "Owls hunt at night.", "?!"] * 10
    assert len(set(twin_groups(texts, np.arange(40) % 2 == 0))) == 4


@pytest.mark.parametrize("limit", [None, 60])
def test_a_study_keeps_twins_in_one_split(limit, tiny_folder, tmp_path):
    rows = villages(60)
    (file := tmp_path / "a.csv").write_text(
        "statement,label\n" + "".join(f"{text},{label}\n" for text, label, _ in rows)
    )
    study = itiviz.build(tiny_folder, file, limit=limit)
    village = np.array([row.answer.split()[3] for row in study.dataset.rows])
    parts = [
        set(village[part]) for part in (study.split.train, study.split.validation, study.split.test)
    ]
    assert all(parts)
    assert sum(map(len, parts)) == len(set(village)) == len(village) // 2


def test_a_large_premise_set_is_paired_without_comparing_every_pair(monkeypatch):
    monkeypatch.setattr(pairs, "_EVERY_PAIR_ROWS", 100)
    monkeypatch.delattr(pairs, "_mutual_nearest_neighbours")
    rows = villages(200, "Why does {} lie on the river {}?")
    units = Dataset("premise", tuple(Row(text, "", label) for text, label, _ in rows)).units
    assert parted(rows, units) == 0
    assert len(set(units)) > 180
