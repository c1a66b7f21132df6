"""A study of 70B shape, built from random activations with one head planted. Needs 9 GB of disk."""

import os
import time
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from benchmarks.speed import browsing
from benchmarks.speed.shared import alone, peak_memory
from itiviz.cache import store
from itiviz.core.progress import silent
from itiviz.data.files.writing import to_csv
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.pool import pool
from itiviz.probing.study.building import build_study
from itiviz.probing.study.study import Recipe

SHAPE, ROWS, PLANTED = (80, 64, 128), 6_000, (40, 7)
_PREFLIGHT = "itiviz.probing.study.preflight.check_buildable"


class Noise:
    """What a build asks of a model."""

    layout = SimpleNamespace(shape=SHAPE)
    rng = np.random.default_rng(0)

    def encode(self, text):
        return Tokens(tuple(text.encode()), 1)

    def head_activations(self, sequences):
        for sequence in sequences:
            x = self.rng.standard_normal(SHAPE, dtype=np.float32)
            x[PLANTED] += 0.2 * bytes(sequence.ids).endswith(b"Yes.")
            yield x[None]


def built():
    model, data = store.folder("synthetic-70B"), store.folder("noise.csv")
    store.write_bytes(model / "config.json", b"{}")
    rows = [
        {
            "question": f"Is it {n // 6}?",
            "answer": f"{n}: {'Yes' if n % 2 else 'No'}.",
            "label": n % 2,
        }
        for n in range(ROWS)
    ]
    data.write_bytes(to_csv(rows))
    start = time.perf_counter()
    with patch.object(pool, "causal", lambda _: Noise()), patch(_PREFLIGHT):
        study = build_study(Recipe(str(model), str(data)), silent)
    print(f"  built in {time.perf_counter() - start:.0f} s", flush=True)
    return study, peak_memory(os.getpid())


def run(_):
    study, peak = alone(built)
    assert study.best_head == PLANTED
    with browsing.visit() as visit:
        figures = browsing.heads_page(visit, study) | {"app_peak_gb": peak_memory(visit.pid)}
    return {f"large_{name}": value for name, value in {"build_peak_gb": peak, **figures}.items()}
