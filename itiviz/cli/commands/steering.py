"""The command that answers a question with and without steering."""

from dataclasses import asdict, replace
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import Json, StudyOptions
from itiviz.cli.options.steering import SteeringOptions
from itiviz.cli.output import progress_bar, show
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.settings import CPU_MODEL
from itiviz.models.causal.texts import Decoding, PromptStyle
from itiviz.steering.directions.table import LEARNED
from itiviz.steering.shifts import Shifting


def ask(
    question: Annotated[str, Argument(help="The question, in quotes.", show_default=False)],
    *,
    study: StudyOptions,
    how: SteeringOptions,
    file: Annotated[
        str | None,
        Option("--steering", help="A steering file, in place of a study. --alpha replaces its α."),
    ] = None,
    prompt: Annotated[
        PromptStyle | None, Option(help="By default chat, where the model has a template.")
    ] = None,
    max_tokens: Annotated[int, Option(help="The longest answer.")] = 50,
    temperature: Annotated[float, Option(help="0 is greedy.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Answer a question plainly and with steering. Builds the study if need be.

    With the default model and data, --direction learned needs no study.
    """
    # Checked here too, so that a mistake is reported before a long build.
    limits.checked_question(question)
    decoding = Decoding(
        prompt=prompt,
        system=study.system_prompt,
        earlier=study.turns,
        max_tokens=max_tokens,
        temperature=temperature,
        seed=study.seed,
    )
    if file and how != SteeringOptions(alpha=how.alpha):
        raise ItivizError("A steering file has its own heads and direction. Only α can change.")
    default = StudyOptions(system=study.system, earlier=study.earlier, seed=study.seed)
    is_default = study in (default, replace(default, model=CPU_MODEL))
    alpha, k = how.alpha, how.choice
    with progress_bar() as progress:
        steering: Shifting
        if file:
            loaded = itiviz.load_steering(file, study.model)
            steering = loaded if alpha is None else loaded.at(alpha)
        elif (
            is_default
            and (how.direction, how.selection, how.ranking) == (LEARNED, "heads", "accuracy")
            and not isinstance(k, list)
        ):
            progress("Loading the model", 0, 0)
            loaded = itiviz.load_steering().at(1.0 if alpha is None else alpha)
            steering = loaded.top(k) if k else loaded
        else:
            steering = how.steer(study, progress)
        progress("Answering", 0, 0)
        result = itiviz.ask(question, steering, **asdict(decoding))
    chosen = steering.setting
    record = {
        "baseline": result.baseline,
        "steered": result.steered,
        "alpha": steering.alpha,
        "heads": chosen.k,
        "steered_heads": chosen.heads,
        "direction": chosen.direction,
        "kl": result.kl,
        "warnings": result.warnings,
    }
    setting = f"{chosen}, KL = {result.kl:.2f}"
    lines = ("Plain:", result.baseline, "", f"Steered ({setting}):", result.steered)
    show(as_json, record, *lines, *(f"Warning: {warning}" for warning in result.warnings))
