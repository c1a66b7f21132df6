"""A user's own shifts that were saved in format 3 keep opening, with the same numbers."""

from pathlib import Path

import pytest

import itiviz

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILE, MODEL = FIXTURES / "format-3" / "steering.safetensors", FIXTURES / "format-1" / "model"


def test_the_shifts_still_steer_the_prompt():
    file = itiviz.load_steering(FILE, MODEL)
    assert (file.direction, file.setting.heads) == ("custom", ("L0H1", "L1H2"))
    assert file.intervention().on_prompt
    assert file.shift()[1, 2, :3] == pytest.approx([0, -0.5, -1])
