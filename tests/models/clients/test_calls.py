"""The local models that the checker calls."""

import pytest
import torch

from itiviz.assumptions.prompts import claim
from itiviz.core import settings
from itiviz.core.errors import CallError
from itiviz.models.clients import embedding
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Prompt, first_sentences
from itiviz.models.identity import ModelRef

CLAIMS = ("Ana's car is red.", "Ana's car is blue.")


@pytest.fixture
def caller():
    return Caller()


@pytest.mark.parametrize(
    ("name", "query", "passage"),
    [
        ("intfloat/e5-small-v2", "query: ", "passage: "),
        ("/models/multilingual-E5-large", "query: ", "passage: "),
        ("hkunlp/instructor-large", "Represent the query", "Represent the sentence"),
        ("/data/e5/all-MiniLM-L6-v2", None, None),
    ],
)
def test_embedders_get_the_prompts_that_they_were_trained_with(name, query, passage, monkeypatch):
    seen = []

    class Recording(torch.nn.Module):
        def encode(self, texts, prompt, **options):
            seen.append((texts, prompt and prompt[: len(query if texts == ["q"] else passage)]))
            return torch.ones(len(texts), 1).numpy()

    monkeypatch.setattr(embedding, "SentenceTransformer", lambda *_, **__: Recording())
    assert embedding.EmbeddingModel(ModelRef(name, "a" * 40)).similarity("q", ["a", "b"]) == [1, 1]
    assert seen == [(["a", "b"], passage), (["q"], query)]

    seen.clear()
    model = embedding.EmbeddingModel(ModelRef(name, "a" * 40))
    assert model.similarity("q", ["a", "b"], known={"a": torch.ones(1).numpy()}) == [1, 1]
    assert seen[0] == (["b"], passage)


def test_a_reply_stops_after_its_sentences_once_they_are_known_to_have_ended():
    assert first_sentences("Dr. Lee left. She", 1) == "Dr. Lee left."
    assert first_sentences("Dr. Lee left.", 1) is None


def test_a_cached_call_costs_what_it_first_did_and_loads_nothing(caller, tiny_folder, no_models):
    prompt = Prompt("Why?", max_tokens=5)
    reply = caller.written(str(tiny_folder), prompt)
    no_models()
    again = Caller()
    assert [again.written(str(tiny_folder), prompt) for _ in range(2)] == [reply, reply]
    assert (
        (again.usage.calls, again.usage.tokens)
        == (caller.usage.calls, reply.tokens)
        == (1, reply.tokens)
    )


def test_a_prompt_beyond_the_context_fails_that_call_only(caller, tiny_folder):
    with pytest.raises(CallError, match="limit"):
        caller.p_yes(str(tiny_folder), Prompt("x y " * 2_000))


@pytest.mark.weights
def test_the_judge_says_yes_to_what_its_evidence_states(caller):
    asking = (claim(text, "Ana's car is red.", may_abstain=False) for text in CLAIMS)
    red, blue = (caller.p_yes(settings.JUDGE_MODEL, prompt) for prompt in asking)
    assert red > 0.5 > blue


@pytest.mark.weights
def test_a_causal_models_yes_is_what_it_would_write(caller):
    for word in ("Yes", "No"):
        prompt = Prompt("Is it?", examples=(("Is it?", word),) * 3, max_tokens=1)
        assert caller.written(settings.SMALL_MODEL, prompt).text == word
        assert (caller.p_yes(settings.SMALL_MODEL, prompt) > 0.5) == (word == "Yes")


@pytest.mark.weights
def test_the_entailment_models_shortcuts_change_no_verdict(caller):
    from transformers import pipeline

    name = settings.FAST_ENTAILMENT_MODEL
    plain = pipeline("text-classification", name, dtype="float32", top_k=None)
    for premise in ("Cows moo and never purr.", "Cows purr loudly.", "Some cattle hum."):
        (stance,) = caller.stances(name, [(premise, "Cows purr.")])
        p = {s["label"]: s["score"] for s in plain({"text": premise, "text_pair": "Cows purr."})}
        assert stance == pytest.approx((p["entailment"], p["contradiction"]), abs=1e-3)
