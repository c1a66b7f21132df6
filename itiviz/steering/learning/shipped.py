"""The built-in offsets: a learned steering that comes with the package, as a steering file.

They were learned on the `classroom` data set and on one revision of one hub model. A new commit on
the hub seldom changes the weights, so they are used with every revision whose heads behave the
same, on any device.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

from itiviz.data.catalog import CLASSROOM
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study.study import Recipe, Study
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.export.file_format import decode
from itiviz.steering.shifts import FileOrigin, Steering

PATH = Path(__file__).with_name("shipped.safetensors")
LEARNED_ON = Recipe(data=CLASSROOM)


@cache
def shipped() -> Steering:
    """Return the offsets as `tools/learn_offsets.py` wrote them."""
    return decode(PATH)


def built_in() -> Steering:
    """Return the offsets at α = 1, on the revision of their model that this machine uses.

    If that has other weights, they stay on the revision that they were learned on.
    """
    offsets = shipped()
    current_revision = resolve(offsets.model.name)
    if holds_for(current_revision):
        return replace(offsets, model=current_revision)
    return offsets


def is_model_downloaded() -> bool:
    """Whether the offsets can be used without a download."""
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(shipped().model.name, "model.safetensors"), str)


def is_named_model(name: str) -> bool:
    """Whether this is the name of the offsets' model. The hub ignores case."""
    return name.casefold() == shipped().model.name.casefold()


def holds_for(model: ModelRef) -> bool:
    """Whether the offsets fit this model. Another revision of theirs is loaded to find out."""
    offsets = shipped()
    if model == offsets.model:
        return True
    return is_named_model(model.name) and _has_same_weights(model, offsets.shape, offsets.origin)


@cache
def _has_same_weights(model: ModelRef, shape: tuple[int, ...], origin: FileOrigin) -> bool:
    from itiviz.models.causal.heads import find_heads
    from itiviz.steering.export.signature import matches

    loaded = pool.causal(model)
    with loaded.exclusive():
        if find_heads(loaded.module).shape != shape:
            return False
        return matches(origin.signature, loaded.module, full_precision=origin.full_precision)


def shipped_offsets(study: Study) -> Vectors | None:
    """Return the offsets if the study has the model, rows and split that they were learned on.

    Such a study then needs no training. Any other study, or a fold of this one, could be tested on
    the offsets' training questions.
    """
    is_same_data = replace(study.recipe, model=None, kind=None) == LEARNED_ON
    if study.refit or study.kind != "contrast" or not is_same_data:
        return None
    if not holds_for(study.model):
        return None
    return shipped().vectors
