"""Extraction on a tiny model, at the data's size and at ten times that."""

import os
import time

import itiviz
from benchmarks.speed import standins
from benchmarks.speed.shared import alone, peak_memory
from itiviz.core.progress import silent
from itiviz.models.causal.texts import qa_text
from itiviz.models.identity import resolve
from itiviz.models.pool import pool
from itiviz.probing.study.activations import Activations
from itiviz.probing.study.extraction import extract


def measured(folder, data, copies):
    rows = itiviz.read_data(data, kind="contrast").rows
    texts = [qa_text(f"{n}. {row.question}", row.answer) for n in range(copies) for row in rows]
    pool.causal(resolve(folder))
    start = time.perf_counter()
    extract(Activations(f"growth-{copies}", len(texts)), texts, resolve(folder), silent)
    seconds, peak = time.perf_counter() - start, peak_memory(os.getpid())
    print(f"  {len(texts):,} rows: {seconds:.1f} s, {peak:.3f} GB", flush=True)
    return seconds, peak


def run(bench):
    folder = standins.saved("tiny", bench.data)
    small, large = (alone(measured, folder, bench.data, copies) for copies in (1, 10))
    return {"tenfold_time": large[0] / small[0], "tenfold_memory": large[1] / small[1]}
