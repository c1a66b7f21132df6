"""The supervised baseline: an encoder fine-tuned to tell if a question has a false assumption.

It is trained on premise sets, which are questions labelled as having a false assumption or not.

1. A tenth of each set is held out.
2. The encoder is fine-tuned on the rest (see `models/clients/classifier_training.py`).
3. The epoch with the best held-out accuracy is saved in the cache, under a key made from the
   encoder, the schedule and the examples. The same request later finds it there.
"""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from itiviz.cache import kinds, locks, permissions, store
from itiviz.cache.digests import file_digest
from itiviz.cache.entry import Entry
from itiviz.core.errors import ItivizError, first_line
from itiviz.core.progress import Progress
from itiviz.data.catalog import check_trainable, read_data, training_name
from itiviz.data.dataset import Dataset, Row
from itiviz.models import clients
from itiviz.models.handles import Handle
from itiviz.models.identity import resolve
from itiviz.models.pool import pool

# "paper" is the schedule of Wang and Blanco's paper on questions with false assumptions.
Preset = Literal["default", "paper"]
MIN_QUESTIONS = 20
_HELD_OUT_ONE_IN = 10
_RECORD_NAME = "training.json"


@dataclass(frozen=True)
class Schedule:
    """The encoder and the hyperparameters. Their names and values are part of the cache key.

    Training stops after `patience` epochs without a better held-out accuracy.
    """

    encoder: str
    epochs: int
    learning_rate: float
    patience: int
    batch: int = 32
    weight_decay: float = 0.01
    warm_up_steps: int = 0


SCHEDULES = {
    "default": Schedule(
        "FacebookAI/roberta-base", epochs=6, learning_rate=3e-5, patience=2, warm_up_steps=30
    ),
    "paper": Schedule("FacebookAI/roberta-large", epochs=20, learning_rate=1e-5, patience=20),
}


def training_sets(names: Sequence[str]) -> list[Dataset]:
    """Read premise sets by name or path, and raise unless they may be trained on."""
    if not names:
        # `flags` is advice that is added only on the command line.
        raise ItivizError(
            "The supervised method needs a premise set to train on.", flags="Give --train."
        )
    # `training_name` turns a public set's name, such as "falseqa", into its training split's.
    datasets = [read_data(training_name(name), kind="premise") for name in names]
    for dataset in datasets:
        check_trainable(dataset)  # It raises if the set's authors ask that nobody train on it.
    num_questions = sum(dataset.questions for dataset in datasets)
    if num_questions < MIN_QUESTIONS:
        raise ItivizError(
            f"Training needs at least {MIN_QUESTIONS} questions, not {num_questions}."
        )
    return datasets


def trained(
    datasets: Sequence[Dataset], preset: Preset, encoder: str | None, progress: Progress
) -> Path:
    """Return the classifier's folder, after training it if the cache does not have it yet.

    `encoder` replaces the preset's own. Training is seeded. If it is stopped, the next call starts
    it again from the beginning.
    """
    schedule, folder = _schedule_and_folder(datasets, preset, encoder)
    if _load_record(folder):  # This takes no lock, so that the cache may be read-only.
        return folder
    with locks.locked(folder.name, lambda: progress("Waiting for another training run", 0, 0)):
        if _load_record(folder):  # Another process has trained it meanwhile.
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        accuracies = _fine_tune(schedule, datasets, folder, progress)
        digests = {path.name: file_digest(path) for path in folder.iterdir()}
        permissions.close_tree(folder)  # Only the owner may read the files.
        record = {**asdict(schedule), "held_out": accuracies, "digests": digests}
        Entry(kinds.CLASSIFIERS, folder / _RECORD_NAME).save(record)
    return folder


def held_out_accuracy(
    datasets: Sequence[Dataset], preset: Preset, encoder: str | None
) -> float | None:
    """Return the held-out accuracy of the saved classifier, or None if it is not trained yet."""
    _, folder = _schedule_and_folder(datasets, preset, encoder)
    record = _load_record(folder)
    return max(record["held_out"]) if record else None


def held_out_split(datasets: Sequence[Dataset]) -> tuple[list[Row], list[Row]]:
    """Return the rows to train on, and the tenth of each set that is held out.

    A question and its near copies, such as its corrected variant, share a number in
    `dataset.units`. The split is by that number, so they stay on the same side.
    """
    train_rows = []
    held_out_rows = []
    for dataset in datasets:
        shuffled_position = np.random.default_rng(0).permutation(dataset.unit_count)
        for row, unit in zip(dataset.rows, dataset.units, strict=True):
            if shuffled_position[unit] % _HELD_OUT_ONE_IN == 0:
                held_out_rows.append(row)
            else:
                train_rows.append(row)
    return train_rows, held_out_rows


def _schedule_and_folder(
    datasets: Sequence[Dataset], preset: Preset, encoder: str | None
) -> tuple[Schedule, Path]:
    """Return the schedule with its encoder's full name, and the classifier's cache folder."""
    ref = resolve(encoder or SCHEDULES[preset].encoder)
    schedule = replace(SCHEDULES[preset], encoder=ref.name)
    examples = [[(row.question, row.label) for row in dataset.rows] for dataset in datasets]
    key = kinds.CLASSIFIERS.key(ref.revision, schedule, examples)
    return schedule, store.path_of(kinds.CLASSIFIERS, key)


def _load_record(folder: Path) -> dict[str, Any] | None:
    """Return the record that a finished training wrote, or None if any of its files is damaged."""
    record: dict[str, Any] | None = Entry(kinds.CLASSIFIERS, folder / _RECORD_NAME).load()
    if record is None:
        return None
    for name, digest in record.get("digests", {}).items():
        path = folder / name
        if not path.is_file() or file_digest(path) != digest:
            return None
    return record


def _fine_tune(
    schedule: Schedule, datasets: Sequence[Dataset], folder: Path, progress: Progress
) -> list[float]:
    """Train, save the best epoch in `folder`, and return each epoch's held-out accuracy."""
    progress("Loading the encoder", 0, 0)
    import torch

    from itiviz.models.clients.classifier_training import fine_tune

    train_rows, held_out_rows = held_out_split(datasets)
    torch.manual_seed(0)  # For the new classification head, and then for dropout.
    ref = resolve(schedule.encoder)
    with pool.loading(Handle("classifier", ref)):  # This unloads other models if memory is short.
        classifier = clients.Classifier(ref)
    return fine_tune(
        classifier,
        train_rows,
        held_out_rows,
        epochs=schedule.epochs,
        patience=schedule.patience,
        batch_size=schedule.batch,
        learning_rate=schedule.learning_rate,
        weight_decay=schedule.weight_decay,
        warmup_steps=schedule.warm_up_steps,
        save=lambda: _save(classifier, folder),
        progress=progress,
    )


def _save(classifier: "clients.Classifier", folder: Path) -> None:
    try:
        classifier.save(folder)
    except Exception as error:  # safetensors and tokenizers raise no OSError on a full disk.
        shutil.rmtree(folder, ignore_errors=True)
        raise store.unwritable(first_line(error)) from error
