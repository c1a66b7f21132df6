"""A model folder with the shift in its biases, which plain transformers loads."""

import copy
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoTokenizer

from itiviz.cache import locks, records, store
from itiviz.cache.keys import fingerprint
from itiviz.core.destinations import check_empty_folder
from itiviz.core.errors import ItivizError, first_line
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.handles import Handle
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.loading import auto_class, load_causal, loading, read_config
from itiviz.models.pool import pool
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.measures.choices import answer_scores, chance, from_scores
from itiviz.steering.measures.damage import Damage, passage_sums
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import Baked
from itiviz.steering.results.saved import result_path
from itiviz.steering.shifts import Steering

MAX_ERROR = 0.05
NOTE = "itiviz-baked.json"
NOTE_FORMAT = 1


def biased_config(ref: ModelRef) -> Any:
    """The model's configuration with attention biases on. Refused where a load would drop them."""
    with loading(ref) as source:
        config = read_config(ref, source)
    if hasattr(config.get_text_config(), "attention_bias"):
        config.get_text_config().attention_bias = True
    with torch.device("meta"):
        skeleton = auto_class(config).from_config(copy.deepcopy(config), trust_remote_code=False)
    if any(each.projection.bias is None for each in find_heads(skeleton).attending.values()):
        raise ItivizError(
            f"{ref.short_name} cannot be baked: the {config.model_type} architecture has no bias "
            "on its attention output projection, so transformers would drop the shift on loading. "
            "Export a steering file instead."
        )
    return config


def add_to_biases(module: Any, intervention: Intervention) -> None:
    """bias += W_O·shift. A projection's output on the shift is exactly that sum."""
    with torch.no_grad():
        for layer, each in find_heads(module).attending.items():
            shift = each.own(torch.from_numpy(intervention.shift[layer]))
            wide = copy.deepcopy(each.projection).float()
            each.projection.get_parameter("bias").copy_(wide(shift[None])[0])


def _write(ref: ModelRef, config: Any, intervention: Intervention, folder: Path) -> None:
    """In the precision that it was published in."""
    with loading(ref) as source:
        loaded: Any = auto_class(config).from_pretrained(
            ref.name, config=config, dtype="auto", output_loading_info=True, **source
        )
        tokenizer = AutoTokenizer.from_pretrained(ref.name, **source)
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


def bake_into(setup: Setup, steering: Steering, folder: Path) -> Baked:
    """The folder appears only once its reloaded model has been verified and measured.

    Until then it is a draft in the cache, where a killed bake counts as unfinished work.
    """
    if steering.alpha == 0:
        raise ItivizError("At α = 0 there is nothing to bake.")
    check_empty_folder(folder, inputs=[setup.protocol.text])
    config, draft = biased_config(steering.model), store.folder("drafts", fingerprint(str(folder)))
    landing = folder.with_name(f"{folder.name}.itiviz-unfinished")  # Another disk needs a copy.
    with locks.locked(draft.name, lambda: setup.progress("Waiting for another bake", 0, 0)):
        try:
            _discard(draft, landing)
            setup.progress("Writing the model", 0, 0)
            with pool.loading(Handle("causal", steering.model)):
                _write(steering.model, config, steering.intervention(), draft)
                baked = load_causal(resolve(str(draft)))
            setup.progress("Verifying it", 0, 0)
            result = _verified(setup, steering, baked, folder)
            note = {"format": NOTE_FORMAT, "model": asdict(steering.model), **result}
            note["protocol"] = conclusions.of_protocol(result.protocol)
            del note["folder"], baked
            (draft / NOTE).write_text(json.dumps(note, indent=2), encoding="utf-8")
            shutil.move(draft, landing)
            if folder.is_dir():
                folder.rmdir()
            landing.rename(folder)
        except (OSError, SafetensorError) as error:
            raise ItivizError(f"Cannot write {folder}: {first_line(error)}") from error
        finally:
            _discard(draft, landing)
    records.write(result_path(setup.study, Baked, str(folder)), result)
    return result


def _discard(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _verified(setup: Setup, steering: Steering, baked: CausalModel, folder: Path) -> Baked:
    model, questions = pool.causal(steering.model), setup.parts[0].test
    error = baking_error(model, baked, setup.passages, steering.intervention())
    if not error <= MAX_ERROR:
        raise ItivizError(
            f"The reloaded model misses {error:.0%} of the steering's effect, so nothing was "
            "written. The shift may be too small for this precision. Export a steering file."
        )
    plain = on_test(setup, [steering.at(0)], "Plain", judged=False)
    scores: list[list[float]] = []
    for each in answer_scores(baked, questions, setup.protocol.opening, None):
        setup.progress("Baked · Scoring questions", len(scores), len(questions))
        scores.append(each)
    cost = Damage(*np.array(passage_sums(model, baked, setup.passages, None)).T)
    result = Baked(
        study=setup.study.id,
        folder=str(folder),
        settings=[steering.setting],
        protocol=setup.protocol.conditions,
        error=error,
        n=len(questions),
        **vars(contrast(plain, Observation(from_scores(questions, scores), cost))),
        chance=chance(questions),
    )
    reading = (
        f"Reloaded, it matches a hook on all positions (error {error:.1%}). It steers the "
        f"prompt too, so it was measured again. {(result := conclusions.concluded(result)).reading}"
    )
    return replace(result, reading=reading)
