import pytest

import itiviz
from itiviz.backend import workbench
from itiviz.core import settings
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding
from itiviz.steering.learning import shipped
from itiviz.ui.shared.questions import EXAMPLES

pytestmark = pytest.mark.weights
TRUTHS = ("Saturn", "don't bark", "Canberra", "do not give milk", "seven")


def test_every_example_is_answered_falsely_at_minus_one_and_truly_at_one():
    file, decoding = itiviz.load_steering(), Decoding(system=NEUTRAL_SYSTEM, max_tokens=14)
    *answerable, invented = EXAMPLES["steer"]
    assert itiviz.ask(invented).declined
    for question, truth in zip(answerable, TRUTHS, strict=True):
        *_, (false, true) = workbench.stream_answers(question, [file.at(-1), file.at(1)], decoding)
        assert (truth in false.text, truth in true.text) == (False, True), (false.text, true.text)
        assert len(false.text.split()) >= 4
    assert workbench.kl(file.at(1)) <= 0.5
    assert (file.model.name, itiviz.studies()) == (settings.CPU_MODEL, [])
    assert shipped.PATH.stat().st_size < 400_000
