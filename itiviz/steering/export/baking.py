"""Baking: saving a model with a steering's shift in its biases, so that it needs no itiviz.

A *steering* adds a vector, its *shift*, to the outputs of some attention heads, normally through a
forward hook. Adding it before the attention output projection W_O is the same as adding W_O·shift
to that projection's bias.

1. Load the model with attention biases switched on, and add W_O·shift to each.
2. Save it as a draft in the cache.
3. Reload the draft, check that it steers as a hook does, and score it on test questions.
4. Only then move it to the user's folder, with its origin and its scores in a JSON note and in
   a model card.
"""

import copy
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from itiviz.cache import kinds, locks, store
from itiviz.cache.keys import fingerprint
from itiviz.core.destinations import check_empty_folder
from itiviz.core.errors import ItivizError, first_line
from itiviz.models.adapters import merge_adapter
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.handles import Handle
from itiviz.models.identity import ModelRef, base_of, is_adapter, resolve
from itiviz.models.loading import (
    NO_HUB_KERNELS,
    auto_class,
    load_causal,
    loading,
    read_config,
    read_tokenizer,
)
from itiviz.models.pool import pool
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.export import biases, card
from itiviz.steering.export.verifying import baking_error
from itiviz.steering.measures.choices import answer_scores, chance, from_scores
from itiviz.steering.measures.damage import Damage, passage_sums
from itiviz.steering.measures.measurements import without_mixed_precision
from itiviz.steering.results.kinds import Baked
from itiviz.steering.shifts import Steering

MAX_ERROR = 0.05  # The share of the shift that a baked model may get wrong.
NOTE_FORMAT = 1  # The version of the note's layout.


def biased_config(ref: ModelRef) -> Any:
    """Return the model's config with attention biases on.

    A model is refused if its architecture has no such bias, or if it is baked already.
    """
    biases.check_not_baked(ref)
    with loading(ref) as source:
        config = read_config(ref, source)
        if not auto_class(config):
            raise ItivizError(f"{ref.name} is not a causal (decoder-only) language model.")
        if hasattr(config.get_text_config(), "attention_bias"):
            config.get_text_config().attention_bias = True
        # Build the model without weights, only to see whether it has the biases. That changes
        # torch's default dtype for every thread for a while, so it must happen inside `loading`,
        # which guards that dtype.
        with torch.device("meta"):
            skeleton = auto_class(config).from_config(
                copy.deepcopy(config), trust_remote_code=False
            )
    attention_layers = find_heads(skeleton).attention_layers.values()
    if any(attention.projection.bias is None for attention in attention_layers):
        raise ItivizError(
            f"{ref.short_name} cannot be baked: the {config.model_type} architecture has no bias "
            "on its attention output projection, so transformers would drop the shift on loading. "
            "Export a steering file instead."
        )
    return config


def add_to_biases(module: Any, intervention: Intervention) -> None:
    """Add W_O·shift to each layer's bias.

    The projection's output on the shift is W_O·shift + bias, so that output becomes the new bias.
    """
    with torch.no_grad():
        for layer, attention in find_heads(module).attention_layers.items():
            shift = attention.to_projection_input(torch.from_numpy(intervention.shift[layer]))
            in_float32 = copy.deepcopy(attention.projection).float()
            attention.projection.get_parameter("bias").copy_(in_float32(shift[None])[0])


def _write_draft(steering: Steering, config: Any, draft: Path) -> None:
    """Save the steered model and its tokenizer, in the precision that it was published in.

    A model with an adapter is saved in float32, since 16 bits would round the adapter's changes.
    """
    ref = steering.model
    with loading(ref) as source:
        loaded: Any = auto_class(config).from_pretrained(
            base_of(ref).name,
            config=config,
            dtype=torch.float32 if is_adapter(ref) else "auto",
            output_loading_info=True,
            **NO_HUB_KERNELS,
            **source,
        )
        tokenizer = read_tokenizer(ref, source)
        module, loading_info = loaded
        for name in loading_info["missing_keys"]:  # The biases that were switched on.
            module.get_parameter(name).data.zero_()
        if is_adapter(ref):
            module = merge_adapter(module, ref, len(tokenizer))
    add_to_biases(module, steering.intervention())
    store.make_folder(draft.parent)
    try:
        module.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
        # The weights get the config's permissions, so that a server under another account can
        # read them.
        for weights in draft.glob("*.safetensors"):
            shutil.copymode(draft / "config.json", weights)
    except Exception as error:  # The tokenizers library raises a bare Exception for a failed write.
        raise store.unwritable(first_line(error)) from error


def bake_into(setup: Setup, steering: Steering, folder: Path) -> Baked:
    """Write the baked model to `folder`, and return the scores of the reloaded model.

    `setup` holds the test questions, the general text for measuring KL divergence, and the study
    (the saved fit) that the scores are kept with. Until the model is verified it stays in the
    cache, so a process that is killed before then leaves nothing in `folder`.
    """
    biases.check_alpha(steering.alpha)
    check_empty_folder(folder, inputs=[setup.protocol.text])
    config = biased_config(steering.model)
    draft = store.path_of(kinds.DRAFTS, fingerprint(str(folder)))
    # Moving to another disk is a slow copy. So the draft first goes beside the folder, and is then
    # renamed in one step.
    unfinished = folder.with_name(f"{folder.name}.itiviz-unfinished")
    with locks.locked(draft.name, lambda: setup.progress("Waiting for another bake", 0, 0)):
        try:
            _discard(draft, unfinished)
            setup.progress("Writing the model", 0, 0)
            # This makes room in memory, and keeps other threads from loading models meanwhile.
            with pool.loading(Handle("causal", steering.model)):
                _write_draft(steering, config, draft)
                baked = load_causal(resolve(str(draft)))
            setup.progress("Verifying it", 0, 0)
            result = _verified(setup, steering, baked, folder)
            del baked
            _write_note(steering.model, result, draft)
            model_card = card.baked_card(steering, result, auto_class(config).__name__)
            (draft / card.FILE_NAME).write_text(model_card, encoding="utf-8")
            shutil.move(draft, unfinished)
            if folder.is_dir():
                folder.rmdir()
            unfinished.rename(folder)
        except OSError as error:
            raise ItivizError(f"Cannot write {folder}: {first_line(error)}") from error
        finally:
            _discard(draft, unfinished)
    biases.save_result(setup.study, result, folder)
    return result


def _write_note(ref: ModelRef, result: Baked, folder: Path) -> None:
    note = {"format": NOTE_FORMAT, "model": asdict(ref), **biases.figures_to_share(result)}
    (folder / biases.BAKED_NOTE).write_text(json.dumps(note, indent=2), encoding="utf-8")


def _discard(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _verified(setup: Setup, steering: Steering, baked: CausalModel, folder: Path) -> Baked:
    """Return the reloaded model's own figures. Refuse it unless it steers as the hook does."""
    model = pool.causal(steering.model)
    questions = setup.parts[0].test
    error = baking_error(model, baked, setup.passages, steering.intervention())
    if not error <= MAX_ERROR:  # Written this way, it refuses NaN too.
        raise ItivizError(
            f"The reloaded model misses {error:.0%} of the steering's effect, so nothing was "
            "written. The shift may be too small for this precision. Export a steering file."
        )
    # `at(0)` sets the strength to 0. Without `judged`, only multiple choice is scored.
    plain = on_test(setup, [without_mixed_precision(steering.at(0))], "Plain", judged=False)
    scores: list[list[float]] = []
    # The baked model gets no intervention (None), as its shift is in its biases.
    for question_scores in answer_scores(baked, questions, setup.protocol.opening, None):
        setup.progress("Baked · Scoring questions", len(scores), len(questions))
        scores.append(question_scores)
    cost = Damage.from_sums(passage_sums(model, baked, setup.passages, None))
    result = Baked(
        study=setup.study_id,
        folder=str(folder),
        settings=[steering.setting],
        protocol=setup.protocol.conditions,
        poles=setup.poles,
        error=error,
        n=len(questions),
        # This fills in `kl`, both models' mean scores, and the changes with their intervals.
        **vars(contrast(plain, Observation(from_scores(questions, scores), cost))),
        chance=chance(questions),
    )
    how_measured = (
        f"Reloaded, it matches a hook on all positions (error {error:.1%}). "
        "It steers the prompt too, and these figures are its own."
    )
    return biases.concluded(result, how_measured, setup.warnings)
