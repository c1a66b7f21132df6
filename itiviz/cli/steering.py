"""The commands that learn a steering and answer with one."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import itiviz
from itiviz.cli import settings
from itiviz.cli.options import (
    Columns,
    Data,
    DataKind,
    Json,
    Limit,
    Model,
    Question,
    Seed,
    SteeredData,
    with_columns,
)
from itiviz.cli.output import progress_bar, show
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.settings import CPU_MODEL
from itiviz.data.catalog import CLASSROOM
from itiviz.models.formats import Decoding, PromptStyle
from itiviz.steering.shifts import Shifting, describe


def learn(
    model: Model = None,
    data: Data = CLASSROOM,
    kind: DataKind = None,
    columns: Columns = None,
    limit: Limit = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Learn a study's offsets toward true and toward false. Run it again to resume."""
    from itiviz.backend import workbench

    with progress_bar() as progress:
        data = with_columns(data, columns)
        study = itiviz.build(model, data, kind=kind, limit=limit, seed=seed, progress=progress)
        steering = itiviz.steer(study, direction="learned", progress=progress)
        true, false = (workbench.kl(steering.at(alpha)) for alpha in (1, -1))
    show(
        as_json,
        {"study": study.id, "heads": steering.k, "kl": {"true": true, "false": false}},
        f"{study.title} (study {study.id}) has offsets for {steering.k} heads.",
        f"KL is {true:.2f} at α = 1 and {false:.2f} at α = −1. Use them with --direction learned.",
    )


def ask(
    question: Question,
    model: Model = None,
    data: SteeredData = None,
    kind: DataKind = None,
    columns: Columns = None,
    limit: Limit = None,
    seed: Seed = 0,
    alpha: settings.Alpha = None,
    heads: settings.Heads = None,
    direction: settings.Along = "mass-mean",
    selection: settings.Selecting = "heads",
    file: Annotated[
        str | None,
        Option("--steering", help="A steering file, in place of a study. --alpha replaces its α."),
    ] = None,
    prompt: Annotated[
        PromptStyle | None, Option(help="By default chat, where the model has a template.")
    ] = None,
    system: settings.System = "",
    max_tokens: Annotated[int, Option(help="The longest answer.")] = 50,
    temperature: Annotated[float, Option(help="0 is greedy.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Answer a question plainly and with steering. Builds the study if need be.

    With the default model and data, --direction learned needs no study.
    """
    # Checked here too, so that a mistake is reported before a long build.
    limits.checked_question(question)
    how = settings.head_choice(heads, alpha), direction, selection
    decoding = Decoding(
        prompt=prompt, system=system, max_tokens=max_tokens, temperature=temperature, seed=seed
    )
    if file and how != (None, "mass-mean", "heads"):
        raise ItivizError("A steering file has its own heads and direction. Only α can change.")
    is_default = model in (None, CPU_MODEL) and not (data or kind or columns or limit)
    is_shipped = is_default and how[1:] == ("learned", "heads") and not isinstance(how[0], list)
    with progress_bar() as progress:
        steering: Shifting
        if file:
            loaded = itiviz.load_steering(file, model)
            steering = loaded if alpha is None else loaded.at(alpha)
        elif is_shipped:
            progress("Loading the model", 0, 0)
            loaded = itiviz.load_steering().at(1.0 if alpha is None else alpha)
            steering = loaded.top(int(heads)) if heads else loaded
        else:
            data = settings.data_for(direction, data, columns)
            study = itiviz.build(model, data, kind=kind, limit=limit, seed=seed, progress=progress)
            steering = settings.steering(study, alpha, how, progress)
        progress("Answering", 0, 0)
        result = itiviz.ask(question, steering, **asdict(decoding))
    chosen = steering.setting
    record = {
        "baseline": result.baseline,
        "steered": result.steered,
        "alpha": steering.alpha,
        "heads": chosen["k"],
        "steered_heads": chosen["heads"],
        "direction": chosen["direction"],
        "kl": result.kl,
        "warnings": result.warnings,
    }
    setting = f"{describe(chosen)}, KL = {result.kl:.2f}"
    lines = ("Plain:", result.baseline, "", f"Steered ({setting}):", result.steered)
    show(as_json, record, *lines, *(f"Warning: {warning}" for warning in result.warnings))
