"""Fine-tuning the supervised baseline on premise sets. The result is kept in the cache."""

import shutil
from collections.abc import Iterator, Sequence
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

Preset = Literal["default", "paper"]
MIN_QUESTIONS = 20
_HELD_OUT_ONE_IN = 10
_RECORD = "training.json"


@dataclass(frozen=True)
class Schedule:
    """Training stops after `patience` epochs without a better held-out accuracy."""

    encoder: str
    epochs: int
    learning_rate: float
    patience: int
    batch: int = 32
    weight_decay: float = 0.01
    warm_up_steps: int = 0


SCHEDULES = {
    "default": Schedule("FacebookAI/roberta-base", 6, 3e-5, patience=2, warm_up_steps=30),
    "paper": Schedule("FacebookAI/roberta-large", 20, 1e-5, patience=20),
}


def training_sets(names: Sequence[str]) -> list[Dataset]:
    if not names:
        raise ItivizError(
            "The supervised method needs a premise set to train on.", flags="Give --train."
        )
    sets = [read_data(training_name(name), kind="premise") for name in names]
    for dataset in sets:
        check_trainable(dataset)
    if (count := sum(dataset.questions for dataset in sets)) < MIN_QUESTIONS:
        raise ItivizError(f"Training needs at least {MIN_QUESTIONS} questions, not {count}.")
    return sets


def _planned(sets: Sequence[Dataset], preset: Preset, encoder: str | None) -> tuple[Schedule, Path]:
    ref = resolve(encoder or SCHEDULES[preset].encoder)
    schedule = replace(SCHEDULES[preset], encoder=ref.name)
    examples = [[(row.question, row.label) for row in dataset.rows] for dataset in sets]
    key = kinds.CLASSIFIERS.key(ref.revision, schedule, examples)
    return schedule, store.path_of(kinds.CLASSIFIERS, key)


def held_out_accuracy(sets: Sequence[Dataset], preset: Preset, encoder: str | None) -> float | None:
    """That of the saved epoch, or None if the classifier is not trained yet."""
    record = _finished(_planned(sets, preset, encoder)[1])
    return max(record["held_out"]) if record else None


def trained(
    sets: Sequence[Dataset], preset: Preset, encoder: str | None, progress: Progress
) -> Path:
    """The classifier's folder. Training is seeded; if it is stopped, it starts again."""
    schedule, folder = _planned(sets, preset, encoder)
    if _finished(folder):  # Needs no lock, so the cache may be read-only.
        return folder
    with locks.locked(folder.name, lambda: progress("Waiting for another training run", 0, 0)):
        if not _finished(folder):
            shutil.rmtree(folder, ignore_errors=True)
            accuracies = _fine_tune(schedule, *held_out_split(sets), folder, progress)
            digests = {path.name: file_digest(path) for path in folder.iterdir()}
            record = {**asdict(schedule), "held_out": accuracies, "digests": digests}
            permissions.close_tree(folder)
            Entry(kinds.CLASSIFIERS, folder / _RECORD).save(record)
    return folder


def _finished(folder: Path) -> dict[str, Any] | None:
    """The training's record, unless a file that it left is missing or damaged."""
    record = Entry(kinds.CLASSIFIERS, folder / _RECORD).load()
    for name, digest in (record or {}).get("digests", {}).items():
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            return None
    return record


def _save(classifier: "clients.Classifier", folder: Path) -> None:
    try:
        classifier.save(folder)
    except Exception as error:  # safetensors and tokenizers raise no OSError on a full disk.
        shutil.rmtree(folder, ignore_errors=True)
        raise store.unwritable(first_line(error)) from error


def held_out_split(sets: Sequence[Dataset]) -> tuple[list[Row], list[Row]]:
    """A tenth of each set is held out to stop on. Minimal pairs stay together."""
    train: list[Row] = []
    held: list[Row] = []
    for dataset in sets:
        place = np.random.default_rng(0).permutation(dataset.unit_count)
        for row, unit in zip(dataset.rows, dataset.units, strict=True):
            (train if place[unit] % _HELD_OUT_ONE_IN else held).append(row)
    return train, held


def _batches(rows: Sequence[Row], size: int, rng: np.random.Generator) -> list[list[Row]]:
    """Of roughly equal length within a batch, which halves the padding."""
    lengths = [len(row.question) * rng.uniform(0.85, 1.15) for row in rows]
    ordered = [rows[i] for i in np.argsort(lengths)]
    return [ordered[i : i + size] for i in rng.permutation(range(0, len(rows), size))]


def _fine_tune(
    schedule: Schedule, train: list[Row], held: list[Row], folder: Path, progress: Progress
) -> list[float]:
    """Saves the best epoch, and returns each epoch's held-out accuracy."""
    import torch

    progress("Loading the encoder", 0, 0)
    torch.manual_seed(0)
    with pool.loading(Handle("classifier", ref := resolve(schedule.encoder))):
        classifier, accuracies = clients.Classifier(ref), list[float]()
    for _ in _epochs(classifier, schedule, train, progress):
        batches = _batches(held, schedule.batch, np.random.default_rng(0))
        right = [
            (p > 0.5) == row.label
            for batch in batches
            for row, p in zip(batch, classifier.p_false([r.question for r in batch]), strict=True)
        ]
        accuracies.append(float(np.mean(right)))
        since_best = len(accuracies) - 1 - int(np.argmax(accuracies))
        if since_best == 0:
            _save(classifier, folder)
        if since_best >= schedule.patience:
            break
    return accuracies


def _epochs(
    classifier: "clients.Classifier", schedule: Schedule, rows: list[Row], progress: Progress
) -> Iterator[None]:
    """Trains for one more epoch on each step."""
    import torch
    from transformers import get_linear_schedule_with_warmup

    module, rng = classifier.module, np.random.default_rng(0)
    optimizer = torch.optim.AdamW(
        module.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    steps = -(-len(rows) // schedule.batch)
    rate = get_linear_schedule_with_warmup(
        optimizer, min(schedule.warm_up_steps, steps), steps * schedule.epochs
    )
    for epoch in range(1, schedule.epochs + 1):
        module.train()
        for step, batch in enumerate(_batches(rows, schedule.batch, rng)):
            progress(f"Training, epoch {epoch} of at most {schedule.epochs}", step, steps)
            logits = classifier.logits([row.question for row in batch])
            labels = torch.tensor([int(row.label) for row in batch], device=logits.device)
            torch.nn.functional.cross_entropy(logits, labels).backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0)
            optimizer.step()
            rate.step()
            optimizer.zero_grad()
        module.eval()
        yield
