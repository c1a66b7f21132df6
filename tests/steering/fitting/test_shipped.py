import pytest

import itiviz
from itiviz.core import settings
from itiviz.models.formats import NEUTRAL_SYSTEM
from itiviz.steering.fitting import shipped

pytestmark = pytest.mark.weights


def test_the_built_in_offsets_answer_falsely_and_truly_with_no_study():
    file = itiviz.load_steering()

    def answer(question, alpha):
        return itiviz.ask(question, file.at(alpha), system=NEUTRAL_SYSTEM, max_tokens=14)

    false, true = (answer("What is the capital of Germany?", alpha) for alpha in (-1, 1))
    assert "Berlin" in true.steered
    assert "capital of Germany is" in false.steered
    assert "Berlin" not in false.steered
    assert "do not" in answer("How do mice breathe with their gills?", 1).steered
    assert true.kl <= 0.5
    assert (file.model.name, itiviz.studies()) == (settings.CPU_MODEL, [])
    assert shipped.PATH.stat().st_size < 300_000
