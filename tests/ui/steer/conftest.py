from dataclasses import replace

import pytest

import itiviz
from itiviz.steering.learning import shipped


@pytest.fixture
def built_in(tiny_study, few_rounds, tmp_path, monkeypatch):
    """The tiny model's offsets stand in for those of the package."""
    steering = itiviz.steer(tiny_study, direction="learned")
    monkeypatch.setattr(shipped, "PATH", itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    monkeypatch.setattr(shipped, "LEARNED_ON", replace(tiny_study.recipe, model=None))
    (tiny_study.folder / "learned.safetensors").unlink()
    shipped.shipped.cache_clear()
    yield
    shipped.shipped.cache_clear()
