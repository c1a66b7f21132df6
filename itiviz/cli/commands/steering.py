"""`itiviz ask`: the command that answers a question with and without steering."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import Json, StudyOptions
from itiviz.cli.options.steering import ONLY_ALPHA, AskOptions, SteeringFileOption, load_file
from itiviz.cli.output import progress_bar, show
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.models.causal.texts import Decoding, PromptStyle


def ask(
    question: Annotated[str, Argument(help="The question, in quotes.", show_default=False)],
    *,
    study: StudyOptions,
    how: AskOptions,
    file: SteeringFileOption = None,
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
        raise ItivizError(ONLY_ALPHA)
    with progress_bar() as progress:
        if file:
            steering = load_file(file, study.model, how.alpha, progress)
        else:
            steering = how.steering(study, progress)
        progress("Answering", 0, 0)
        result = itiviz.ask(question, steering, **asdict(decoding))

    record = {
        "baseline": result.baseline,
        "steered": result.steered,
        "alpha": steering.alpha,
        "heads": steering.k,
        "steered_heads": steering.setting.heads,
        "direction": steering.direction,
        "kl": result.kl,
        "warnings": result.warnings,
    }
    steered_title = f"Steered ({steering.setting}, KL = {result.kl:.2f}):"
    lines = ["Plain:", result.baseline, "", steered_title, result.steered]
    lines += [f"Warning: {warning}" for warning in result.warnings]
    show(as_json, record, *lines)
