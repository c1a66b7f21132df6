"""The command that answers a question with and without steering."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import Json, StudyOptions
from itiviz.cli.options.steering import AskOptions
from itiviz.cli.output import progress_bar, show
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.models.causal.texts import Decoding, PromptStyle
from itiviz.steering.shifts import Steering


def ask(
    question: Annotated[str, Argument(help="The question, in quotes.", show_default=False)],
    *,
    study: StudyOptions,
    how: AskOptions,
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
    """Answer a question plainly and with steering.

    Given only a question, it uses the built-in offsets. Otherwise it builds a study if need be.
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
    if file and how != AskOptions(alpha=how.alpha):
        raise ItivizError("A steering file has its own heads and direction. Only α can change.")
    with progress_bar() as progress:
        steering: Steering
        if file:
            loaded = itiviz.load_steering(file, study.model)
            steering = loaded if how.alpha is None else loaded.at(how.alpha)
        else:
            steering = how.steering(study, progress)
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
