"""`itiviz ask`, which answers a question twice: without steering ("plain") and with it.

A *steering* adds a vector, times a strength α, to the output of each of K attention heads. A
positive α pushes the model toward true answers. The vectors have one of three sources:

- The built-in *offsets*, which were trained by optimisation and ship with itiviz.
- A *study*, which is the classifiers and vectors fitted to one model on one data set. The
  *direction* names the method by which it finds the vectors.
- A steering file, which `--steering` names. Only its α can be changed.

The command also prints *KL*, the KL divergence between the plain and the steered model on ordinary
text, in nats a token. From about 1, the steered text degrades. The *confidence* is the probability
that the steered answer is right. Below a threshold, that answer becomes "I don't know."
"""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import Json, StudyOptions
from itiviz.cli.options.steering import (
    ONLY_ALPHA,
    AskOptions,
    ConfidenceOptions,
    SteeringFileOption,
    load_file,
)
from itiviz.cli.output import progress_bar, show
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.models.causal.texts import Decoding, PromptStyle
from itiviz.steering.answers import SideBySide


def ask(
    question: Annotated[str, Argument(help="The question, in quotes.", show_default=False)],
    *,
    study: StudyOptions,
    steering_options: AskOptions,
    file: SteeringFileOption = None,
    confidence: ConfidenceOptions,
    prompt: Annotated[
        PromptStyle | None, Option(help="How to ask. By default chat, if the model has a template.")
    ] = None,
    max_tokens: Annotated[int, Option(help="The longest answer, in tokens.")] = 50,
    temperature: Annotated[float, Option(help="The sampling temperature. 0 is greedy.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Answer a question plainly and with steering.

    Given only a question, it uses the built-in offsets. Otherwise it builds a study if need be.
    """
    # `itiviz.ask` checks the question too, but only after a study has taken minutes to build.
    limits.checked_question(question)
    decoding = Decoding(
        prompt=prompt,
        system=study.system_prompt,
        earlier=study.turns,
        max_tokens=max_tokens,
        temperature=temperature,
        seed=study.seed,
    )
    # With a steering file, every steering option but α must be left at its default.
    if file and steering_options != AskOptions(alpha=steering_options.alpha):
        raise ItivizError(ONLY_ALPHA)
    with progress_bar() as progress:
        if file:
            steering = load_file(file, study.model, steering_options.alpha, progress)
        else:
            steering = steering_options.steering(study, progress)
        progress("Answering", 0, 0)
        steering = confidence.given_to(steering)
        result = itiviz.ask(
            question, steering, decline_below=confidence.decline_below, **asdict(decoding)
        )

    record = {
        "baseline": result.baseline,
        "steered": result.steered,
        "confidence": result.confidence,
        "doubted": result.doubted,
        "declined": result.declined,
        "answer": result.answer,
        "alpha": steering.alpha,
        "heads": steering.k,
        # The `setting` is the record of α, the heads' names and how they were chosen.
        "steered_heads": steering.setting.heads,
        "direction": steering.direction,
        "kl": result.kl,
        "warnings": result.warnings,
    }
    steered_title = f"Steered ({steering.description}, KL = {result.kl:.2f}):"
    lines = ["Plain:", result.baseline, "", steered_title, result.answer]
    if result.confidence is not None:
        lines.append(_about_confidence(result))
    lines += [f"Warning: {warning}" for warning in result.warnings]
    show(as_json, record, *lines)


def _about_confidence(result: SideBySide) -> str:
    line = f"Confidence: {result.confidence:.0%}."
    if result.doubted:
        line += f" Doubted: {', '.join(result.doubted)}."
    if result.declined:
        return f"Withheld draft: {result.steered}\n{line}"
    return line
