"""The public functions that measure a steering, such as `evaluate`, `compare` and `sweep`.

A steering adds a vector to each of K attention heads of a model, along some direction and with a
strength α. It comes from a file, or from a study: the saved analysis of the model's heads on a set
of true and false answers, which is split into training, validation and test questions.

These functions compare the steered model with the plain one on held-out questions. A steering's
cost is its KL: the KL divergence between the two models on ordinary text. The work is done in
`steering/evaluation`.
"""

import os
from collections.abc import Mapping
from dataclasses import replace

from itiviz.backend.exporting import for_model, shifts_for_model
from itiviz.core.errors import ItivizError, explain_system_errors
from itiviz.core.progress import Progress, silent
from itiviz.models.identity import ModelRef
from itiviz.probing.study.study import Study
from itiviz.steering.defaults import BUILT_IN
from itiviz.steering.directions.table import is_trained
from itiviz.steering.evaluation import advice, best, comparisons, single, sweeps, written_advice
from itiviz.steering.evaluation.answers import AnswerEvaluation, is_about_answers
from itiviz.steering.evaluation.best import DEFAULT_BUDGET
from itiviz.steering.evaluation.comparisons import Subject
from itiviz.steering.evaluation.grid import Grid, default_alphas, for_steering, with_ks
from itiviz.steering.evaluation.protocol import Protocol, default_protocol
from itiviz.steering.evaluation.rivals import check_request, compare_with_rivals
from itiviz.steering.evaluation.setup import Part, default_test_set, set_up
from itiviz.steering.export import custom, files
from itiviz.steering.learning.shipped import shipped
from itiviz.steering.measures import strength
from itiviz.steering.results import remembered, written_advice_text
from itiviz.steering.results.kinds import Best, Result
from itiviz.steering.results.written_advice import WrittenAdvice
from itiviz.steering.shifts import Steering


@explain_system_errors()
def evaluate(
    steering: Steering,
    protocol: Protocol | None = None,
    *,
    decline_below: float | None = None,
    error_rate: float | None = None,
    progress: Progress = silent,
) -> Result:
    """Compare the steered model with the plain one, and with cheap rivals, on test questions.

    On questions that have only right answers, the model writes its own, which are counted as right,
    wrong or declined. On a set of true and false answers, it is scored by multiple choice.

    Args:
        steering: From `steer` or `load_steering`.
        protocol: How it is measured. By default on the test questions of the steering's study.
            A steering from a file has no study, and needs a set to be named with `on`.
        decline_below: For written answers, the confidence below which one is withheld.
        error_rate: Pick that threshold on validation questions instead, so that at most this share
            of them is answered wrongly.
        progress: Called with the stage, the steps done and their total.

    Returns:
        A read-only mapping, with the conclusion as `reading`. For written answers, its `rows` have
        the shares of each outcome. For multiple choice it has the `baseline` and `steered` scores,
        each score's `change` with a 95% interval, and the `kl`, and it is saved with the steering's
        study, if there is one. Every result's `tables()` gives its tables by name, as rows.

    Example:
        >>> result = itiviz.evaluate(itiviz.load_steering(), itiviz.Protocol(on="starter"))
        >>> print(result["reading"])
    """
    asked = protocol or (default_protocol(steering.study) if steering.study else Protocol())
    if is_about_answers(steering, asked):
        return AnswerEvaluation(steering, asked).scorecard(progress, decline_below, error_rate)
    if decline_below is not None or error_rate is not None:
        raise ItivizError(
            "Declining is evaluated on questions with only right answers, such as quiz-held-out.",
            flags="Name them with --on.",
        )
    with set_up(steering, protocol, progress) as setup:
        # There is one part, or with cross-validation one for each fold. Each gets its own steering.
        return single.evaluate_parts(setup, single.on_parts(setup, steering))


@explain_system_errors()
def compare(
    steering: Steering,
    subject: Subject,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Evaluate variants of a steering, each at the α that costs the same KL.

    Args:
        steering: From `steer`. The variants are made from its study, so a file will not do.
        subject: What to vary: the "directions", the "selection" of what is steered, or the amount
            of training "data".
        protocol: How they are measured. By default on the study's test questions.
        progress: Called with the stage, the steps done and their total.

    Returns:
        A read-only mapping whose `rows` hold each variant's scores. It is saved with the study.

    Example:
        >>> itiviz.compare(itiviz.steer(study), "directions").tables()["directions"]
    """
    comparisons.check_comparison(subject, steering.alpha, has_study=steering.study is not None)
    with set_up(steering, protocol, progress) as setup:
        return comparisons.run_comparison(setup, steering, subject)


@explain_system_errors()
def compare_steerings(
    steering: Steering,
    rivals: Mapping[str, Steering | custom.Shifts],
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Set other methods beside a steering, each at the α that costs the same KL.

    Args:
        steering: From `steer`, `load_steering` or `custom_steering`. Its α sets the KL.
        rivals: The others by name, for the same model. Each is a steering, "built-in", what
            `load_steering` takes, or shifts that `custom_steering` takes. It keeps its α's sign.
        protocol: How they are measured, as for `evaluate`, but without folds.
        progress: Called with the stage, the steps done and their total.

    Returns:
        A read-only mapping, with the conclusion as `reading`. Its first row is the steering. Each
        other row is a rival, with the steering's `lead` on it and that lead's paired 95% interval.

    Example:
        >>> vectors, _ = itiviz.directions(study, "probe")
        >>> print(itiviz.compare_steerings(itiviz.steer(study), {"Mine": vectors})["reading"])
    """
    if not isinstance(rivals, Mapping) or not rivals:
        raise ItivizError('Give the rivals by name, as in {"Mine": shifts}.')
    check_request(steering.alpha, protocol or Protocol())
    with set_up(steering, protocol, progress) as setup:
        steerings = {str(name): _rival(source, steering.model) for name, source in rivals.items()}
        return compare_with_rivals(setup, steering, steerings)


def _rival(source: Steering | custom.Shifts, ref: ModelRef) -> Steering:
    """Return a rival's steering. One that was made for another model than `ref` is refused."""
    if isinstance(source, str) and source == BUILT_IN:
        return for_model(shipped(ref.name), ref)
    if custom.are_shifts(source):
        return shifts_for_model(source, ref)
    if isinstance(source, str | os.PathLike):
        return for_model(files.read_file(source), ref)
    return source if source.model == ref else for_model(source, ref)


@explain_system_errors()
def sweep(
    study: Study | Steering,
    grid: Grid | None = None,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Score many settings on validation questions. A stopped sweep resumes.

    Args:
        study: A study, to try every pair of α and K. Or any steering, to try its own heads and
            direction at every α.
        grid: The values to try. By default they are spread around the default α and K.
        protocol: How they are measured, as for `evaluate`.
        progress: Called with the stage, the steps done and their total.

    Returns:
        A read-only mapping whose `parts` (one, or one for each fold) hold the `cells`, which are
        the settings with their scores. A study's sweep is saved with it.

    Example:
        >>> itiviz.sweep(study, itiviz.Grid(alphas=[1, 2, 3], ks=[16, 48])).tables()["sweep"]
    """
    grid = grid or Grid()
    grid.check(protocol or Protocol())
    with set_up(study, protocol, progress) as setup:
        grid = filled(study, grid, progress)
        if isinstance(study, Steering):
            return sweeps.sweep_steerings(setup, single.on_parts(setup, study), grid)
        return sweeps.sweep_study(setup, study, grid)


@explain_system_errors()
def find_best(
    study: Study | Steering,
    grid: Grid | None = None,
    protocol: Protocol | None = None,
    *,
    max_kl: float = DEFAULT_BUDGET,
    progress: Progress = silent,
) -> Result:
    """Pick a sweep's best setting on validation questions, and evaluate only that on test ones.

    Args:
        study: A study, to choose α and K. Or any steering, to choose its α.
        grid: The values to try, and as its `goal` the score by which the best is picked.
        protocol: How they are measured, as for `evaluate`.
        max_kl: The most that the pick may cost, in nats a token on general text.
        progress: Called with the stage, the steps done and their total.

    Returns:
        The sweep, with its `picks` and their `evaluation`. The evaluation is None if no setting
        beats the plain model.

    Example:
        >>> print(itiviz.find_best(study, max_kl=0.3)["reading"])
    """
    grid = grid or Grid()
    grid.check(protocol or Protocol())
    best.check_budget(max_kl)
    with set_up(study, protocol, progress) as setup:
        grid = filled(study, grid, progress)
        if isinstance(study, Steering):
            return best.best_of_steerings(setup, single.on_parts(setup, study), grid, max_kl)
        return best.best_of_study(setup, study, grid, max_kl)


@explain_system_errors()
def advise(
    steering: Steering, protocol: Protocol | None = None, *, progress: Progress = silent
) -> Result:
    """Find out whether a steering helps, and at which α, as the Evaluate page's "Find out" does.

    Args:
        steering: From `steer` or `load_steering`. Its own α plays no part.
        protocol: The questions, and how they are asked. By default those of the steering's study,
            or else the built-in ones.
        progress: Called with the stage, the steps done and their total.

    Returns:
        A read-only mapping, with the conclusion as `reading`. A steering with a premise gate, such
        as the built-in one, is tested by its written answers. That result has the chosen `alpha`,
        and every answer in `tables()`. Any other steering gets a result like that of `find_best`.

    Example:
        >>> print(itiviz.advise(steering, itiviz.Protocol(questions=40))["reading"])
    """
    if protocol is None:
        usual = default_protocol(steering.study) if steering.study else Protocol()
        protocol = replace(usual, on=default_test_set(steering))
    if not advice.is_made_for_chat(steering):
        return _advise_by_choices(steering, protocol, progress)
    result = advise_by_writing(steering, protocol, progress=progress)
    return replace(result, reading=written_advice_text.reading(result))


def _advise_by_choices(steering: Steering, protocol: Protocol, progress: Progress) -> Best:
    """Try the default values of α, and one at half the weakest of them."""
    with set_up(steering, advice.quick_protocol(steering, protocol), progress) as setup:
        grid = filled(steering, None, progress)
        grid = replace(grid, alphas=(grid.alphas[0] / 2, *grid.alphas))
        return advice.advise(setup, steering, grid)


@explain_system_errors()
def advise_by_writing(
    steering: Steering, protocol: Protocol, *, progress: Progress = silent
) -> WrittenAdvice:
    """Choose among the default values of α by the answers that the model writes."""
    with set_up(steering, advice.quick_protocol(steering, protocol), progress) as setup:
        alphas = filled(steering, None, progress).alphas
        questions = written_advice.questions_to_ask(setup, steering, protocol.questions)
        result = written_advice.advise(setup, steering, alphas, questions)
    return remembered.remember(result, written_advice.key_of(steering, protocol))


@explain_system_errors()
def questions_for_advice(steering: Steering, protocol: Protocol) -> Part:
    """Return the validation and test questions that the advice needs. No model is loaded."""
    with set_up(steering, advice.quick_protocol(steering, protocol), silent) as setup:
        if advice.is_made_for_chat(steering):
            return written_advice.questions_to_ask(setup, steering, protocol.questions)
        return advice.questions_to_ask(setup)


def filled(source: Study | Steering, grid: Grid | None, progress: Progress = silent) -> Grid:
    """Fill in the default values of α and K. Finding α may load the model."""
    grid = grid or Grid()
    grid = for_steering(grid, source) if isinstance(source, Steering) else with_ks(grid, source)
    if grid.alphas:
        return grid
    if is_trained(grid.direction):  # Vectors from gradient descent have a fixed range of α.
        alpha_range = strength.TRAINED_RANGE
    elif isinstance(source, Steering):
        alpha_range = strength.alpha_range(source)
    else:
        default_steering = grid.steering(source, None, progress)  # None stands for the default K.
        alpha_range = strength.alpha_range(default_steering)
    return replace(grid, alphas=default_alphas(grid.direction, alpha_range.default))
