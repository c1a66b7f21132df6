"""What was saved in format 2 keeps opening, with the same numbers."""

import shutil
from pathlib import Path

import pytest

import itiviz
from itiviz.steering.export.files import is_setting_of
from itiviz.steering.results.kinds import Evaluation
from itiviz.steering.results.saved import find_result

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILE, MODEL = FIXTURES / "format-2" / "steering.safetensors", FIXTURES / "format-1" / "model"


def test_the_steering_file_has_both_offsets():
    file = itiviz.load_steering(FILE, MODEL)
    assert (file.alpha, file.direction) == (-0.5, "learned")
    assert file.setting.heads == ("L1H2", "L1H0", "L1H1")
    assert file.shift()[1, 2, :3] == pytest.approx([-0.012678, -0.340119, 0.041987], abs=1e-6)
    assert file.at(1).shift()[1, 2, :3] == pytest.approx(
        [-0.015453, -0.258896, -0.011987], abs=1e-6
    )


def test_a_study_keeps_its_offsets(cache_dir):
    shutil.copytree(FIXTURES / "format-1" / "cache", cache_dir)
    (study,), file = itiviz.studies(), itiviz.load_steering(FILE, MODEL)
    assert not is_setting_of(file, study)
    shutil.copy(FILE.with_name("learned.safetensors"), study.folder)
    assert is_setting_of(file, study)


def test_a_record_with_a_checksum_opens():
    result = find_result(Evaluation, FILE.with_name("evaluation.json"))
    assert (result.study, result.kl) == ("e3547b063b33ad9d", pytest.approx(0.034996, abs=1e-6))
