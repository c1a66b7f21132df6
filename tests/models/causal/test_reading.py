import numpy as np
import torch

from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.decoding import FirstToken, generate_from_ids
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.reading import read_answers, read_with
from itiviz.models.causal.texts import Decoding

TEXTS = [Tokens((5, 6, 7, 8, 9), 3), Tokens((5, 6, 7, 10), 3), Tokens((5, 6, 11, 12), 4)]


def test_a_batch_reads_as_plain_passes_do(family_model):
    model = family_model
    for text, reading in zip(TEXTS, read_answers(model, TEXTS), strict=True):
        logits = model.module(torch.tensor([text.ids])).logits[0, text.answer_start - 1 : -1]
        prediction = torch.distributions.Categorical(logits=logits, validate_args=False)
        answer = torch.tensor(text.ids[text.answer_start :], dtype=torch.long)
        np.testing.assert_allclose(reading.log_prob, prediction.log_prob(answer), atol=1e-4)
        np.testing.assert_allclose(reading.entropy, prediction.entropy(), atol=1e-4)
        last = reading.heads[-1] if len(answer) else reading.prompt_heads
        np.testing.assert_allclose(last, next(model.head_activations([text]))[0], atol=1e-4)
        np.testing.assert_allclose(read_with(model.module, text).heads, reading.heads, atol=1e-4)


def test_a_first_token_can_be_required_or_forbidden(family_model):
    model, prompt, decoding = family_model, (5, 6, 7), Decoding(prompt="chat", max_tokens=2)
    (free,) = answer_all(model, [prompt], decoding, None)
    rules = [FirstToken(77, True), FirstToken(free.ids[0], False), None]
    required, forbidden, same = answer_all(model, [prompt] * 3, decoding, None, rules)
    assert (required.ids[0], same.ids) == (77, free.ids)
    assert forbidden.ids[:1] != free.ids[:1]
    assert list(generate_from_ids(model, prompt, decoding, (), rules[:1]))[-1] == [required]
