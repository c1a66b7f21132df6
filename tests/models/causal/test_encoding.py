import pytest

from itiviz.models.causal.encoding import TextEncoder
from tests import tiny


@pytest.mark.parametrize("style", ["qa", "chat"])
def test_a_marker_in_a_users_text_stays_text(style):
    encoder = TextEncoder(tokenizer := tiny.tokenizer(), tiny.CONTEXT)
    plain, marked = (encoder.answered(text, text, style).ids for text in ("old", "<s>old</s>"))
    for marker in tokenizer.all_special_ids:
        assert marked.count(marker) == plain.count(marker)
    assert tokenizer.decode(marked).count("<s>old</s>") == 2
