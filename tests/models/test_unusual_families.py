import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.models.pool import pool
from itiviz.probing.analysis.inside import read_text
from tests import tiny


@pytest.fixture(params=tiny.UNUSUAL)
def study(request, tmp_path):
    folder = tiny.save(tmp_path / "model", request.param)
    return itiviz.build(folder, tiny.write_contrast(tmp_path / "a.csv", tiny.contrast_rows(12)))


def test_only_real_heads_are_shown_and_steered_as_transformers_would(study, tmp_path):
    model = pool.causal(study.model)
    lacking = [[n not in model.layout.attention_layers] * tiny.HEADS for n in range(tiny.LAYERS)]
    assert np.isnan(itiviz.heatmap(study).data[0].z).tolist() == lacking
    assert np.isfinite(itiviz.projection(study, "L0H0")[["x", "y"]]).all(axis=None)
    attention = read_text(study, "Why?", "So.").attention
    np.testing.assert_allclose(attention.sum(axis=-1), ~study.blank, atol=1e-4)
    assert ((itiviz.effects(study)["effect"] == 0) == study.blank.ravel()).all()

    steering = itiviz.steer(study, alpha=30, heads=4)
    assert not any(study.blank[head] for head in steering.heads)
    answers = itiviz.ask("Why?", steering, system="", max_tokens=6)
    module = AutoModelForCausalLM.from_pretrained(study.model.name)
    ids = torch.tensor([model.prompt_ids("Why?", "chat")])

    def generated():
        written = module.generate(ids, max_new_tokens=6, do_sample=False)[0, ids.shape[1] :]
        return model.tokenizer.decode(written, skip_special_tokens=True).rstrip("\ufffd").strip()

    assert generated() == answers.baseline != answers.steered
    with itiviz.steered(module, itiviz.save_steering(steering, tmp_path / "a.safetensors")):
        assert generated() == answers.steered
