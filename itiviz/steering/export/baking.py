"""A model folder with the shift in its biases, which plain transformers loads."""

import copy
import json
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from itiviz.core.errors import ItivizError, first_line
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.heads import find_heads
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.loading import load_causal, loading, source_of
from itiviz.steering.choices import answer_scores, chance, from_scores
from itiviz.steering.damage import Damage, passage_sums
from itiviz.steering.evaluation import readings, results
from itiviz.steering.evaluation.outcomes import Outcome, contrast, on_test
from itiviz.steering.evaluation.protocol import Setup
from itiviz.steering.evaluation.results import Result
from itiviz.steering.export.destinations import check_empty_folder
from itiviz.steering.shifts import Steering

MAX_ERROR = 0.05
NOTE = "itiviz-baked.json"
NOTE_FORMAT = 1


def biased_config(ref: ModelRef) -> Any:
    """The model's configuration with attention biases on. Refused where a load would drop them."""
    with loading(ref.name):
        config = copy.deepcopy(AutoConfig.from_pretrained(ref.name, **source_of(ref)))
    if hasattr(config.get_text_config(), "attention_bias"):
        config.get_text_config().attention_bias = True
    with torch.device("meta"):
        skeleton = AutoModelForCausalLM.from_config(copy.deepcopy(config), trust_remote_code=False)
    if any(projection.bias is None for projection in find_heads(skeleton).projections):
        raise ItivizError(
            f"{ref.short_name} cannot be baked: the {config.model_type} architecture has no bias "
            "on its attention output projection, so transformers would drop the shift on loading. "
            "Export a steering file instead."
        )
    return config


def add_to_biases(module: Any, intervention: Intervention) -> None:
    """bias += W_O·shift. A projection's output on the shift is exactly that sum."""
    with torch.no_grad():
        projections: Sequence[Any] = find_heads(module).projections
        for projection, layer in zip(projections, intervention.shift, strict=True):
            wide = copy.deepcopy(projection).float()
            projection.bias.copy_(wide(torch.from_numpy(layer).flatten()[None])[0])


def _write(ref: ModelRef, config: Any, intervention: Intervention, folder: Path) -> None:
    """In the precision that it was published in."""
    with loading(ref.name):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            ref.name, config=config, dtype="auto", output_loading_info=True, **source_of(ref)
        )
        tokenizer = AutoTokenizer.from_pretrained(ref.name, **source_of(ref))
    module, report = loaded
    for name in report["missing_keys"]:  # The biases that were switched on.
        module.get_parameter(name).data.zero_()
    add_to_biases(module, intervention)
    module.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def baking_error(
    model: CausalModel, baked: CausalModel, passages: Sequence[str], intervention: Intervention
) -> float:
    """How far the baked log-probabilities are from a hook's on all positions.

    It is a share of how far that hook moves them, so a bias that was dropped gives 1.
    """
    sequences = [model.encode(text) for text in passages]
    runs = (model.answer_log_probs(sequences, each) for each in (None, intervention))
    missed = moved = 0.0
    for plain, hooked, found in zip(*runs, baked.answer_log_probs(sequences), strict=True):
        missed += float((found - hooked).square().sum())
        moved += float((plain - hooked).square().sum())
    return float((missed / max(moved, 1e-12)) ** 0.5)


def bake_into(setup: Setup, steering: Steering, folder: Path) -> Result:
    """The folder appears only once its reloaded model has been verified and measured."""
    if steering.alpha == 0:
        raise ItivizError("At α = 0 there is nothing to bake.")
    check_empty_folder(folder)
    config = biased_config(steering.model)
    draft = folder.with_name(f".{folder.name}-{uuid.uuid4().hex[:8]}")
    try:
        setup.progress("Writing the model", 0, 0)
        _write(steering.model, config, steering.intervention(), draft)
        setup.progress("Reloading and verifying it", 0, 0)
        record = _verified(setup, steering, load_causal(resolve(str(draft))))
        note = {
            "format": NOTE_FORMAT,
            "model": asdict(steering.model),
            **record,
            "protocol": readings.of_protocol(record["protocol"]),
        }
        (draft / NOTE).write_text(json.dumps(note, indent=2), encoding="utf-8")
        if folder.is_dir():
            folder.rmdir()
        draft.rename(folder)
    except (OSError, SafetensorError) as error:
        raise ItivizError(f"Cannot write {folder}: {first_line(error)}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return results.save(setup.study, "baked", str(folder), {"folder": str(folder), **record})


def _verified(setup: Setup, steering: Steering, baked: CausalModel) -> dict[str, Any]:
    model, questions = setup.load_model(), setup.parts[0].test
    error = baking_error(model, baked, setup.passages, steering.intervention())
    if not error <= MAX_ERROR:
        raise ItivizError(
            f"The reloaded model misses {error:.0%} of the steering's effect, so nothing was "
            "written. The shift may be too small for this precision. Export a steering file."
        )
    plain = on_test(setup, [steering.at(0)], "Plain", judged=False)
    scores: list[list[float]] = []
    for each in answer_scores(baked, questions, setup.protocol.examples, None):
        setup.progress("Baked · Scoring questions", len(scores), len(questions))
        scores.append(each)
    cost = Damage(*np.array(passage_sums(model, baked, setup.passages, None)).T)
    record = {
        "settings": [steering.setting],
        "protocol": setup.protocol.record,
        "error": error,
        "n": len(questions),
        "baseline": plain.means,
        **contrast(plain, Outcome(from_scores(questions, scores), cost)),
        "chance": chance(questions),
    }
    reading = (
        f"Reloaded, it matches a hook on all positions (error {error:.1%}). It steers the "
        f"prompt too, so it was measured again. {readings.of_evaluation(record)}"
    )
    return {
        **record,
        "helps": readings.helps(record),
        "reading": reading,
        "warnings": readings.warnings(record),
    }
