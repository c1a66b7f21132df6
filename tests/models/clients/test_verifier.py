import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from itiviz.models.clients import EntailmentModel, verifier
from itiviz.models.clients.messages import Premise, Stance
from itiviz.models.identity import resolve
from tests import tiny

PREMISE = Premise("Farm: Cows moo. Owls hunt at night.", ((16, 35), (6, 15)))


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("ITIVIZ_PRECISION", "float32")
    classifier = "AutoModelForSequenceClassification"
    options = {**tiny.DEBERTA, "initializer_range": 0.2}
    base = tiny.save_encoder(tmp_path / "base", classifier, "deberta-v2", **options)
    return base, tiny.save_verifier(tmp_path / "adapter", base)


def test_the_hooks_give_what_peft_gives_and_leave_the_plain_model_as_it_was(folders):
    base, adapter = folders
    model = EntailmentModel(resolve(str(base)))
    (plain,), _ = model.stances([(PREMISE.text, "Cows purr.")])
    result, _ = model.verify(adapter, PREMISE, "Cows purr.")

    module = PeftModel.from_pretrained(
        AutoModelForSequenceClassification.from_pretrained(base), adapter
    ).eval()
    head = verifier.new_token_head(tiny.HIDDEN)
    head.load_state_dict(load_file(adapter / verifier.TOKEN_HEAD_FILE))
    # It is read in a batch with a longer text, as in training.
    pairs = [(PREMISE, "Cows purr."), (PREMISE, "Cows purr when owls hunt at night.")]
    with torch.no_grad():
        logits, _ = verifier.forward(module, head, AutoTokenizer.from_pretrained(base), pairs)
    supports, _, contradicts = logits.stance.softmax(dim=0).tolist()
    assert result.stance == pytest.approx((supports, contradicts), abs=0.01)
    assert result.answers == pytest.approx(logits.answers.sigmoid().tolist(), abs=0.01)
    assert result.stance != pytest.approx(plain, abs=0.01)
    assert model.stances([(PREMISE.text, "Cows purr.")])[0][0] == pytest.approx(plain)


def test_a_unit_that_was_cut_off_neither_decides_nor_answers(folders, monkeypatch):
    base, adapter = folders
    monkeypatch.setattr(verifier, "MAX_TOKENS", 40)
    text = "Cows moo. " * 40 + "Owls hunt."
    premise = Premise(text, ((0, 9), (len(text) - 10, len(text))))
    result, _ = EntailmentModel(resolve(str(base))).verify(adapter, premise, "Why?")
    assert (
        max(result.decides[1], result.answers[1]) < 1e-6 < min(result.decides[0], result.answers[0])
    )


def test_the_false_words_are_the_likeliest_token_with_its_likely_neighbours():
    spans = [(0, 3), (3, 6), (6, 11), (11, 15), (15, 20)]
    false_tokens = torch.tensor([0.6, 0.1, 0.9, 0.5, 0.2]).logit()
    logits = verifier.Logits(torch.zeros(3), false_tokens, spans, torch.zeros(1), torch.zeros(1), 5)
    assert verifier.to_verification(logits, Stance(0, 1)).false_words == (6, 15)
