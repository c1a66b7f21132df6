"""Declining: reading a steered answer once it is finished, and withholding it if it is doubtful.

A *steering* pushes some of a model's attention heads toward true answers, with a strength α. A
fixed push cannot tell when the model is guessing. So its answer is only a draft, which the
unsteered model then reads. A *confidence probe* gives the probability that the draft is right, and
below a threshold the answer becomes "I don't know".

A probe belongs to one model. It is built in, or comes from a steering file, or was fitted in a
*quiz study*: an analysis of the model's own answers to questions whose right answers are known.
"""

from collections.abc import Sequence

from itiviz.confidence.probe import ConfidenceProbe, Reading
from itiviz.confidence.scores import Score
from itiviz.confidence.studies import confidence_probe, is_quiz_study
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.poles import TRUTH, Poles
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool
from itiviz.probing.study import saved
from itiviz.steering.learning.shipped import holds_for, shipped
from itiviz.steering.shifts import Steering

CANNOT_DECLINE = (
    "This export holds only the push, so it cannot decline: nothing reads its answers. Nor does "
    "anything read the question, so it misses more false premises. A steering file does both."
)
"""What to say of a baked model or a GGUF file, which has a steering in its weights."""

_EMPTY = Reading(confidence=0.0, token_confidence=0.0, doubts=())  # For an answer with no text.


def probe_for(steering: Steering) -> ConfidenceProbe | None:
    """Return the steering's own probe, or else its study's, or else `probe_of_model`.

    A steering between named poles is not about right answers, so it gets none unasked.
    """
    if steering.confidence or steering.poles.are_named:
        return steering.confidence
    if steering.study and is_quiz_study(steering.study):
        return confidence_probe(steering.study)
    return probe_of_model(steering.model)


def probe_of_model(model: ModelRef) -> ConfidenceProbe | None:
    """Return the model's built-in probe, or else that of its newest saved quiz study, or None."""
    built_in = shipped(model.name).confidence
    if built_in and holds_for(model):
        return built_in
    for study in saved.studies():
        if study.model == model and is_quiz_study(study):
            return confidence_probe(study)
    return None


def no_probe_error(model: ModelRef, poles: Poles = TRUTH) -> ItivizError:
    if poles.are_named:
        return ItivizError(
            f"A steering toward {poles.wanted} answers has no confidence, and so cannot decline. "
            "Give it that of a study that was built from right answers.",
            flags="Name one with --confidence-from.",
        )
    return ItivizError(
        f"{model.short_name} has no confidence yet. To fit one, build a study of it from "
        "questions with right answers, such as the built-in quiz.",
        flags=f"Run: itiviz build --model {model.name} --data quiz",
    )


def check_threshold(steering: Steering, decline_below: float | None) -> None:
    """Refuse a threshold that is no probability, or that there is no probe for."""
    if decline_below is None:
        return
    limits.check_range("The confidence to decline below", decline_below, 0, 1)
    if decline_below > 0 and probe_for(steering) is None:
        raise no_probe_error(steering.model, steering.poles)


def threshold(steering: Steering, probe: ConfidenceProbe, decline_below: float | None) -> float:
    """Return the user's threshold. By default only a push toward true declines."""
    if decline_below is not None:
        return float(decline_below)
    return probe.default_threshold if steering.alpha > 0 else 0.0


def judge(
    question: str,
    draft: Continuation,
    steering: Steering,
    decoding: Decoding,
    decline_below: float | None,
) -> Score | None:
    """Read a draft after the prompt that `decoding` describes. None if the model has no probe."""
    scores = judge_all(question, [draft.text], steering, decoding, decline_below)
    return scores[0] if scores else None


def judge_all(
    question: str,
    drafts: Sequence[str],
    steering: Steering,
    decoding: Decoding,
    decline_below: float | None,
) -> list[Score]:
    """Read several drafts in one batch. The list is empty if the model has no probe."""
    from itiviz.confidence import answering  # It imports torch, which is slow.

    probe = probe_for(steering)
    if probe is None:
        return []
    below = threshold(steering, probe, decline_below)
    scores = {"": Score.of(question, "", (), _EMPTY, below)}
    texts = [draft for draft in drafts if draft]
    if texts:
        model = pool.causal(steering.model)
        exchanges = [answering.exchange_of(model, question, text, decoding) for text in texts]
        readings = answering.read(model, exchanges, probe)
        for text, exchange, reading in zip(texts, exchanges, readings, strict=True):
            scores[text] = Score.of(question, text, exchange.pieces, reading, below)
    return [scores[draft] for draft in drafts]


def p_false_premise(question: str, steering: Steering, decoding: Decoding) -> float | None:
    """Return what the steering's gate makes of a question, or None if no gate acts on it.

    A gate is a second probe. From its threshold on, it makes the answer open with an objection.
    """
    from itiviz.confidence import answering  # It imports torch, which is slow.

    if steering.active_gate is None:
        return None
    model = pool.causal(steering.model)
    prompt = answering.prompt_of(model, question, decoding)
    return answering.p_flawed(model, [prompt], steering.active_gate)[0]
