"""Properties of the parsers of what models and servers send."""

import copy
import json
from contextlib import suppress
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz.assumptions.replies import complete_text, parse_list
from itiviz.core.errors import CallError
from itiviz.models.causal.texts import qa_answer
from itiviz.models.clients.messages import Prompt, Reply, said_yes
from itiviz.models.handles import identify
from itiviz.models.pool import pool
from tests.chat import completion

ODD = [None, "", "Yes \ud83d", -1, 1e300, float("inf"), float("nan"), [], [None], {}]
words = st.lists(st.sampled_from(["cows", "eat", "well-known", "42", "grass"]), min_size=2)
statements = words.map(lambda chosen: " ".join(chosen) + ".")


@given(st.lists(statements, max_size=9), st.sampled_from(["", "- ", "* ", "{}. ", "({}) "]))
def test_a_list_is_read_back_in_any_layout(listed, marker):
    text = "\n".join(marker.format(n) + each for n, each in enumerate(listed, 1))
    assert [item.text for item in parse_list(Reply(text, 0))] == listed


@given(st.lists(statements, min_size=1, max_size=5), st.integers(0, 80))
def test_a_list_cut_anywhere_gives_only_whole_items(listed, length):
    text = "\n".join(f"{n}. {each}" for n, each in enumerate(listed, 1))[:length]
    found = [item.text for item in parse_list(Reply(text, 0, cut=True))]
    assert found == listed[: len(found)]
    assert len(found) >= text.count("\n")


@given(st.text(), st.booleans())
def test_finishing_a_reply_adds_no_letter(text, cut):
    assert set(complete_text(Reply(text, 0, cut))) <= {*text, " ", "…"}


@given(st.text() | st.text("yesnoYN .:*\n"), st.sampled_from(["Yes", "no", "**NO**", "yes."]))
def test_a_stated_answer_overrules_whatever_came_before(before, word):
    assert said_yes(f"{before}\nThe answer is {word}") is ("y" in word.lower())


@given(st.text() | st.text("Q: a\n"))
def test_an_answer_is_one_line_from_the_start_of_the_text(text):
    answer, ended = qa_answer(text)
    assert text.lstrip().startswith(answer)
    assert "\n" not in answer
    assert ended or answer == text.strip()


def places(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [path, *(place for key in keys for place in places(value[key], (*path, key)))]


@pytest.mark.filterwarnings("ignore:Pydantic")
def test_a_completion_with_any_field_spoilt_is_a_sound_reply_or_a_failed_call(server):
    _, sound = completion("Yes", top={"Yes": 0.9})
    model, replies = pool.served(identify("server:m").ref), []
    for *parents, key in places(sound)[1:]:
        for odd in ODD:
            reduce(getitem, parents, spoilt := copy.deepcopy(sound))[key] = odd
            server.reply = lambda _, body=json.dumps(spoilt).encode(): (200, body)  # noqa: B008
            with suppress(CallError):
                replies.append(model.decide(Prompt("Is it?")))
    assert 0 < len(replies) < len(server.requests)
    for reply in replies:
        assert reply.p_yes is None or 0 <= reply.p_yes <= 1
        assert json.dumps(vars(reply), allow_nan=False, ensure_ascii=False).encode()
