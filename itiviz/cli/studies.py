"""The commands that read data, build and compare studies, and steer with one."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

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
    with_columns,
)
from itiviz.cli.output import progress_bar, show
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.previews import Content, preview
from itiviz.data.tables import tidy
from itiviz.models.formats import Decoding, PromptStyle
from itiviz.probing import reading
from itiviz.probing.relation import Along
from itiviz.steering.shifts import Shifting, describe


def data(
    file: Annotated[
        str, Argument(help="A file, a folder of documents, or a name such as starter.")
    ],
    kind: Annotated[
        Content | None,
        Option(help="Whether label 1 is a true answer or a false premise, or there is no label."),
    ] = None,
    columns: Columns = None,
    as_json: Json = False,
) -> None:
    """Read a data set or documents, and say what was read. Loads no model."""
    read = preview(path := with_columns(file, columns), kind)
    record = {name: value for name, value in asdict(read).items() if name != "summary"}
    lines = [read.summary, *(f"  {' | '.join(map(tidy, row.values()))}" for row in read.sample)]
    lines += (f"Warning: {warning}" for warning in read.warnings)
    if columns:
        record["path"] = path
        lines.append(f"This copy reads so without --column: {path}")
    show(as_json, record, *lines)


def build(
    model: Model = None,
    data: Data = "starter",
    kind: DataKind = None,
    columns: Columns = None,
    limit: Limit = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Probe every attention head, or reopen the study from the cache."""
    with progress_bar() as progress:
        data = with_columns(data, columns)
        study = itiviz.build(model, data, kind=kind, limit=limit, seed=seed, progress=progress)
    validation, test = study.estimate("validation"), study.estimate("test")
    record = {
        "study": study.id,
        "model": study.model.name,
        "kind": study.kind,
        "cached": study.cached,
        "warnings": study.dataset.warnings,
        "accuracy": study.accuracy.tolist(),
        "baselines": asdict(study.baselines),
        "test_accuracy": study.test_accuracy.tolist(),
        "test_baselines": asdict(study.test_baselines),
        "best": {
            "head": str(study.best_head),
            "validation": asdict(validation),
            "test": asdict(test),
        },
    }
    floors = zip(
        asdict(study.baselines).items(), asdict(study.test_baselines).values(), strict=True
    )
    show(
        as_json,
        record,
        f"{study.title} (study {study.id}{', from the cache' if study.cached else ''})",
        f"{'':18}{'validation':>11}{'test':>8}",
        f"{f'best head {study.best_head}':18}{validation.mean:>11.1%}{test.mean:>8.1%}",
        *(f"{f'{name} floor':18}{a:>11.1%}{b:>8.1%}" for (name, a), b in floors),
        reading.beyond_the_floors(study),
        *(f"Warning: {warning}" for warning in study.dataset.warnings),
    )


def compare(
    first: Annotated[str, Argument(help="A saved study's id, from `itiviz cache list`.")],
    second: Annotated[str, Argument(help="Another study of the same model.")],
    heads: Annotated[int | None, Option(help="The top K to compare. By default 32.")] = None,
    direction: Annotated[
        Along, Option(help="The directions to take angles between.")
    ] = "mass-mean",
    as_json: Json = False,
) -> None:
    """Say whether two studies of a model find the same heads. Loads no model."""
    a, b = itiviz.open_study(first), itiviz.open_study(second)
    relation = itiviz.compare_studies(a, b, k=heads, direction=direction)
    transfers = (
        f"{name}: {', '.join(f'{figure} {value}' for figure, value in figures)}"
        for (_, name), *figures in (row.items() for row in reading.transfer_rows(relation))
    )
    about = reading.about_overlap(relation), reading.about_angles(relation)
    show(as_json, relation.record(), f"A: {a.title}", f"B: {b.title}", *about, *transfers)


def ask(
    question: Question,
    model: Model = None,
    data: Data = "starter",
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
    max_tokens: Annotated[int, Option(help="The longest answer.")] = 50,
    temperature: Annotated[float, Option(help="0 is greedy.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Answer a question plainly and with steering. Builds the study if need be."""
    # Checked here too, so that a mistake is reported before a long build.
    limits.checked_question(question)
    how = settings.head_choice(heads, alpha), direction, selection
    decoding = Decoding(prompt=prompt, max_tokens=max_tokens, temperature=temperature, seed=seed)
    if file and how != (None, "mass-mean", "heads"):
        raise ItivizError("A steering file has its own heads and direction. Only α can change.")
    with progress_bar() as progress:
        steering: Shifting
        if file:
            loaded = itiviz.load_steering(file, model)
            steering = loaded if alpha is None else loaded.at(alpha)
        else:
            data = with_columns(data, columns)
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
