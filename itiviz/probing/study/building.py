"""Building a study, doing only the work that the cache does not hold."""

import os
import re
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from itiviz.cache import locks, records, store, tensors
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data.catalog import NAMES, check_trainable, read_data
from itiviz.data.dataset import Dataset
from itiviz.models.causal.texts import Chat, Text, exchange, premise_text
from itiviz.models.device import default_model, precision
from itiviz.models.identity import ModelRef, is_current, resolve
from itiviz.probing.probes import floors
from itiviz.probing.probes.estimates import head_estimates
from itiviz.probing.probes.fitting import Targets, fit_heads
from itiviz.probing.study.activations import Activations, extract
from itiviz.probing.study.saved import find_study, studies
from itiviz.probing.study.splits import Split, split_by_question
from itiviz.probing.study.study import (
    ARRAYS,
    MANIFEST,
    ROWS,
    Baselines,
    Manifest,
    Recipe,
    Study,
    rank_heads,
    rank_probes,
)

_MARKER = re.compile(
    r"</?[\w|\uff5c\u2581]+>|\[/?[A-Z_]{3,}\]"
)  # Format 1 read these as special tokens.


class _Plan(NamedTuple):
    """All that is known of a study before its model is loaded."""

    dataset: Dataset
    split: Split
    texts: list[Text]
    model: ModelRef
    precision: str
    activations: Activations
    study_id: str


def _planned(recipe: Recipe) -> _Plan:
    dataset = read_data(recipe.data, kind=recipe.kind, limit=recipe.limit, seed=recipe.seed)
    check_trainable(dataset)
    dataset = dataset.questions_alone() if dataset.kind == "premise" else dataset.with_twins()
    split = split_by_question(dataset, recipe.seed)  # Refuses too little data before any download.
    texts = _texts(dataset, recipe.chat)
    model = _as_saved(resolve(default_model() if recipe.model is None else recipe.model))
    dtype, plain = precision(), _texts(dataset, None)
    has_markers = any(_MARKER.search(str(text)) for text in plain) or None
    key = fingerprint(model, dtype, plain, added=[has_markers, recipe.chat])
    activations = Activations(key, len(texts))
    study_id = fingerprint(activations.key, [row.cells for row in dataset.rows], recipe.seed)
    return _Plan(dataset, split, texts, model, dtype, activations, study_id)


def _as_saved(model: ModelRef) -> ModelRef:
    """A folder keeps the revision that format 1 gave it, and so its studies, until it changes."""
    for study in studies() if model.is_folder else ():
        built = datetime.fromisoformat(study.created).timestamp()
        if study.model.name == model.name and is_current(study.model, since=built):
            return study.model
    return model


def built_study(recipe: Recipe) -> Study | None:
    """The study, if it is saved already."""
    return find_study(_planned(recipe).study_id)


def build_study(recipe: Recipe, progress: Progress) -> Study:
    with locks.using((plan := _planned(recipe)).study_id):
        return _built(recipe, plan, progress)


def _built(recipe: Recipe, plan: _Plan, progress: Progress) -> Study:
    dataset, split, texts, model, dtype, activations, study_id = plan
    folder = store.folder("studies", study_id)

    if (study := _finished(study_id)) and activations.are_intact():
        return study  # Needs no lock, so the cache may be read-only.
    if settings.rank():  # The first process holds the lock below, and the others lend a hand.
        extract(activations, texts, model, progress)
    with locks.locked(activations.key, lambda: progress("Waiting for another build", 0, 0)):
        extracted = extract(activations, texts, model, progress)
        if study := _finished(study_id):
            return replace(study, cached=not extracted)
        shuffled = floors.shuffled_labels(dataset, split, recipe.seed)
        targets = Targets(dataset.truth, shuffled, split)
        fitted = fit_heads(activations, targets, recipe.seed, progress)
        manifest = Manifest(
            recipe=_anchored(recipe, model),
            kind=dataset.kind,
            model=model,
            precision=dtype,
            activations=activations,
            questions=dataset.questions,
            created=datetime.now(UTC).isoformat(),
            **_summary(fitted, activations, dataset, split),
        )
        tensors.write(folder / ARRAYS, {**fitted, "split": split.part})
        rows = [row.cells for row in dataset.rows]
        records.write(folder / ROWS, {"kind": dataset.kind, "rows": rows})
        record = asdict(manifest)
        record["estimates"] = record.pop("saved_estimates")
        records.write(folder / MANIFEST, record)  # Last: it marks the study complete.
    return Study(id=study_id, cached=False, **vars(manifest))


def _finished(study_id: str) -> Study | None:
    """The study, if its own files are all whole."""
    study = find_study(study_id)
    is_whole = study and records.find(study.home / ROWS) and tensors.is_intact(study.home / ARRAYS)
    return study if is_whole else None


def _texts(dataset: Dataset, chat: Chat | None) -> list[Text]:
    if dataset.kind == "contrast":
        return [exchange(row.question, row.answer, chat) for row in dataset.rows]
    if chat:
        raise ItivizError("A premise set has no answers, so it cannot be read in a chat.")
    return [premise_text(row.question) for row in dataset.rows]


def _anchored(recipe: Recipe, model: ModelRef) -> Recipe:
    """The recipe in a form that means the same from any folder and on any device."""
    named = recipe.data in NAMES
    data = recipe.data if named else os.path.abspath(os.path.expanduser(recipe.data))
    return replace(recipe, model=model.name, data=data)


def _summary(
    fitted: dict[str, Floats], activations: Activations, dataset: Dataset, split: Split
) -> dict[str, Any]:
    """The floors, and the best head's accuracy and lead with intervals over questions."""
    blank = np.asarray(~fitted["weight"].any(axis=-1))
    best = rank_probes(fitted["validation"], fitted["validation_loss"], blank)[0]
    lucky = rank_heads(fitted["shuffled_validation"])[0]
    logits = activations.read(*best)[0] @ fitted["weight"][best] + fitted["intercept"][best]
    majority, words = floors.majority_guess(dataset, split), floors.words_guess(dataset, split)

    def baselines(name: str) -> Baselines:
        rows = getattr(split, name)
        return Baselines(
            majority=float((majority == dataset.truth)[rows].mean()),
            words=float((words == dataset.truth)[rows].mean()),
            shuffled=float(fitted[f"shuffled_{name}"][lucky]),
        )

    return {
        "baselines": baselines("validation"),
        "test_baselines": baselines("test"),
        "saved_estimates": head_estimates(logits, [words, majority], dataset, split),
    }
