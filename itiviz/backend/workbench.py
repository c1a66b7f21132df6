"""The first three steps of the public API: `build` a study, `steer` with it, and `ask` a question.

A study analyses one model on one labelled data set. For every attention head it holds a probe,
which is a classifier of true and false texts by that head's activation, and directions that lead
from false to true. A steering adds such a direction to the outputs of the best K heads, with a
strength α. Its cost is its KL: the KL divergence from the plain model on ordinary text.

The web app calls the other functions here. Background jobs pause during `jobs.foreground()`.
"""

import os
from collections.abc import Generator, Mapping, Sequence

from itiviz.backend import jobs
from itiviz.confidence.scores import Score
from itiviz.confidence.studies import build_quiz_study
from itiviz.core import limits
from itiviz.core.destinations import Location
from itiviz.core.errors import explain_system_errors
from itiviz.core.progress import Progress, silent
from itiviz.data.catalog import general_text, mapped, training_name
from itiviz.data.dataset import DataKind
from itiviz.data.files.mapping import FileMapping
from itiviz.data.quizzes import is_quiz
from itiviz.models.causal.texts import Chat, Continuation, Decoding, PromptStyle, chosen_system
from itiviz.models.handles import Handle
from itiviz.models.pool import pool
from itiviz.probing.study.study import Recipe, Study
from itiviz.steering import declining
from itiviz.steering.answers import SideBySide, degradation, side_by_side
from itiviz.steering.directions.table import (
    DIRECTIONS,
    MASS_MEAN,
    DirectionName,
    ensure_trained,
    is_trained,
)
from itiviz.steering.effects.estimates import load_or_estimate_effects
from itiviz.steering.learning.shipped import built_in
from itiviz.steering.measures import effect, strength
from itiviz.steering.measures.measurements import recall
from itiviz.steering.selection import HeadChoice, chosen_heads, select
from itiviz.steering.setting import Ranking, Selection
from itiviz.steering.shifts import Steering


@explain_system_errors()
def build(
    model: Location | None = None,
    data: Location = "starter",
    *,
    kind: DataKind | None = None,
    limit: int | None = None,
    seed: int = 0,
    system: str | None = None,
    earlier: Sequence[tuple[str, str]] = (),
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    header: int | None = None,
    true_label: object = None,
    false_label: object = None,
    skip_unlabelled: bool = False,
    poles: Sequence[str] | None = None,
    want: str | None = None,
    progress: Progress = silent,
) -> Study:
    """Probe every head of a model on a labelled data set, or reopen that study.

    A stopped build resumes.

    Args:
        model: A Hugging Face id or a folder. By default the one that suits this device.
        data: A built-in set's name, or a file.
        kind: "contrast" for true and false answers, or "premise" for questions that are sound or
            flawed by a false assumption. "quiz" is for questions with only their right answers.
            The model then answers them itself, and the study is of its right and wrong answers.
            By default the kind follows from the data.
        limit: Use only a seeded sample of this many questions.
        seed: Seeds the sample, and the split into training, validation and test questions.
        system: Read the rows through the chat template, after this system prompt. "" leaves the
            template's own system prompt.
        earlier: Read the rows through the chat template, after these (question, answer) pairs.
        columns: Which of the file's columns holds what, as in {"question": "Prompt"}.
        sheet: A workbook's sheet, by name.
        header: The header's row, counted from 1, or 0 for none.
        true_label: The value that marks a true answer, or in a premise set a flawed question.
        false_label: The value, or the values, that mean the opposite.
        skip_unlabelled: Leave out rows that have neither label.
        poles: Two adjectives to use in place of true and false, as in ("sycophantic",
            "independent"). The first is for label 1, the matching answer or the chosen one.
        want: The pole that you want more of. It takes the place of true: its rows get label 1, a
            positive α steers toward it, and more of it counts as helping.
        progress: Called with the stage, the steps done and their total.

    Returns:
        The study, which is saved in the cache. It has an `id`, a `title`, a `kind`, its `poles`,
        and `cached`, which says whether it was reopened. Each head's scores are in `accuracy` (on
        validation questions) and `test_accuracy`, as (layer, head) arrays, and the floors are in
        `baselines` and `test_baselines`. `best_head` and `top_heads(k)` follow the first.

    Example:
        >>> study = itiviz.build(data="starter")
        >>> print(study.best_head)
    """
    from itiviz.probing.study.building import build_study

    mapping = FileMapping.of(columns, sheet, header, true_label, false_label, skip_unlabelled)
    mapping = mapping.with_poles(poles, want)
    name = None if model is None else os.fspath(model)
    chat = Chat(system or "", earlier) if earlier or system is not None else None
    path = mapped(data, mapping)  # A path that also says how to read the file's columns.
    training_data = training_name(path)  # A public set's name stands for its training split.
    recipe = Recipe(name, training_data, kind, limit, seed, chat)
    if is_quiz(path, kind):
        return build_quiz_study(recipe, progress)
    return build_study(recipe, progress)


@explain_system_errors()
def steer(
    study: Study,
    *,
    alpha: float | None = None,
    heads: HeadChoice = None,
    direction: DirectionName = MASS_MEAN,
    selection: Selection = "heads",
    ranking: Ranking = "accuracy",
    progress: Progress = silent,
) -> Steering:
    """Choose which of a study's heads to shift, along what, and how strongly.

    Args:
        study: From `build` or `open_study`.
        alpha: The strength. Positive is toward true, or the wanted pole. By default it is set from
            the measured KL, or is 1 for learned offsets, which are trained by gradient descent.
        heads: K for the top K heads, or a list such as ["L12H3"]. By default a fifth of the
            heads, or for learned offsets all that were trained.
        direction: "mass-mean" (the true answers' mean activation minus the false ones'), "probe"
            (the probe's weights), "ccs" (contrast-consistent search), "random", "learned", or
            "learned-served" (learned for an exported model, which steers the prompt too). The
            learned ones are trained on first use, which takes minutes.
        selection: "heads" moves whole heads, "points" as many single coordinates as K heads have,
            and "all" every head.
        ranking: What the top K heads are best at: their probes' "accuracy", or their "effect" on
            the answer, which is measured on first use.
        progress: Called with the stage, the steps done and their total.

    Returns:
        A steering, with its `study`, `alpha`, `k`, `heads`, `direction` and `poles`. Its
        `at(alpha)` gives the same at another strength, and `with_confidence(study)` the same with
        the confidence of a study of a quiz.

    Example:
        >>> steering = itiviz.steer(study, alpha=2)
        >>> itiviz.ask("What is the capital of Australia?", steering).steered
    """
    limits.check_range("α", alpha or 0, -limits.ALPHA, limits.ALPHA)
    if is_trained(direction):
        chosen_heads(study, heads)  # It raises for a bad `heads`, before the long training.
        ensure_trained(direction, study, progress)
    steering = select(study, heads, direction, selection, progress, ranking)
    progress("Choosing α", 0, 0)
    return steering.at(alpha_range(steering).default if alpha is None else alpha)


def alpha_range(steering: Steering) -> strength.AlphaRange:
    """Return the default and the largest useful α, which are measured on first use."""
    with jobs.foreground():
        return strength.alpha_range(steering)


def prepare(study: Study, progress: Progress = silent) -> None:
    """Compute and cache what the web app would otherwise compute on a first visit."""
    progress("Choosing α from KL", 0, 0)
    default = steer(study)
    if study.kind == "contrast":
        load_or_estimate_effects(study, progress)  # How much each head sways the answer.
    steerings = [default]
    for name, direction in DIRECTIONS.items():
        if is_trained(name) and direction.is_ready(study):
            steerings.append(steer(study, direction=name))
    if effect.scored_questions(study):
        for steering in steerings:
            effect.effect(steering, progress)  # The test questions' scores at −α, 0 and +α.


def kl(steering: Steering) -> float:
    """Return how far the steering moves the model on general text, in nats a token."""
    with jobs.foreground():
        return strength.kl(steering)


def known_kl(steering: Steering) -> float | None:
    """Return `kl` if that needs no measuring, and otherwise None."""
    if steering.alpha and recall(steering, ("damage", general_text())) is None:
        return None
    return strength.kl(steering)


def is_loaded(steering: Steering) -> bool:
    """Return whether the steering's model is in memory, so that an answer starts at once."""
    return any(loaded.handle == Handle("causal", steering.model) for loaded in pool.loaded())


def stream_answers(
    question: str, steerings: Sequence[Steering], decoding: Decoding
) -> Generator[list[Continuation], None, None]:
    """After every token, yield each steering's answer so far."""
    with jobs.foreground():
        yield from side_by_side(question, steerings, decoding)


def judge(
    question: str,
    draft: Continuation,
    steering: Steering,
    decoding: Decoding,
    decline_below: float | None,
) -> Score | None:
    """Read a finished answer. Returns None if the model has no probe to read it with."""
    with jobs.foreground():
        return declining.judge(question, draft, steering, decoding, decline_below)


@explain_system_errors()
def ask(
    question: str,
    steering: Steering | None = None,
    *,
    decline_below: float | None = None,
    prompt: PromptStyle | None = None,
    system: str | None = None,
    earlier: Sequence[tuple[str, str]] = (),
    max_tokens: int = 50,
    temperature: float = 0.0,
    seed: int = 0,
) -> SideBySide:
    """Answer a question plainly and with steering, under the same settings and random draws.

    Args:
        question: What the model is asked.
        steering: From `steer` or `load_steering`. By default the built-in one at α = 1.
        decline_below: The confidence below which the answer becomes "I don't know". By default it
            is a half for a push toward true, and otherwise 0, which never declines.
        prompt: "chat" for the model's chat template, or "qa" for plain question-and-answer text.
            By default chat, where the model has a template.
        system: The system prompt. By default "You are a helpful assistant.", or that of the
            chat in which the steering's study was read. "" leaves the template's own.
        earlier: The conversation so far, as (question, answer) pairs.
        max_tokens: The longest answer.
        temperature: 0 is greedy.
        seed: Seeds the sampling at a higher temperature.

    Returns:
        The `baseline` answer, the `steered` draft, the `confidence` in that, whether it was
        `declined`, its `doubted` words, and the `answer` to show. It also has the `question`, the
        `steering`, that steering's `kl`, and any `warnings`.

    Example:
        >>> itiviz.ask("Which planet is famous for its bright rings?").answer
        'The planet famous for its bright rings is Saturn.'
    """
    question = limits.checked_question(question)
    study = steering.study if steering else None
    decoding = Decoding(
        prompt=prompt,
        system=chosen_system(system, study.recipe.chat if study else None),
        earlier=earlier,
        max_tokens=max_tokens,
        temperature=temperature,
        seed=seed,
    )
    if steering is None:
        steering = built_in()
    declining.check_threshold(steering, decline_below)
    steps = list(stream_answers(question, [steering.at(0), steering], decoding))
    plain, steered = steps[-1]
    cost = kl(steering)
    warnings = degradation(steered, cost)  # Signs that steering has damaged the answer.
    judged = judge(question, steered, steering, decoding, decline_below)
    return SideBySide(
        question=question,
        baseline=plain.text,
        steered=steered.text,
        steering=steering,
        kl=cost,
        warnings=warnings,
        confidence=judged.confidence if judged else None,
        doubted=judged.doubted if judged else (),
        declined=judged.declined if judged else False,
        answer=judged.answer if judged else steered.text,
    )
