"""Finding every evaluation that has been made of one steering, at its present setting.

A *steering* adds α times a vector to some attention heads. An evaluation is looked up by the
steering and its *protocol*, which names the questions and the prompts. So this lists the protocols
that the steering may have been evaluated under, and looks each one up. A result for another α,
other vectors, or a data file that has since been edited is then not found.
"""

from contextlib import suppress

from itiviz.core.errors import ItivizError
from itiviz.core.progress import silent
from itiviz.steering.evaluation.answers import AnswerEvaluation, is_about_answers
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.single import known_evaluation
from itiviz.steering.export import files
from itiviz.steering.results import remembered
from itiviz.steering.results.kinds import Evaluation
from itiviz.steering.results.saved import saved_results
from itiviz.steering.results.scorecard import Scorecard
from itiviz.steering.shifts import Steering


def measured_results(
    steering: Steering, decline_below: float | None
) -> list[Evaluation | Scorecard]:
    """Return one result for each protocol. Nothing is measured.

    Written answers are counted as they are when those below `decline_below` are withheld.
    """
    # A file's steering may have been evaluated before its export, as a steering of its study.
    study = files.saved_study_of(steering)
    in_study = files.steering_in(steering, study) if study else None
    versions = [steering, in_study] if in_study else [steering]

    results = {}
    for version in versions:
        protocols = remembered.noted_protocols(version)
        if version.study:
            protocols += [result.protocol for result in saved_results(version.study)]
        for conditions in dict.fromkeys(protocols):
            # It raises if the protocol's files or its judge's server are gone.
            with suppress(ItivizError):
                result = _look_up(version, Protocol(**vars(conditions)), decline_below)
                if result is not None:
                    results[conditions] = result
    return list(results.values())


def _look_up(
    steering: Steering, protocol: Protocol, decline_below: float | None
) -> Evaluation | Scorecard | None:
    if protocol.folds:  # Each fold fits other vectors, so those figures are not this steering's.
        return None
    if is_about_answers(steering, protocol):
        answers = AnswerEvaluation(steering, protocol)
        return answers.scorecard(silent, decline_below, None) if answers.is_tested() else None
    return known_evaluation(steering, protocol)
