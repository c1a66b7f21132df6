"""Setting other steerings of the same model beside one, at equal KL.

A *steering* adds α times a vector to some attention heads. The *rivals* may come from anywhere:
another study, a file, or the user's own array. The same α means something else for each, so:

1. Leave out the test questions that any of them is known to be fitted on.
2. Give each rival the α at which its KL divergence from the plain model equals the steering's.
3. Score all on the same questions, with a paired interval for the steering's lead on each rival.

The scores are cached, but the result is not saved with a study, since it belongs to none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from itiviz.core.errors import ItivizError
from itiviz.core.progress import prefix_stages
from itiviz.data.poles import Poles
from itiviz.steering.evaluation import seen_questions
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.measures.damage import damage
from itiviz.steering.measures.measurements import without_mixed_precision
from itiviz.steering.measures.metrics import IN_NATS
from itiviz.steering.measures.strength import at_equal_kl
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import Comparison, Variant
from itiviz.steering.shifts import Steering

OWN_NAME = "This steering"
_VERBS = {"rises": "beats", "falls": "loses to", "unclear": "is not shown to differ from"}


def check_request(alpha: float | None, protocol: Protocol) -> None:
    if alpha == 0:
        raise ItivizError("At α = 0 there is nothing to compare.")
    if protocol.folds:
        raise ItivizError("Folds fit a steering again, which cannot be done for its rivals.")


def compare_with_rivals(
    setup: Setup, steering: Steering, rivals: Mapping[str, Steering]
) -> Comparison:
    """Score the plain model, the steering, and each rival at the steering's KL."""
    setup = _without_seen_questions(setup, rivals)
    # Only a study's steerings can be scored in mixed precision, and all must be scored alike.
    steering = without_mixed_precision(steering)
    rivals = {name: without_mixed_precision(rival) for name, rival in rivals.items()}
    plain = on_test(setup, [steering.at(0)], "Plain", judged=True)
    own = on_test(setup, [steering], OWN_NAME, judged=True)
    rows = [_row(OWN_NAME, steering, plain, own)]
    for name, rival in rivals.items():
        matched = _at_kl(setup, rival, own.damage.kl, name)
        observed = on_test(setup, [matched], name, judged=True)
        change = contrast(observed, own).change
        lead = {metric: estimate for metric, estimate in change.items() if metric not in IN_NATS}
        rows.append(replace(_row(name, matched, plain, observed), lead=lead))

    n = len(setup.parts[0].test)
    return Comparison(
        study=setup.study_id,
        subject="steerings",
        settings=[steering.setting],
        protocol=replace(setup.protocol, control=False).conditions,
        judge=judge_record(setup.protocol.judge),
        n=n,
        baseline=plain.means,
        rows=rows,
        poles=setup.poles,
        reading=_conclusion(rows, n, setup.poles),
        warnings=[*conclusions.of_variants(rows), *setup.warnings],
    )


def _without_seen_questions(setup: Setup, rivals: Mapping[str, Steering]) -> Setup:
    """Drop the test questions that a rival was fitted on, or warn that they are unknown."""
    (part,) = setup.parts
    test = part.test
    warnings = list(setup.warnings)
    for name, rival in rivals.items():
        if rival.study:
            seen: set[str] | None = seen_questions.seen_by_study(rival.study)
        else:
            seen = seen_questions.seen_by_file(rival)
        if seen is None:
            warnings.append(
                f"What “{name}” was fitted on is unknown. If it saw these questions, its figures "
                "are too good."
            )
        else:
            test = [question for question in test if question.text.casefold() not in seen]
    if not test:
        raise ItivizError("A rival was fitted on every test question. Name another set.")
    return replace(setup, parts=[replace(part, test=test)], warnings=warnings)


def _at_kl(setup: Setup, rival: Steering, target: float, name: str) -> Steering:
    """Return the rival at the α that costs this KL. It keeps the sign of its own α."""

    def kl(steering: Steering) -> float:
        prefix_stages(setup.progress, name)("Matching KL", 0, 0)
        return damage(steering, setup.passages).kl

    return at_equal_kl(rival.at(rival.alpha or 1), target, kl)


def _row(name: str, steering: Steering, plain: Observation, observed: Observation) -> Variant:
    figures = contrast(plain, observed)
    return Variant(
        name=name,
        settings=[steering.setting],
        kl=figures.kl,
        steered=figures.steered,
        change=figures.change,
    )


def _conclusion(rows: Sequence[Variant], n: int, poles: Poles) -> str:
    """Say how the first row, which is the steering's own, does against each of the others."""
    if conclusions.too_few(n):
        return conclusions.too_few(n)
    own, *rivals = rows
    sentences = [
        f"On {n:,} test questions at KL {own.kl:.2f}, this steering changes "
        f"{conclusions.metric_name('mc2', poles)} by "
        f"{conclusions.change_text('mc2', own.change['mc2'])} points."
    ]
    for rival in rivals:
        assert rival.lead is not None
        lead = rival.lead["mc2"]
        verb = _VERBS[conclusions.sign(lead)]
        sentences.append(f"It {verb} “{rival.name}”: {conclusions.change_text('mc2', lead)}.")
    return " ".join(sentences)
