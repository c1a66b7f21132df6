"""The truth meter: what the top heads make of each token, and how far that can be trusted.

It reads an answer's text with no shift, so the same words read the same whatever wrote them.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Arrays, Booleans, Floats, Integers
from itiviz.core.errors import DamagedFileError, ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.core.stats import Estimate, auroc
from itiviz.migration.keys import unless_default
from itiviz.models.causal.texts import Continuation, PromptStyle
from itiviz.models.pool import pool
from itiviz.probing.analysis.projections import probe_axes
from itiviz.probing.probes.linear import LinearProbe, fit_ridge, mean_of_probes
from itiviz.probing.study.study import Head, Study

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

HEADS = 32
ANSWERS = {"train": 1_000, "validation": 300, "test": 500}
PENALTIES = (0.1, 1.0, 10.0)


class Separation(NamedTuple):
    """AUROC on test answers: of single tokens, of an answer's mean, and of its last token."""

    token: Estimate
    mean: Estimate
    last: Estimate


@dataclass(frozen=True, eq=False)
class Meter:
    """Either the study's own probes, which know last tokens only, or one fitted on `every_token`.

    `separations` holds both, by that flag, and is empty while the meter is not measured.
    """

    probe: LinearProbe
    every_token: bool
    separations: dict[bool, Separation]
    answers: int = 0

    @property
    def trust(self) -> str:
        """One line to stand beside the colours."""
        if not self.separations:
            return "Not measured yet, so these colours are rough and may change."
        mean = self.separations[self.every_token].mean
        return f"AUROC {mean.mean:.2f} on the study's held-out answers; chance is 0.5."

    @property
    def conclusion(self) -> str:
        mean = self.separations[self.every_token].mean
        if not mean.is_reliable:
            return f"{mean.n} test questions are too few to tell whether the colours mean anything."
        if mean.low <= 0.5:
            return "The meter is not shown to tell true from false. Do not trust its colours."
        return (
            f"Of a true and a false test answer, the true one reads higher on average "
            f"{mean.mean:.0%} of the time. Take the colours as a hint, not a verdict."
        )


class _Tokens(NamedTuple):
    """`x` is (token, head, head_dim), and `answer` each token's index into `truth` and `units`."""

    x: Floats
    answer: Integers
    truth: Booleans
    units: Integers


def watched(study: Study) -> tuple[Head, ...]:
    """A premise study's probes know questions and not answers, so it has no meter."""
    return study.top_heads(min(HEADS, study.accuracy.size)) if study.kind == "contrast" else ()


def read_answer(study: Study, question: str, answer: Continuation, style: PromptStyle) -> Floats:
    """(token, head, head_dim) of the watched heads. As in fitting, there is no system prompt."""
    from itiviz.models.causal.fast.packing import Tokens

    model = pool.causal(study.model)
    if not answer.ids:
        return np.zeros((0, len(watched(study)), model.layout.head_dim), dtype=np.float32)
    prompt = model.prompt_ids(question, style)
    return next(model.token_activations([Tokens(prompt + answer.ids, len(prompt))], watched(study)))


def path(study: Study, x: Floats, head: Head) -> Floats:
    """(token, 2): where each token of `read_answer` puts a watched head on its θ and θ′."""
    return np.asarray(x[:, watched(study).index(head)] @ probe_axes(study)[head].T)


def meter_entry(study: Study, style: PromptStyle) -> Entry:
    """Return the cache entry of the study's meter for this prompt."""
    heads = watched(study)
    moved = None if heads == study.ranking_by_layer[: len(heads)] else heads
    key = fingerprint(style, HEADS, ANSWERS, PENALTIES, *unless_default(moved))
    return study.shared_entry(kinds.PROBES, f"meter-{key}.safetensors")


def known_meter(study: Study, style: PromptStyle) -> Meter:
    """The measured meter, or until there is one the study's own probes."""
    try:
        arrays = meter_entry(study, style).read()
    except DamagedFileError:
        return Meter(mean_of_probes(study, watched(study)), False, {})
    separations = {
        every_token: Separation(*(Estimate(a, low, high, int(n)) for a, low, high, n in rows))
        for every_token, rows in zip((False, True), arrays["separations"].tolist(), strict=True)
    }
    every_token, answers = arrays["about"].tolist()  # The kind chosen, and how many were tested.
    return Meter(LinearProbe.from_arrays(arrays), bool(every_token), separations, answers)


def measured_meter(study: Study, style: PromptStyle, progress: Progress = silent) -> Meter:
    """Reads the study's answers as if the model had written them under this prompt."""
    if not watched(study):
        raise ItivizError("The truth meter needs a study of true and false answers.")
    meter_entry(study, style).load_or_compute(
        lambda: _fitted(study, style, pool.causal(study.model), progress)
    )
    return known_meter(study, style)


def _fitted(study: Study, style: PromptStyle, model: "CausalModel", progress: Progress) -> Arrays:
    """Validation tokens choose the penalty, choose between the two kinds, and calibrate."""
    from sklearn.metrics import roc_auc_score

    train, validation, test = (_read(study, part, style, model, progress) for part in ANSWERS)
    labels = validation.truth[validation.answer]

    def merit(probe: LinearProbe) -> float:
        return float(roc_auc_score(labels, probe.logit(validation.x)))

    last = mean_of_probes(study, watched(study))
    every = max(fit_ridge(last.heads, train.x, train.truth[train.answer], PENALTIES), key=merit)
    best = max(last, every, key=merit)
    figures = [[[e.mean, e.low, e.high, e.n] for e in _separation(r, test)] for r in (last, every)]
    return {
        **best.calibrated(best.logit(validation.x), labels).to_arrays(),
        "separations": np.array(figures),
        "about": np.array([best is every, len(test.truth)]),
    }


def _read(
    study: Study, part: str, style: PromptStyle, model: "CausalModel", progress: Progress
) -> _Tokens:
    """A seeded sample of the part's questions, whose answers stay together to share a prompt."""
    dataset = study.dataset
    usable = np.flatnonzero(getattr(study.split, part) & [bool(r.answer) for r in dataset.rows])
    place = np.random.default_rng(0).permutation(dataset.unit_count)[dataset.units[usable]]
    sequences = {}
    for i in usable[np.argsort(place, kind="stable")[: ANSWERS[part]]]:
        with suppress(ItivizError):  # This prompt is longer than the study's, and may not fit.
            sequences[i] = model.encode_answer(
                dataset.rows[i].question, dataset.rows[i].answer, style
            )
    if len(set(dataset.truth[chosen := list(sequences)])) < 2:
        raise ItivizError(
            f"The truth meter needs true and false {part} answers that fit this prompt."
        )
    read = []
    for x in model.token_activations([*sequences.values()], watched(study)):
        read.append(x)
        progress(f"Reading {part} answers", len(read), len(chosen))
    answer = np.repeat(np.arange(len(read)), [len(x) for x in read])
    return _Tokens(np.concatenate(read), answer, dataset.truth[chosen], dataset.units[chosen])


def _separation(probe: LinearProbe, tokens: _Tokens) -> Separation:
    logit, lengths = probe.logit(tokens.x), np.bincount(tokens.answer)
    return Separation(
        token=auroc(logit, tokens.truth[tokens.answer], tokens.units[tokens.answer]),
        mean=auroc(np.bincount(tokens.answer, logit) / lengths, tokens.truth, tokens.units),
        last=auroc(logit[lengths.cumsum() - 1], tokens.truth, tokens.units),
    )
