"""Fine-tuning a `Classifier` on labelled questions, with transformers' `Trainer`.

The classifier is an encoder, such as RoBERTa, that says whether a question assumes something false.
Each `Row` of the data has a `question`, and a `label` that is True if the question does.

The Trainer runs the loop: fused AdamW, a linear schedule with warm-up, and gradients clipped to
norm 1. This module gives it batches of questions of similar length, and a callback that reports
progress, measures held-out accuracy after each epoch, saves the best epoch and stops early.

A Trainer expects to own its process, and here it runs inside a server or a notebook. So it is kept
from choosing devices, from joining other processes, and from reseeding the random generators.
"""

import math
import os
import random
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from accelerate.utils import patch_environment  # type: ignore[import-untyped]
from torch.utils.data import DataLoader
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from itiviz.core.progress import Progress
from itiviz.data.dataset import Row
from itiviz.models.clients.classifier import Classifier

# The environment variables by which torchrun and MPI announce several processes. Each has here the
# value that means a single process.
_SINGLE_PROCESS = {
    "LOCAL_RANK": "-1",
    "WORLD_SIZE": "1",
    "PMI_SIZE": "1",
    "OMPI_COMM_WORLD_SIZE": "1",
    "MV2_COMM_WORLD_SIZE": "1",
}
_trainer_lock = threading.Lock()


def fine_tune(
    classifier: Classifier,
    train_rows: Sequence[Row],
    held_out_rows: Sequence[Row],
    *,
    epochs: int,
    patience: int,
    batch_size: int,
    learning_rate: float,
    weight_decay: float,
    warmup_steps: int,
    save: Callable[[], None],
    progress: Progress,
) -> list[float]:
    """Train the classifier in place, and return its held-out accuracy after each epoch.

    `save` is called after every epoch that is the best so far. Training ends after `patience`
    epochs in a row with no improvement. The warm-up lasts at most one epoch.

    `progress(stage, done, total)` is called before each step, and can cancel training by raising.
    """
    batches = _LengthGroupedBatches(train_rows, batch_size)
    monitor = _Monitor(
        lambda: _accuracy(classifier, held_out_rows, batch_size), patience, save, progress
    )
    with _only_trainer(progress), tempfile.TemporaryDirectory() as unused_output_dir:
        with _as_single_process(), _random_state_restored():
            args = _ArgumentsWithoutPlacement(
                output_dir=unused_output_dir,
                num_train_epochs=epochs,
                learning_rate=learning_rate,
                weight_decay=weight_decay,
                warmup_steps=min(warmup_steps, len(batches)),
                optim="adamw_torch_fused",
                lr_scheduler_type="linear",
                max_grad_norm=1.0,
                seed=0,
                # This only stops the Trainer from choosing a GPU. The classifier stays on its own
                # device, and `compute_loss` brings the loss to the CPU.
                use_cpu=True,
                save_strategy="no",
                logging_strategy="no",
                report_to="none",
                disable_tqdm=True,
            )
            trainer = _ClassifierTrainer(classifier, batches, args, monitor)
        trainer.train()
    return monitor.accuracies


class _LengthGroupedBatches:
    """Each iteration is one epoch: a new shuffle of the rows, in batches of similar length.

    Grouping by length halves the padding. A little noise on the lengths varies the groups.
    """

    def __init__(self, rows: Sequence[Row], batch_size: int) -> None:
        self.rows = rows
        self._batch_size = batch_size
        self._rng = np.random.default_rng(0)

    def __len__(self) -> int:
        return math.ceil(len(self.rows) / self._batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        """Yield the indices of each batch's rows."""
        noisy_lengths = [len(row.question) * self._rng.uniform(0.85, 1.15) for row in self.rows]
        by_length = np.argsort(noisy_lengths).tolist()
        for start in self._rng.permutation(range(0, len(self.rows), self._batch_size)):
            yield by_length[start : start + self._batch_size]


def _accuracy(classifier: Classifier, rows: Sequence[Row], batch_size: int) -> float:
    classifier.module.eval()
    is_correct = []
    for indices in _LengthGroupedBatches(rows, batch_size):
        # For each question, the probability that it assumes something false.
        probabilities = classifier.p_false([rows[index].question for index in indices])
        for index, p_false in zip(indices, probabilities, strict=True):
            is_correct.append((p_false > 0.5) == rows[index].label)
    return float(np.mean(is_correct))


class _ArgumentsWithoutPlacement(TrainingArguments):
    """Arguments under which the Trainer leaves the model on the device where it is."""

    @property
    def place_model_on_device(self) -> bool:
        return False


class _ClassifierTrainer(Trainer):
    """A Trainer that hands rows to the classifier, which tokenizes them and picks the device."""

    def __init__(
        self,
        classifier: Classifier,
        batches: _LengthGroupedBatches,
        args: TrainingArguments,
        callback: TrainerCallback,
    ) -> None:
        super().__init__(classifier.module, args, callbacks=[callback])
        self.remove_callback(PrinterCallback)
        self.accelerator.device_placement = False
        self._classifier = classifier
        self._batches = batches

    def get_train_dataloader(self) -> DataLoader[Any]:
        rows: Any = self._batches.rows
        return DataLoader(
            rows,
            batch_sampler=self._batches,
            collate_fn=lambda batch: {"rows": batch},
            # With no generator of its own, the loader would draw a number from the global one, and
            # so change the random numbers that dropout gets.
            generator=torch.Generator(),
        )

    def get_decay_parameter_names(self, model: Any) -> list[str]:
        """Apply weight decay to every parameter, as AdamW does. Trainer would spare the biases."""
        return [name for name, _ in model.named_parameters()]

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        logits = self._classifier.logits([row.question for row in inputs["rows"]])
        labels = torch.tensor([int(row.label) for row in inputs["rows"]], device=logits.device)
        return torch.nn.functional.cross_entropy(logits, labels).cpu()


class _Monitor(TrainerCallback):
    """Reports each step. After each epoch, it measures the accuracy, and saves or stops."""

    def __init__(
        self,
        measure_accuracy: Callable[[], float],
        patience: int,
        save: Callable[[], None],
        progress: Progress,
    ) -> None:
        self.accuracies: list[float] = []
        self._measure_accuracy = measure_accuracy
        self._patience = patience
        self._save = save
        self._progress = progress

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        steps_per_epoch = len(kwargs["train_dataloader"])
        finished_epochs, step = divmod(state.global_step, steps_per_epoch)
        stage = f"Training, epoch {finished_epochs + 1} of at most {state.num_train_epochs}"
        self._progress(stage, step, steps_per_epoch)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.accuracies.append(self._measure_accuracy())
        epochs_since_best = len(self.accuracies) - 1 - int(np.argmax(self.accuracies))
        if epochs_since_best == 0:
            self._save()
        if epochs_since_best >= self._patience:
            control.should_training_stop = True


@contextmanager
def _only_trainer(progress: Progress) -> Iterator[None]:
    """Wait for any other thread's training. A new Trainer resets state that all Trainers share."""
    while not _trainer_lock.acquire(timeout=0.5):
        progress("Waiting for another training run", 0, 0)  # There are no steps to count yet.
    try:
        yield
    finally:
        _trainer_lock.release()


@contextmanager
def _as_single_process() -> Iterator[None]:
    """Within the block, make a process that torchrun or MPI started look like the only one.

    Only one of those processes trains the classifier, and its Trainer would wait for the others.
    """
    overrides = {name: value for name, value in _SINGLE_PROCESS.items() if name in os.environ}
    with patch_environment(**overrides):
        yield


@contextmanager
def _random_state_restored() -> Iterator[None]:
    """Undo the reseeding of Python's, NumPy's and torch's global generators within the block."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    torch_state = torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        torch.set_rng_state(torch_state)
