"""The built-in offsets, which come with the package so that it can steer without training first.

Offsets are trained vectors that are added to the outputs of a model's attention heads, to steer it
toward true or false answers. A `Steering` holds them with their model and a strength α.

There is a file for each of the two default models. Its offsets were learned on the built-in data
set `classroom`, and on one revision of the model from the Hugging Face hub. A new commit there
seldom changes the weights, so they are used with every revision whose heads behave the same, on any
device. Each file also holds a probe that gives the confidence in an answer, and a gate that decides
whether an answer objects to its question.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from itiviz.confidence.gate import PremiseGate
from itiviz.core.settings import GPU_MODEL
from itiviz.data.catalog import CLASSROOM
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study.study import Recipe, Study
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.export.file_format import decode
from itiviz.steering.shifts import FileOrigin, Steering

PATH = Path(__file__).with_name("shipped.safetensors")  # For the model that a CPU gets.
LARGE_PATH = Path(__file__).with_name("shipped-large.safetensors")  # For that of a GPU.
LEARNED_ON = Recipe(data=CLASSROOM)  # The data, with the default seed and all other defaults.


@cache
def shipped(name: str | None = None) -> Steering:
    """Return the named model's file as it is. Any other name gives the small model's."""
    if name is not None and name.casefold() == GPU_MODEL.casefold():  # The hub ignores case.
        return decode(LARGE_PATH)
    return decode(PATH)


def built_in(name: str | None = None) -> Steering:
    """Return the named model's offsets at α = 1, or by default those of this device's model.

    They are tied to the revision of the model that this machine uses. If that has other weights,
    they stay on the revision that they were learned on.
    """
    offsets = shipped(name or _default_name())
    current_revision = resolve(offsets.model.name)
    if holds_for(current_revision):
        return replace(offsets, model=current_revision)
    return offsets


def _default_name() -> str:
    from itiviz.models.device import default_model  # It imports torch, which is slow.

    return default_model()


def is_model_downloaded(name: str | None = None) -> bool:
    """Whether `built_in` can be used without a download."""
    from huggingface_hub import try_to_load_from_cache

    model = shipped(name or _default_name()).model
    return isinstance(try_to_load_from_cache(model.name, "model.safetensors"), str)


def is_named_model(name: str) -> bool:
    """Whether a model of this name has built-in offsets."""
    return name.casefold() == shipped(name).model.name.casefold()


def holds_for(model: ModelRef) -> bool:
    """Whether there are built-in offsets that fit this model.

    Another revision of a model that has some is loaded to find out.
    """
    offsets = shipped(model.name)
    if model == offsets.model:
        return True
    return is_named_model(model.name) and _has_same_weights(model, offsets.shape, offsets.origin)


@cache
def _has_same_weights(model: ModelRef, shape: tuple[int, ...], origin: FileOrigin) -> bool:
    """Whether the model has heads of this shape that give the outputs recorded in the file.

    Those outputs are the file's `signature`, by which it recognises its model.
    """
    from itiviz.models.causal.heads import find_heads
    from itiviz.steering.export.signature import matches

    loaded = pool.causal(model)
    with loaded.exclusive():  # No other thread has hooks on the model meanwhile.
        if find_heads(loaded.module).shape != shape:
            return False
        return matches(origin.signature, loaded.module, full_precision=origin.full_precision)


def shipped_offsets(study: Study) -> Vectors | None:
    """Return the offsets if the study has the model, rows and split that they were learned on.

    A study is one model with one data set, split into training, validation and test questions. One
    that matches needs no training. Any other gets None, as it could be tested on the offsets'
    training questions. So does a `refit`, which is a study split anew, as for cross-validation.
    """
    # The options are compared without the model and the kind of data, which are checked below. The
    # kind "contrast" has true and false answers.
    is_same_data = replace(study.recipe, model=None, kind=None) == LEARNED_ON
    if study.refit or study.kind != "contrast" or not is_same_data:
        return None
    if not holds_for(study.model):
        return None
    return shipped(study.model.name).vectors


def shipped_gate(model: ModelRef, vectors: Vectors) -> PremiseGate | None:
    """Return the built-in gate if these vectors are the built-in offsets, which it was made for."""
    offsets = shipped(model.name)
    if is_named_model(model.name) and np.array_equal(vectors.true, offsets.vectors.true):
        return offsets.gate
    return None
