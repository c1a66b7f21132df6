import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz.assumptions.replies import complete_text, parse_list
from itiviz.models.clients.messages import Reply

BOTH = ["Covid-19 is well-known.", "It cost 3.5 billion - or more."]


@pytest.mark.parametrize(
    "layout",
    [
        "1. {}\n2. {}",
        "Here are the assumptions:\n\n(1) {}\n(2) {}\n\nI hope this helps.",
        "The assumptions are: (1) {} (2) {}",
        "- {}\n* **{}**",
        "```\n{}\n{}\n```",
        "1) {}\n2) {}\nQuestion: Why?",
    ],
)
def test_lists_are_read_in_any_layout_and_not_split_at_hyphens(layout):
    assert [item.text for item in parse_list(Reply(layout.format(*BOTH), 0))] == BOTH


@pytest.mark.parametrize(
    "text",
    [
        "1. [explicit] Cows purr.\n2. Purring is rare. (Implicit)",
        "Explicit assumptions:\n- Cows purr.\n\n### Implicit\n- Purring is rare.",
        "- *Explicit*: Cows purr.\n   - This is false.\n- Implicit – Purring is rare.",
        "**Explicit beliefs:**\n1. Cows purr.\n2. [Implicit assumption] Purring is rare.",
        "Explicit: Cows purr.\nImplicit: Purring is rare.",
    ],
)
def test_explicit_and_implicit_are_read_from_tags_or_headings(text):
    assert parse_list(Reply(text, 0)) == [("Cows purr.", False), ("Purring is rare.", True)]


def test_no_numbered_item_is_lost_for_its_words_or_for_lacking_a_tag():
    text = "1. [explicit] The Assumption is in May.\n2. Cows purr."
    assert parse_list(Reply(text, 0)) == [
        ("The Assumption is in May.", False),
        ("Cows purr.", None),
    ]


def test_a_reply_that_was_cut_off_keeps_its_complete_items():
    assert parse_list(Reply("1. Cows purr.\n2. Cats are", 0, cut=True)) == [("Cows purr.", None)]
    assert complete_text(Reply("Cows purr. Cats are", 0, cut=True)) == "Cows purr."


@pytest.mark.parametrize(
    "text",
    [
        "",
        "None.",
        "I’m sorry, I can't help.",
        "This makes no assumptions.",
        "Sadly, I cannot help with that.",
    ],
)
def test_a_refusal_is_no_assumption(text):
    assert parse_list(Reply(text, 0)) == []


def test_an_assumption_may_start_like_a_refusal():
    texts = [
        "Nothing escapes a black hole.",
        "None of the moons has air.",
        "I can breathe on Mars.",
    ]
    assert [item.text for item in parse_list(Reply("\n".join(texts), 0))] == texts


@given(st.text() | st.text("1.)(-* \n[]:implicit"), st.booleans())
def test_any_reply_gives_single_lines(text, cut):
    assert all(
        item.text == " ".join(item.text.split()) != "" for item in parse_list(Reply(text, 0, cut))
    )
