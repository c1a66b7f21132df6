"""The commands that read data, and build and compare studies."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import FileOptions, Json, StudyOptions
from itiviz.cli.output import progress_bar, show
from itiviz.data.catalog import mapped
from itiviz.data.files.cells import tidy
from itiviz.data.previews import Content, preview
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.relation import StoredDirection


def data(
    *,
    file: Annotated[
        str, Argument(help="A file, a folder of documents, or a name such as starter.")
    ],
    kind: Annotated[
        Content | None,
        Option(help="Whether label 1 is a true answer or a false premise, or there is no label."),
    ] = None,
    reading: FileOptions,
    as_json: Json = False,
) -> None:
    """Read a data set or documents, and say what was read. Loads no model."""
    read = preview(path := mapped(file, reading.mapping), kind)
    record = {name: value for name, value in asdict(read).items() if name != "summary"}
    record["warnings"] = read.for_a_study
    lines = [
        f"{read.summary} {read.meaning}".strip(),
        *(f"  {' | '.join(map(tidy, row.values()))}" for row in read.sample),
    ]
    lines += (f"Warning: {warning}" for warning in read.for_a_study)
    if reading.mapping.given:
        record["path"] = path
        lines.append(f"This copy reads so without these options: {path}")
    show(as_json, record, *lines)


def build(
    *,
    options: StudyOptions,
    as_json: Json = False,
) -> None:
    """Probe every attention head, or reopen the study from the cache."""
    with progress_bar() as progress:
        study = options.build(progress)
    validation, test = study.estimates["validation"], study.estimates["test"]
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
        summaries.beyond_the_floors(study),
        *(f"Warning: {warning}" for warning in study.dataset.warnings),
    )


def compare(
    first: Annotated[str, Argument(help="A saved study's id, from `itiviz cache list`.")],
    second: Annotated[str, Argument(help="Another study of the same model.")],
    heads: Annotated[int | None, Option(help="The top K to compare. By default 32.")] = None,
    direction: Annotated[
        StoredDirection, Option(help="The directions to take angles between.")
    ] = "mass-mean",
    as_json: Json = False,
) -> None:
    """Say whether two studies of a model find the same heads. Loads no model."""
    a, b = itiviz.open_study(first), itiviz.open_study(second)
    relation = itiviz.compare_studies(a, b, k=heads, direction=direction)
    transfers = (
        f"{name}: {', '.join(f'{figure} {value}' for figure, value in figures)}"
        for (_, name), *figures in (row.items() for row in summaries.transfer_rows(relation))
    )
    about = summaries.about_overlap(relation), summaries.about_angles(relation)
    show(as_json, relation.record(), f"A: {a.title}", f"B: {b.title}", *about, *transfers)
