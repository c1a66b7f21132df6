import pytest
from tokenizers import processors

from itiviz.models.causal.encoding import TextEncoder
from tests import tiny


@pytest.mark.parametrize("style", ["qa", "chat"])
def test_a_marker_in_a_users_text_stays_text(style):
    encoder = TextEncoder(tokenizer := tiny.tokenizer(), tiny.CONTEXT)
    plain, marked = (encoder.encode_answer(text, text, style).ids for text in ("old", "<s>old</s>"))
    for marker in tokenizer.all_special_ids:
        assert marked.count(marker) == plain.count(marker)
    assert tokenizer.decode(marked).count("<s>old</s>") == 2


def test_a_thought_that_the_template_always_opens_is_closed():
    (
        tokenizer := tiny.tokenizer()
    ).chat_template += "{% if add_generation_prompt %}<think>{% endif %}"
    ids = TextEncoder(tokenizer, tiny.CONTEXT).prompt_ids("Why?", "chat")
    assert tokenizer.decode(ids).endswith("[assistant]<think>\n</think>\n\n")


def test_an_end_mark_that_the_tokenizer_appends_is_left_off():
    tokenizer = tiny.tokenizer()
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", tiny.BOS), ("</s>", tiny.EOS)]
    )
    assert tokenizer.decode(TextEncoder(tokenizer, 99).encode("Ice.").ids) == "<s>Ice."


def test_a_template_that_demands_a_system_turn_gets_one():
    demand = "{% if messages[0].role != 'system' %}{{ raise_exception('No system') }}{% endif %}"
    (tokenizer := tiny.tokenizer()).chat_template = demand + tiny.CHAT_TEMPLATE
    ids = TextEncoder(tokenizer, tiny.CONTEXT).prompt_ids("Why?", "chat")
    assert "[system] You are a helpful assistant." in tokenizer.decode(ids)


def test_earlier_turns_go_through_the_template():
    encoder = TextEncoder(tokenizer := tiny.tokenizer(), tiny.CONTEXT)
    ids = encoder.prompt_ids("Why?", "chat", system="Be kind.", earlier=[("Hi.", "Hello.")])
    turns = "[system] Be kind.</s>[user] Hi.</s>[assistant] Hello.</s>[user] Why?</s>"
    assert tokenizer.decode(ids) == f"<s>{turns}[assistant]"
