"""Building a study, doing only the work that the cache does not hold."""

import os
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from itiviz.cache import store, tensors
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.core.stats import bootstrap_mean
from itiviz.data.catalog import DOWNLOADS, read_data
from itiviz.data.dataset import Dataset
from itiviz.models.device import default_model, pick_device, precision
from itiviz.models.formats import qa_text
from itiviz.models.identity import ModelRef, resolve
from itiviz.probing import floors
from itiviz.probing.activations import Activations, extract
from itiviz.probing.fitting import Targets, fit_heads
from itiviz.probing.splits import Split, split_by_question
from itiviz.probing.study import ARRAYS, MANIFEST, ROWS, Baselines, Recipe, Study, rank_heads

if TYPE_CHECKING:
    from itiviz.models.causal import CausalModel


def build_study(
    recipe: Recipe, load_model: Callable[[ModelRef], "CausalModel"], progress: Progress
) -> Study:
    dataset = read_data(recipe.data, kind=recipe.kind, limit=recipe.limit, seed=recipe.seed)
    if dataset.kind != "contrast":
        raise ItivizError("A study needs true and false answers; this is a premise set.")
    split = split_by_question(dataset, recipe.seed)
    model = resolve(default_model() if recipe.model is None else recipe.model)
    dtype = precision(pick_device())
    texts = [qa_text(row.question, row.answer) for row in dataset.rows]
    rows = [row.cells for row in dataset.rows]
    activations = Activations(store.fingerprint(asdict(model), dtype, texts), len(texts))
    study_id = store.fingerprint(activations.key, rows, recipe.seed)
    folder = store.folder("studies", study_id)

    with store.locked(activations.key, lambda: progress("Waiting for another build", 0, 0)):
        manifest = store.find_record(folder / MANIFEST)
        extracted = extract(activations, texts, lambda: load_model(model), progress)
        if manifest and store.find_record(folder / ROWS) and tensors.is_intact(folder / ARRAYS):
            return Study(study_id, manifest, cached=not extracted)
        shuffled = floors.shuffled_labels(dataset, split, recipe.seed)
        targets = Targets(dataset.labels, shuffled, split)
        fitted = fit_heads(activations, targets, recipe.seed, progress)
        manifest = {
            "recipe": asdict(_anchored(recipe, model)),
            "model": asdict(model),
            "precision": dtype,
            "activations": asdict(activations),
            "questions": dataset.questions,
            "created": datetime.now(UTC).isoformat(),
            **_summary(fitted, activations, dataset, split),
        }
        tensors.write(folder / ARRAYS, {**fitted, "split": split.part})
        store.write_record(folder / ROWS, {"kind": dataset.kind, "rows": rows})
        store.write_record(folder / MANIFEST, manifest)  # Last: it marks the study complete.
    return Study(study_id, manifest, cached=False)


def _anchored(recipe: Recipe, model: ModelRef) -> Recipe:
    """The recipe in a form that means the same from any folder and on any device."""
    named = recipe.data in ("starter", *DOWNLOADS)
    data = recipe.data if named else os.path.abspath(os.path.expanduser(recipe.data))
    return replace(recipe, model=model.name, data=data)


def _summary(
    fitted: dict[str, Floats], activations: Activations, dataset: Dataset, split: Split
) -> dict[str, Any]:
    """The floors, and the best head's accuracy and lead with intervals over questions."""
    best = rank_heads(fitted["validation"])[0]
    lucky = rank_heads(fitted["shuffled_validation"])[0]
    reading = activations.read(*best)[0] @ fitted["weight"][best] + fitted["intercept"][best]
    head = (reading > 0) == dataset.labels
    majority = floors.majority_guess(dataset, split) == dataset.labels
    words = floors.words_guess(dataset, split) == dataset.labels
    rival = max(words, majority, key=lambda right: right[split.test].mean())

    def baselines(name: str) -> dict[str, float]:
        rows = getattr(split, name)
        shuffled = float(fitted[f"shuffled_{name}"][lucky])
        return asdict(Baselines(float(majority[rows].mean()), float(words[rows].mean()), shuffled))

    samples = {
        "validation": (head, split.validation),
        "test": (head, split.test),
        "lead": (np.subtract(head, rival, dtype=float), split.test),
    }
    return {
        "baselines": baselines("validation"),
        "test_baselines": baselines("test"),
        "estimates": {
            name: asdict(bootstrap_mean(values[rows], dataset.groups[rows]))
            for name, (values, rows) in samples.items()
        },
    }
