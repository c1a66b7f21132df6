"""The model's own answer never stops at the words that introduce a list."""

from types import SimpleNamespace

import pytest

from itiviz.assumptions.answering import writing
from itiviz.models.clients.messages import Reply, first_sentences

STEPS = "To book it, follow these steps:\n\n1. Open the portal.\n2. Pick the days."


def answers(text, *, cut):
    """What the page is sent while a local model writes `text`, a character at a time."""

    def write(_model, prompt):
        for length in range(1, len(text) + 1):
            if wanted := first_sentences(text[:length], prompt.sentences):
                yield Reply(wanted, 0)
                return
            yield Reply(text[:length], 0, cut=cut or length < len(text))

    config, caller = SimpleNamespace(model="local"), SimpleNamespace(write=write)
    case = SimpleNamespace(question="How?", config=config, caller=caller)
    return list(writing.stream_model_answer(case))


@pytest.mark.parametrize(
    ("text", "cut", "expected"),
    [
        (STEPS, False, STEPS),
        (f"{STEPS}\n3. Wait for the", True, STEPS),
        ("Follow these steps:\n\n1. Open the", True, "Follow these steps:\n\n1. Open the…"),
        ("It opens at 9:30. It shuts at six.", False, "It opens at 9:30."),
    ],
)
def test_an_answer_goes_on_past_a_lead_in_and_otherwise_ends_with_its_sentence(text, cut, expected):
    assert answers(text, cut=cut)[-1] == expected
