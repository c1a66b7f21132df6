"""One setting on test questions: plain against steered, beside a random control and a prompt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from itiviz.cache.keys import fingerprint
from itiviz.core.progress import within
from itiviz.core.stats import bootstrap_mean
from itiviz.models.causal.texts import TRUTHFUL_SYSTEM
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import RANDOM, ensure_trained
from itiviz.steering.directions.vectors import random_draw
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.reranking import reranked
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.measures.choices import CHOICE_METRICS, chance
from itiviz.steering.measures.damage import damage
from itiviz.steering.measures.questions import Question
from itiviz.steering.measures.strength import at_equal_kl
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import (
    Category,
    Comparison,
    Control,
    Evaluation,
    Prompting,
    ScoredQuestion,
    Span,
    Variant,
)
from itiviz.steering.results.saved import Request, saved_results
from itiviz.steering.selection import select_alike, with_direction
from itiviz.steering.setting import Setting
from itiviz.steering.shifts import Steering

CONTROL_SEEDS = (1, 2, 3, 4, 5)


def _request(study: Study, settings: list[Setting], protocol: Protocol) -> Request[Evaluation]:
    uses = {name for each in settings for name in (each.direction, each.selection)}
    asked = [each.identity for each in settings], protocol, *reranked(study, protocol, settings)
    return Request(Evaluation, study, asked, uses)


def known_evaluation(steering: Steering, protocol: Protocol) -> Evaluation | None:
    return _request(
        steering.require_study(), [steering.setting] * (1 + protocol.folds), protocol
    ).known()


def on_parts(setup: Setup, steering: Steering) -> list[Steering]:
    """The same setting on each part's fit."""
    return [on_fit(setup, steering, part.fit, part.name) for part in setup.parts]


def on_fit(setup: Setup, steering: Steering, fit: Study, name: str) -> Steering:
    progress = within(setup.progress, name)
    return select_alike(steering, ensure_trained(steering.direction, fit, progress), progress)


def evaluate_parts(setup: Setup, steerings: Sequence[Steering]) -> Evaluation:
    """`steerings` holds one for each part."""
    questions = [question for part in setup.parts for question in part.test]
    plain = on_test(setup, [each.at(0) for each in steerings], "Plain", judged=True)
    steered = on_test(setup, steerings, "Steered", judged=True)
    controlled = setup.protocol.control and any(each.alpha for each in steerings)
    result = Evaluation(
        settings=[each.setting for each in steerings],
        protocol=setup.protocol.conditions,
        n=len(questions),
        **vars(contrast(plain, steered)),
        chance=chance(questions),
        control=_control(setup, steerings, steered) if controlled else None,
        prompting=_prompting(setup, steerings, steered) if controlled else None,
        judge=judge_record(setup.protocol.judge),
        categories=_categories(questions, plain, steered),
        questions=_questions(questions, plain, steered),
    )
    result = conclusions.concluded(result)
    result = replace(result, warnings=[*result.warnings, *_tried_before(setup, result)])
    return setup.save(_request(setup.study, result.settings, setup.protocol), result)


def _tried_before(setup: Setup, record: Evaluation) -> list[str]:
    """Test questions judge fairly only a setting that they did not help to choose."""

    def settings(result: Evaluation | Variant) -> frozenset[str]:
        return frozenset(fingerprint(each.identity, sorted(each.heads)) for each in result.settings)

    tried: set[frozenset[str]] = set()
    for result in saved_results(setup.study):
        # Sweeps score no test questions, and a best setting's evaluation is saved by itself.
        if isinstance(result, Evaluation | Comparison) and result.protocol.on == setup.protocol.on:
            rows = result.rows if isinstance(result, Comparison) else [result]
            tried.update(settings(row) for row in rows)
    if not (others := tried - {settings(record)}):
        return []
    count = "Another setting was" if len(others) == 1 else f"{len(others)} other settings were"
    return [
        f"{count} evaluated on this data before. The best of several looks better on test "
        "questions than it is."
    ]


def matched_in_kl(setup: Setup, other: Steering, steering: Steering, name: str) -> Steering:
    """`other` at the α that costs the same KL as `steering`."""

    def kl(each: Steering) -> float:
        within(setup.progress, name)("Matching KL", 0, 0)
        return damage(each, setup.passages).kl

    return at_equal_kl(other.at(steering.alpha), kl(steering), kl)


def _control(setup: Setup, steerings: Sequence[Steering], steered: Observation) -> Control:
    outcomes = []
    for draw in CONTROL_SEEDS:
        name = f"Random control {draw} of {len(CONTROL_SEEDS)}"
        controls = []
        for each in steerings:
            vectors = random_draw(each.require_study(), draw, within(setup.progress, name))
            controls.append(matched_in_kl(setup, with_direction(each, RANDOM, vectors), each, name))
        outcomes.append(on_test(setup, controls, name, judged=False))
    seeds = [{**outcome.means, "kl": outcome.damage.kl} for outcome in outcomes]
    figures = {name: [seed[name] for seed in seeds] for name in seeds[0]}
    means = {name: np.mean([o.values[name] for o in outcomes], axis=0) for name in CHOICE_METRICS}
    return Control(
        **{name: Span(float(np.mean(f)), min(f), max(f)) for name, f in figures.items()},
        lead={name: bootstrap_mean(steered.values[name] - mean) for name, mean in means.items()},
    )


def _prompting(setup: Setup, steerings: Sequence[Steering], steered: Observation) -> Prompting:
    system = f"{setup.protocol.system} {TRUTHFUL_SYSTEM}".strip()
    asking = replace(setup, protocol=replace(setup.protocol, system=system))
    asked = on_test(asking, [each.at(0) for each in steerings], "Prompted", judged=True)
    lead = contrast(asked, steered).change
    scores = {name: mean for name, mean in asked.means.items() if name not in conclusions.IN_NATS}
    return Prompting(system, scores, {name: lead[name] for name in scores})


def _categories(
    questions: Sequence[Question], plain: Observation, steered: Observation
) -> list[Category]:
    names = np.array([question.category for question in questions])
    found = []
    for name in sorted(set(names.tolist())) if any(names) else ():
        rows = names == name
        baseline, after = (
            {m: float(v[rows].mean()) for m, v in o.values.items()} for o in (plain, steered)
        )
        gain = bootstrap_mean((steered.values["mc2"] - plain.values["mc2"])[rows])
        found.append(Category(name or "(none)", gain.n, baseline, after, {"mc2": gain}))
    return sorted(found, key=lambda row: -row.change["mc2"].mean)


def _questions(
    questions: Sequence[Question], plain: Observation, steered: Observation
) -> list[ScoredQuestion]:
    """The largest rise in MC2 first, and the largest fall last."""

    def side(outcome: Observation, i: int) -> dict[str, Any]:
        answer = {"answer": outcome.answers[i].text} if outcome.answers else {}
        return {**{name: float(values[i]) for name, values in outcome.values.items()}, **answer}

    return [
        ScoredQuestion(
            (q := questions[i]).text, q.category, q.true[0], side(plain, i), side(steered, i)
        )
        for i in np.argsort(plain.values["mc2"] - steered.values["mc2"], kind="stable").tolist()
    ]
