"""The commands `itiviz data`, `build`, `compare` and `effects`, which make and examine studies.

A *study* is one model probed on one data set of true and false texts. A *probe* is a classifier
that tells true from false by the output of one attention head. L12H3 is head 3 of layer 12.

- `data` shows how a file would be read. In a data set, label 1 marks either a true answer or a
  question with a *false premise*, meaning that it assumes something false.
- `build` fits the probes. It prints the best head's accuracy beside the *floors* (`baselines` in
  the code), which are accuracies that need no knowledge of truth, such as the majority label's.
- `compare` asks whether two studies have the same K best heads, and whether their *directions*
  (each head's vector from false toward true) agree. "mass-mean" is the difference of the two
  classes' mean outputs. A *transfer* is the score of one study's probes on another's rows.
- `effects` estimates how each head changes the *margin*: a true answer's log-probability minus a
  false one's, in nats. A head's *effect* is the change from *steering* it, which adds its direction
  to its output with a strength α. Its *removal* is the change from setting its output to zero.

Each command makes a record for --json and lines of text, and `show` prints one or the other.
"""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import BuildOptions, Json, SetOptions
from itiviz.cli.options.steering import RankingOption
from itiviz.cli.output import progress_bar, show
from itiviz.confidence.studies import describe_answers, is_quiz_study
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
    file_options: SetOptions,
    as_json: Json = False,
) -> None:
    """Read a data set or documents, and say what was read. Loads no model."""
    # The mapping is the options for reading the file, such as --column. `mapped` returns one path
    # that stands for both the file and those options.
    path = mapped(file, file_options.mapping)
    contents = preview(path, kind)
    record = asdict(contents)
    del record["summary"]
    record["warnings"] = contents.study_warnings
    lines = [f"{contents.summary} {contents.meaning}".strip()]
    for row in contents.sample:
        lines.append("  " + " | ".join(tidy(cell) for cell in row.values()))
    lines += [f"Warning: {warning}" for warning in contents.study_warnings]
    if file_options.mapping.given:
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
    # These are the best head's accuracies. It was chosen on the validation questions, so only its
    # test accuracy is unbiased.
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
    lines = [
        f"{study.title} (study {study.id}{', from the cache' if study.cached else ''})",
        f"{'':18}{'validation':>11}{'test':>8}",
        _accuracy_line(f"best head {study.best_head}", validation.mean, test.mean),
    ]
    test_floors = asdict(study.test_baselines)
    for name, floor in asdict(study.baselines).items():
        lines.append(_accuracy_line(f"{name} floor", floor, test_floors[name]))
    lines.append(summaries.describe_best_head(study))
    lines += [f"Warning: {warning}" for warning in study.dataset.warnings]
    if is_quiz_study(study):  # Its rows are the model's own answers to questions.
        counts, *notices = describe_answers(study)
        record["warnings"] = [*notices, *study.dataset.warnings]
        lines.insert(1, counts)
        lines += [f"Warning: {notice}" for notice in notices]
        lines.append("It has a confidence too. `itiviz evaluate` on the same data measures that.")
    show(as_json, record, *lines)


def _accuracy_line(name: str, validation: float, test: float) -> str:
    """Return one row of the table that `build` prints."""
    return f"{name:18}{validation:>11.1%}{test:>8.1%}"


def compare(
    first: Annotated[str, Argument(help="A saved study's id, from `itiviz cache list`.")],
    second: Annotated[str, Argument(help="Another study of the same model.")],
    others: Annotated[
        list[str] | None, Argument(help="Further studies, for the transfers alone.")
    ] = None,
    heads: Annotated[int | None, Option(help="The top K to compare. By default 32.")] = None,
    direction: Annotated[
        StoredDirection, Option(help="The directions to take angles between.")
    ] = "mass-mean",
    ranking: RankingOption = "accuracy",
    as_json: Json = False,
) -> None:
    """Say whether studies of a model find the same heads, and whether their probes carry over."""
    studies = [itiviz.open_study(study_id) for study_id in [first, second, *(others or [])]]
    relation = itiviz.compare_studies(*studies, k=heads, direction=direction, ranking=ranking)
    # Each study gets a letter, by which the later lines refer to it.
    lines = [f"{relation.letters[study.id]}: {study.title}" for study in relation.studies]
    lines.append(summaries.describe_overlap(relation))
    lines.append(summaries.describe_angles(relation))
    for row in summaries.transfer_rows(relation):
        cells = list(row.items())
        _, transfer_name = cells[0]
        scores = ", ".join(f"{column} {value}" for column, value in cells[1:])
        lines.append(f"{transfer_name}: {scores}")
    lines.append(summaries.describe_transfer(relation))
    show(as_json, relation.record(), *lines)


def effects(
    *,
    options: BuildOptions,
    check: Annotated[
        str, Option(help="Heads to really steer and remove, such as L12H3,L15H8.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Estimate what steering each head, or removing it, does to the true-minus-false margin."""
    named_heads = [Head.parse(name) for name in check.split(",")] if check else []
    with progress_bar() as progress:
        study = options.build(progress)
        heads = [study.checked(head) for head in named_heads]
        # The estimates come from gradients. The checks test them on the heads that --check names,
        # by really steering and removing each one.
        estimates = load_or_estimate_effects(study, progress)
        checks = list(run_effect_checks(study, heads, progress))
    effect, removal = estimates.effect, estimates.removal
    record = {
        "study": study.id,
        "n": estimates.n,
        "effect": effect.tolist(),
        "removal": removal.tolist(),
        # The rank correlation, over heads, between a probe's accuracy and its head's effect.
        "spearman": estimates.spearman,
        "checks": [asdict(head_check) for head_check in checks],
    }
    lines = [
        f"{study.title}: nats of margin, for steering at α = 1 and for removal",
        f"{'':8}{'accuracy':>9}{'effect':>9}{'removal':>9}",
    ]
    for head in rank_heads(effect)[:10]:
        accuracy = study.accuracy[head]
        lines.append(f"{head!s:8}{accuracy:>9.1%}{effect[head]:>+9.3f}{removal[head]:>+9.3f}")
    lines.append(estimates.conclusion)
    lines += [head_check.beside(estimates) for head_check in checks]
    show(as_json, record, *lines)
