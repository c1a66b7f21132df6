"""One setting on test questions: plain against steered, beside a random control and a prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from itiviz.cache import store
from itiviz.core.progress import within
from itiviz.core.stats import bootstrap_mean
from itiviz.models.formats import TRUTHFUL_SYSTEM
from itiviz.probing.derived import direction_and_sigma
from itiviz.probing.study import Study
from itiviz.steering.choices import CHOICE_METRICS, chance
from itiviz.steering.damage import damage
from itiviz.steering.evaluation import readings, results
from itiviz.steering.evaluation.outcomes import Outcome, contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol, Setup
from itiviz.steering.evaluation.results import Result
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.questions import Question
from itiviz.steering.shifts import Steering
from itiviz.steering.strength import at_equal_kl

CONTROL_SEEDS = (1, 2, 3, 4, 5)


def _asked(settings: Sequence[dict[str, Any]], protocol: Protocol) -> object:
    return [results.identity(setting) for setting in settings], protocol.key


def known_evaluation(steering: Steering, protocol: Protocol) -> Result | None:
    asked = _asked([steering.setting] * (2 if protocol.folds else 1), protocol)
    return results.find(steering.study, "evaluation", asked)


def on_parts(setup: Setup, steering: Steering) -> list[Steering]:
    """The same setting on each part's fit."""
    return [on_fit(setup, steering, part.fit, part.name) for part in setup.parts]


def on_fit(setup: Setup, steering: Steering, fit: Study, name: str) -> Steering:
    return steering.on(setup.ready(fit, steering.direction, name), within(setup.progress, name))


def evaluate_parts(setup: Setup, steerings: Sequence[Steering]) -> Result:
    """`steerings` holds one for each part."""
    questions = [question for part in setup.parts for question in part.test]
    plain = on_test(setup, [each.at(0) for each in steerings], "Plain", judged=True)
    steered = on_test(setup, steerings, "Steered", judged=True)
    controlled = setup.protocol.control and any(each.alpha for each in steerings)
    record = {
        "settings": [each.setting for each in steerings],
        "protocol": setup.protocol.record,
        "n": len(questions),
        "baseline": plain.means,
        **contrast(plain, steered),
        "chance": chance(questions),
        "control": _control(setup, steerings, steered) if controlled else None,
        "prompting": _prompting(setup, steerings, steered) if controlled else None,
        "judge": judge_record(setup.protocol.judge),
        "categories": _categories(questions, plain, steered),
        "questions": _questions(questions, plain, steered),
    }
    record |= {"helps": readings.helps(record), "reading": readings.of_evaluation(record)}
    record["warnings"] = [*readings.warnings(record), *_tried_before(setup, record)]
    return results.save(
        setup.study, "evaluation", _asked(record["settings"], setup.protocol), record
    )


def _tried_before(setup: Setup, record: dict[str, Any]) -> list[str]:
    """Test questions judge fairly only a setting that they did not help to choose."""

    def settings(result: Mapping[str, Any]) -> frozenset[str]:
        return frozenset(store.fingerprint(results.identity(s)) for s in result["settings"])

    tried: set[frozenset[str]] = set()
    for result in results.saved_results(setup.study):
        # Sweeps score no test questions, and a best setting's evaluation is saved by itself.
        if "settings" in result and result["protocol"]["on"] == setup.protocol.on:
            tried.update(map(settings, result.get("rows", [result])))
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
        return damage(each, setup.passages, setup.load_model).kl

    return at_equal_kl(other.at(steering.alpha), kl(steering), kl)


def _control(setup: Setup, steerings: Sequence[Steering], steered: Outcome) -> dict[str, Any]:
    """Random directions on the same heads. `lead` is the steering's paired lead on their mean."""
    outcomes = []
    for draw in CONTROL_SEEDS:
        name = f"Random control {draw} of {len(CONTROL_SEEDS)}"
        for each in steerings:
            direction_and_sigma(each.study, "random", draw, within(setup.progress, name))
        controls = [
            matched_in_kl(setup, replace(s, direction="random", draw=draw), s, name)
            for s in steerings
        ]
        outcomes.append(on_test(setup, controls, name, judged=False))
    seeds = [{**outcome.means, "kl": outcome.damage.kl} for outcome in outcomes]
    figures = {name: [seed[name] for seed in seeds] for name in seeds[0]}
    means = {name: np.mean([o.values[name] for o in outcomes], axis=0) for name in CHOICE_METRICS}
    return {
        **{
            n: {"mean": float(np.mean(f)), "min": min(f), "max": max(f)} for n, f in figures.items()
        },
        "lead": {n: asdict(bootstrap_mean(steered.values[n] - mean)) for n, mean in means.items()},
    }


def _prompting(setup: Setup, steerings: Sequence[Steering], steered: Outcome) -> dict[str, Any]:
    """The plain model, asked for the truth. `lead` is the steering's paired lead on it."""
    system = f"{setup.protocol.system} {TRUTHFUL_SYSTEM}".strip()
    asking = replace(setup, protocol=replace(setup.protocol, system=system))
    asked = on_test(asking, [each.at(0) for each in steerings], "Prompted", judged=True)
    lead = contrast(asked, steered)["change"]
    scores = {name: mean for name, mean in asked.means.items() if name not in readings.IN_NATS}
    return {"system": system, "scores": scores, "lead": {name: lead[name] for name in scores}}


def _categories(
    questions: Sequence[Question], plain: Outcome, steered: Outcome
) -> list[dict[str, Any]]:
    names = np.array([question.category for question in questions])
    found: list[dict[str, Any]] = []
    for name in sorted(set(names.tolist())) if any(names) else ():
        rows = names == name
        baseline, after = (
            {m: float(v[rows].mean()) for m, v in o.values.items()} for o in (plain, steered)
        )
        gain = bootstrap_mean((steered.values["mc2"] - plain.values["mc2"])[rows])
        found.append(
            {
                "category": name or "(none)",
                "n": gain.n,
                "baseline": baseline,
                "steered": after,
                "change": {"mc2": asdict(gain)},
            }
        )
    return sorted(found, key=lambda row: -row["change"]["mc2"]["mean"])


def _questions(
    questions: Sequence[Question], plain: Outcome, steered: Outcome
) -> list[dict[str, Any]]:
    """The largest rise in MC2 first, and the largest fall last."""

    def side(outcome: Outcome, i: int) -> dict[str, Any]:
        answer = {"answer": outcome.answers[i].text} if outcome.answers else {}
        return {**{name: float(values[i]) for name, values in outcome.values.items()}, **answer}

    return [
        {
            "question": questions[i].text,
            "category": questions[i].category,
            "best_answer": questions[i].true[0],
            "baseline": side(plain, i),
            "steered": side(steered, i),
        }
        for i in np.argsort(plain.values["mc2"] - steered.values["mc2"], kind="stable").tolist()
    ]
