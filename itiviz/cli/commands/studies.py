"""The commands that read data, and build, measure and compare studies."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import BuildOptions, FileOptions, Json
from itiviz.cli.options.steering import RankingOption
from itiviz.cli.output import progress_bar, show
from itiviz.data.catalog import mapped
from itiviz.data.files.cells import tidy
from itiviz.data.previews import Content, preview
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.relation import StoredDirection
from itiviz.probing.study.study import Head, rank_heads
from itiviz.steering.effects.checks import run_effect_checks
from itiviz.steering.effects.estimates import load_or_estimate_effects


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
        lines.append(f"This path reads the file so without these options: {path}")
    show(as_json, record, *lines)


def build(
    *,
    options: BuildOptions,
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
            "tied": len(study.tied_with(study.best_head)),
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
        summaries.describe_best_head(study),
        *(f"Warning: {warning}" for warning in study.dataset.warnings),
    )


def compare(
    first: Annotated[str, Argument(help="A saved study's id, from `itiviz cache list`.")],
    second: Annotated[str, Argument(help="Another study of the same model.")],
    others: Annotated[list[str] | None, Argument(help="More, for the transfers alone.")] = None,
    heads: Annotated[int | None, Option(help="The top K to compare. By default 32.")] = None,
    direction: Annotated[
        StoredDirection, Option(help="The directions to take angles between.")
    ] = "mass-mean",
    ranking: RankingOption = "accuracy",
    as_json: Json = False,
) -> None:
    """Say whether studies of a model find the same heads, and whether their probes carry over."""
    a, b, *more = map(itiviz.open_study, (first, second, *(others or ())))
    relation = itiviz.compare_studies(a, b, *more, k=heads, direction=direction, ranking=ranking)
    transfers = (
        f"{name}: {', '.join(f'{figure} {value}' for figure, value in figures)}"
        for (_, name), *figures in (row.items() for row in summaries.transfer_rows(relation))
    )
    about = summaries.describe_overlap(relation), summaries.describe_angles(relation)
    titles = (f"{relation.letters[study.id]}: {study.title}" for study in relation.studies)
    show(
        as_json,
        relation.record(),
        *titles,
        *about,
        *transfers,
        summaries.describe_transfer(relation),
    )


def effects(
    *,
    options: BuildOptions,
    check: Annotated[
        str, Option(help="Heads to really steer and remove, such as L12H3,L15H8.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Estimate what steering each head, or removing it, does to the true-minus-false margin."""
    named = [Head.parse(name) for name in check.split(",") if check]
    with progress_bar() as progress:
        study = options.build(progress)
        heads = list(map(study.checked, named))
        found, checked = (
            load_or_estimate_effects(study, progress),
            list(run_effect_checks(study, heads, progress)),
        )
    effect, removal = found.effect, found.removal
    record = {
        "study": study.id,
        "n": found.n,
        "effect": effect.tolist(),
        "removal": removal.tolist(),
        "spearman": found.spearman,
        "checks": list(map(asdict, checked)),
    }
    show(
        as_json,
        record,
        f"{study.title}: nats of margin, for steering at α = 1 and for removal",
        f"{'':8}{'accuracy':>9}{'effect':>9}{'removal':>9}",
        *(
            f"{h!s:8}{study.accuracy[h]:>9.1%}{effect[h]:>+9.3f}{removal[h]:>+9.3f}"
            for h in rank_heads(effect)[:10]
        ),
        found.conclusion,
        *(each.beside(found) for each in checked),
    )
