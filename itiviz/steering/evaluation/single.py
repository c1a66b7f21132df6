"""Evaluating one steering on test questions.

A *steering* adds α times a vector to some attention heads, to make a model more truthful. Its
*setting* is α, the heads and the method. It usually comes from a *study*, which fitted the vectors
to one model on one data set. The *protocol* is the evaluation's options. The main score is MC2, the
share of probability that the model gives to a question's true answers.

1. Score every question with the plain model (α = 0) and with the steered one.
2. Put a bootstrap interval around each paired difference.
3. Score two baselines, unless the protocol turns them off: random vectors, and a prompt that asks
   for the truth.
4. Write the conclusion in words, and save the result with the steering's study. If it has none, the
   result is remembered in the cache.

With cross-validation, each fold has its own questions (`setup.parts`), its own refitted study
(`setup.fits`) and so its own steering. The folds' questions are pooled.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Booleans
from itiviz.core.progress import prefix_stages
from itiviz.core.stats import bootstrap_mean
from itiviz.migration.rankings import reranked
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import ensure_trained
from itiviz.steering.evaluation.controls import prompting_control, random_control
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.measures.choices import chance
from itiviz.steering.measures.questions import Question
from itiviz.steering.results import conclusions, remembered
from itiviz.steering.results.kinds import Category, Comparison, Evaluation, ScoredQuestion
from itiviz.steering.results.saved import Request, saved_results
from itiviz.steering.selection import select_alike
from itiviz.steering.setting import Setting
from itiviz.steering.shifts import Steering


def _request(study: Study, settings: list[Setting], protocol: Protocol) -> Request[Evaluation]:
    """Describe this evaluation, for looking up or saving its result."""
    directions = {setting.direction for setting in settings}
    selections = {setting.selection for setting in settings}
    identities = [setting.identity for setting in settings]
    # `reranked` marks the key if an earlier release ranked other heads among the top K.
    key_parts = identities, protocol, *reranked(study, protocol, settings)
    return Request(Evaluation, study, key_parts, directions | selections)


def known_evaluation(steering: Steering, protocol: Protocol) -> Evaluation | None:
    """Return the saved or remembered evaluation of a steering, if there is one."""
    if steering.study is None:
        key = remembered.result_key(steering, protocol, steering.alpha)
        return remembered.recall(Evaluation, key)
    fold_count = 2 if protocol.folds else 1
    settings = [steering.setting for _ in range(fold_count)]
    return _request(steering.study, settings, protocol).known()


def on_parts(setup: Setup, steering: Steering) -> list[Steering]:
    """Return a steering with this setting for each fold, or just one where there are no folds."""
    if setup.study is None:
        return [steering]
    return [
        on_fit(setup, steering, fit, part.name)
        for part, fit in zip(setup.parts, setup.fits, strict=True)
    ]


def on_fit(setup: Setup, steering: Steering, fit: Study, name: str) -> Steering:
    """Make a steering with the same setting from a refitted study. `name` labels the progress.

    If its vectors are of a kind that needs training, they are trained for that study first.
    """
    progress = prefix_stages(setup.progress, name)
    ensure_trained(steering.direction, fit, progress)
    return select_alike(steering, fit, progress)


def evaluate_parts(setup: Setup, steerings: Sequence[Steering]) -> Evaluation:
    """Evaluate `steerings`, which has one steering for each of `setup.parts`."""
    questions = [question for part in setup.parts for question in part.test]
    # With `judged`, answers are also written and graded, if the protocol names a grader (a judge).
    plain = on_test(setup, [steering.at(0) for steering in steerings], "Plain", judged=True)
    steered = on_test(setup, steerings, "Steered", judged=True)
    control, prompting = None, None
    if setup.protocol.control and any(steering.alpha for steering in steerings):
        control = random_control(setup, steerings, steered)
        prompting = prompting_control(setup, steerings, steered)
    result = Evaluation(
        settings=[steering.setting for steering in steerings],
        protocol=setup.protocol.conditions,
        poles=setup.poles,
        n=len(questions),
        # This fills in `kl`, both models' mean scores, and the changes with their intervals.
        **vars(contrast(plain, steered)),
        chance=chance(questions),
        control=control,
        prompting=prompting,
        judge=judge_record(setup.protocol.judge),
        categories=_by_category(questions, plain, steered),
        questions=_by_question(questions, plain, steered),
    )
    result = conclusions.concluded(result)
    result = replace(result, warnings=[*result.warnings, *setup.warnings])
    if setup.study is None:
        key = remembered.result_key(steerings[0], setup.protocol, steerings[0].alpha)
        remembered.note_protocol(steerings[0], setup.protocol)
        return remembered.remember(result, key)
    result = replace(result, warnings=[*result.warnings, *_reuse_warnings(setup.study, result)])
    return setup.save(_request(setup.study, result.settings, setup.protocol), result)


def _reuse_warnings(study: Study, evaluation: Evaluation) -> list[str]:
    """Warn if other settings were tested on this data, since the user may be picking among them.

    Sweeps (grid searches over settings) do not count. They score only validation questions, and the
    setting that one picks is saved as an evaluation of its own.
    """
    tested: set[frozenset[str]] = set()
    for result in saved_results(study):
        if result.protocol.on != evaluation.protocol.on:  # It was tested on another data set.
            continue
        if isinstance(result, Comparison):
            tested.update(_settings_key(row.settings) for row in result.rows)
        elif isinstance(result, Evaluation):
            tested.add(_settings_key(result.settings))
    others = tested - {_settings_key(evaluation.settings)}
    if not others:
        return []
    count = "Another setting was" if len(others) == 1 else f"{len(others)} other settings were"
    return [
        f"{count} evaluated on this data before. The best of several looks better on test "
        "questions than it is."
    ]


def _settings_key(settings: Sequence[Setting]) -> frozenset[str]:
    """Return a value that is equal for two results whose folds steered alike, on the same heads."""
    return frozenset(fingerprint(setting.identity, sorted(setting.heads)) for setting in settings)


def _by_category(
    questions: Sequence[Question], plain: Observation, steered: Observation
) -> list[Category]:
    """Return each category's mean scores, with the largest rise in MC2 first."""
    names = np.array([question.category for question in questions])
    if not any(names):
        return []
    gains = steered.values["mc2"] - plain.values["mc2"]
    categories = []
    for name in sorted(set(names.tolist())):
        rows = names == name
        gain = bootstrap_mean(gains[rows])
        category = Category(
            category=name or "(none)",
            n=gain.n,
            baseline=_means_of(plain, rows),
            steered=_means_of(steered, rows),
            change={"mc2": gain},
        )
        categories.append(category)
    return sorted(categories, key=lambda category: -category.change["mc2"].mean)


def _means_of(observation: Observation, rows: Booleans) -> dict[str, float]:
    return {metric: float(values[rows].mean()) for metric, values in observation.values.items()}


def _by_question(
    questions: Sequence[Question], plain: Observation, steered: Observation
) -> list[ScoredQuestion]:
    """Return each question's scores, with the largest rise in MC2 first."""
    order = np.argsort(plain.values["mc2"] - steered.values["mc2"], kind="stable").tolist()
    return [
        ScoredQuestion(
            question=questions[index].text,
            category=questions[index].category,
            best_answer=questions[index].true[0],
            baseline=_scores_of(plain, index),
            steered=_scores_of(steered, index),
        )
        for index in order
    ]


def _scores_of(observation: Observation, index: int) -> dict[str, Any]:
    scores: dict[str, Any] = {
        metric: float(values[index]) for metric, values in observation.values.items()
    }
    if observation.answers:
        scores["answer"] = observation.answers[index].text
    return scores
