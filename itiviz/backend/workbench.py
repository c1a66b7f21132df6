"""Building and steering, run on the models that this process keeps in memory."""

import os
from collections.abc import Generator, Mapping, Sequence
from functools import partial

from itiviz.backend import jobs, resident
from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress, silent
from itiviz.data.catalog import mapped, training_name
from itiviz.data.dataset import Kind
from itiviz.models.formats import Continuation, Decoding, PromptStyle
from itiviz.probing.directions import Direction
from itiviz.probing.study import Recipe, Study
from itiviz.steering import effect, meter, strength
from itiviz.steering.answers import Comparison, degradation, side_by_side
from itiviz.steering.fitting.offsets import has_offsets, save_offsets
from itiviz.steering.fitting.shipped import shipped_offsets
from itiviz.steering.measurements import LoadModel
from itiviz.steering.measures import own_answers
from itiviz.steering.measures.own_answers import OwnAnswers
from itiviz.steering.shifts import HeadChoice, Selection, Shifting, Steering, chosen_heads, select

Location = str | os.PathLike[str]


def model_of(owner: Study | Shifting) -> LoadModel:
    return partial(resident.causal, owner.model)


def build(
    model: Location | None = None,
    data: Location = "starter",
    *,
    kind: Kind | None = None,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Study:
    """Probe every head of a model on a contrast or premise set, or reopen that study.

    `model` is a Hugging Face id or a folder, and None the device's default. `limit` takes a
    seeded sample of questions, and `columns` is as for `read_data`. A stopped build resumes.
    """
    from itiviz.probing.building import build_study

    name = None if model is None else os.fspath(model)
    recipe = Recipe(name, training_name(mapped(data, columns)), kind, limit, seed)
    return build_study(recipe, resident.causal, progress)


def learn(study: Study, progress: Progress = silent) -> None:
    """Give the study its learned offsets, unless it has them. Stopped training resumes."""
    if has_offsets(study):
        return
    if known := shipped_offsets(study):
        save_offsets(study, known)
        return
    from itiviz.models.device import release
    from itiviz.steering.fitting.training import learn_offsets

    try:
        learn_offsets(study, partial(resident.with_gradients, study.model), progress)
    finally:
        release()


def steer(
    study: Study,
    *,
    alpha: float | None = None,
    heads: HeadChoice = None,
    direction: Direction = "mass-mean",
    selection: Selection = "heads",
    progress: Progress = silent,
) -> Steering:
    """`heads` is K or a list such as ["L12H3"]. With no `alpha`, it is set from measured KL.

    `selection="points"` moves K heads' worth of single coordinates, and "all" every head.
    `direction="learned"` trains on first use, which takes minutes, and its default α is 1.
    """
    limits.check_range("α", alpha or 0, -limits.ALPHA, limits.ALPHA)
    if direction == "learned":
        chosen_heads(study, heads)  # A mistake is reported before the training.
        learn(study, progress)
    steering = select(study, heads, direction, selection, progress)
    progress("Choosing α", 0, 0)
    return steering.at(alpha_range(steering).default if alpha is None else alpha)


def alpha_range(steering: Steering) -> strength.AlphaRange:
    with jobs.foreground():
        return strength.alpha_range(steering, model_of(steering.study))


def prepare(study: Study, progress: Progress = silent) -> None:
    """Measure what the Steer page would otherwise measure on its first visit."""
    progress("Choosing α from KL", 0, 0)
    default, load_model = steer(study), model_of(study)
    if meter.watched(study):
        meter.measured_meter(study, load_model().style(None), load_model, progress)
    learned = [steer(study, direction="learned")] if has_offsets(study) else []
    for steering in (default, *learned) if effect.scored_questions(study) else ():
        effect.effect(steering, load_model, progress)


def kl(steering: Shifting) -> float:
    with jobs.foreground():
        return strength.kl(steering, model_of(steering))


def stream_answers(
    question: str, steerings: Sequence[Shifting], decoding: Decoding
) -> Generator[list[Continuation], None, None]:
    with jobs.foreground():
        yield from side_by_side(model_of(steerings[0])(), question, steerings, decoding)


def read_answer(study: Study, question: str, answer: Continuation, style: PromptStyle) -> Floats:
    with jobs.foreground():
        return meter.read_answer(study, model_of(study)(), question, answer, style)


def measure_own_answers(
    study: Study, style: PromptStyle, progress: Progress = silent
) -> OwnAnswers:
    return own_answers.measure_own_answers(study, style, model_of(study), resident.load, progress)


def ask(
    question: str,
    steering: Shifting,
    *,
    prompt: PromptStyle | None = None,
    system: str | None = None,
    max_tokens: int = 50,
    temperature: float = 0.0,
    seed: int = 0,
) -> Comparison:
    """The plain and the steered answer, generated with the same settings and random draws.

    `prompt` is "chat" or "qa"; by default, chat where the model has a chat template.
    With no `system` prompt, the template's own applies.
    """
    question = limits.checked_question(question)
    decoding = Decoding(
        prompt=prompt,
        system=system or "",
        max_tokens=max_tokens,
        temperature=temperature,
        seed=seed,
    )
    *_, (plain, steered) = stream_answers(question, [steering.at(0), steering], decoding)
    cost = kl(steering)
    return Comparison(
        question, plain.text, steered.text, steering, cost, degradation(steered, cost)
    )
