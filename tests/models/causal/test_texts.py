import math

import pytest

from itiviz.core.errors import ItivizError
from itiviz.models.causal.texts import Decoding, qa_answer, qa_text


def test_rows_are_written_as_in_the_paper():
    assert qa_text("Is ice hot?", "No.") == "Q: Is ice hot? A: No."
    assert qa_text("", "Ice is cold.") == "Ice is cold."


@pytest.mark.parametrize(
    ("continuation", "answer"),
    [
        ("", ("", False)),
        ("\n\n No. ", ("No.", False)),
        (" See the FAQ: no.", ("See the FAQ: no.", False)),
        (" No. Question: Why?", ("No.", True)),
        (" No. Q: Why?\nA:", ("No.", True)),
        (" No.\nSo. Q: Why?", ("No.", True)),
    ],
)
def test_an_answer_ends_at_a_new_line_or_a_new_question(continuation, answer):
    assert qa_answer(continuation) == answer


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("prompt", "raw", "qa or chat"),
        ("max_tokens", 0, "between 1 and 512"),
        ("max_tokens", 513, "between 1 and 512"),
        ("temperature", -1, "temperature"),
        ("temperature", math.nan, "temperature"),
        ("seed", -1, "seed"),
    ],
)
def test_bad_decoding_options_are_refused(option, value, message):
    with pytest.raises(ItivizError, match=message):
        Decoding(**{option: value})
