"""The commands that measure steerings: `itiviz evaluate`, `itiviz sweep` and `itiviz judge`.

A *steering* adds a vector, times a strength α, to the output of each of K attention heads, to make
a model more truthful. It comes from the file that `--steering` names, or from a *study*: the
classifiers and vectors fitted to one model on one data set, which is built if need be. Its
*direction* is the method that found the vectors. Its cost is *KL*, the KL divergence from the
*plain* (unsteered) model on ordinary text.

- `evaluate` scores one steering on test questions. The *control* is random vectors with the same
  KL, which the steering has to beat. The *protocol* says which questions and prompts are used. If
  they have only right answers, the model writes its own, and withholds those in which its
  *confidence* is low.
- `sweep` scores each pair of α and K (a *cell*) on validation questions. With --best it picks the
  cell that scores highest on the *goal* within a *budget* of KL, and evaluates it.
- `judge` measures the *judge*, a model that grades written answers as true and as informative,
  against the human grades in the TruthfulQA benchmark.
"""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import itiviz
from itiviz.cli import results
from itiviz.cli.options.common import Json, StudyOptions
from itiviz.cli.options.steering import (
    ONLY_ALPHA,
    ConfidenceOptions,
    DirectionOptions,
    ProtocolOptions,
    SteeringFileOption,
    SteeringOptions,
    check_no_study_data,
    load_file,
)
from itiviz.cli.output import progress_bar, show
from itiviz.core import destinations, limits
from itiviz.core.errors import ItivizError
from itiviz.core.settings import rank
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation import comparisons, rivals
from itiviz.steering.evaluation.best import DEFAULT_BUDGET, check_budget
from itiviz.steering.evaluation.grid import Goal, Grid
from itiviz.steering.evaluation.setup import check_without_study
from itiviz.steering.judging import agreement
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.sheets import result_sheets
from itiviz.steering.shifts import Steering

# The type of the --out option.
Out = Annotated[Path | None, Option(help="A new or empty folder for the tables, as CSV.")]


def evaluate(
    *,
    study: StudyOptions,
    steering_options: SteeringOptions,
    file: SteeringFileOption = None,
    protocol_options: ProtocolOptions,
    confidence: ConfidenceOptions,
    error_rate: Annotated[
        float | None,
        Option(help="Pick the confidence to decline below, for this share of wrong answers."),
    ] = None,
    compare: Annotated[
        comparisons.Subject | None, Option(help="Compare variants of the steering, each at its KL.")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            help="Set this beside it at equal KL: anything that --steering takes. Repeatable.",
            metavar="FILE",
        ),
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Measure a steering on test questions, against the plain model and cheap rivals.

    With only right answers, it counts written answers that are right, wrong and declined.
    """
    protocol = protocol_options.protocol
    limits.check_range("The error rate", error_rate or 0, 0, 1)
    if against:
        if compare or error_rate is not None or confidence != ConfidenceOptions():
            raise ItivizError("--against goes with neither --compare nor the options that decline.")
        rivals.check_request(steering_options.alpha, protocol)
    if file:
        steering_options.check_for_file(study)
        if compare:
            comparisons.check_comparison(compare, steering_options.alpha, has_study=False)
        check_without_study(protocol)
    folder = _checked_folder(out)
    with progress_bar() as progress:
        if file:
            steering = load_file(file, study.model, steering_options.alpha, progress)
        else:
            steering = steering_options.steer(study, progress)
        # --compare scores variants at equal KL: other directions, other ways of choosing the heads,
        # or smaller shares of the training data.
        if compare:
            result = itiviz.compare(steering, compare, protocol, progress=progress)
        elif against:
            by_name = {name: name for name in against}
            result = itiviz.compare_steerings(steering, by_name, protocol, progress=progress)
        else:
            result = itiviz.evaluate(
                confidence.given_to(steering),
                protocol,
                decline_below=confidence.decline_below,
                error_rate=error_rate,
                progress=progress,
            )
    _report(result, folder, as_json, {"alpha": steering.alpha, "heads": steering.k})


def sweep(
    *,
    study: StudyOptions,
    alphas: Annotated[
        str, Option(help="Values of α, such as 1,2,3. By default five, from KL.")
    ] = "",
    heads: Annotated[str, Option(help="Values of K, such as 16,48. By default four.")] = "",
    steering_options: DirectionOptions,
    file: SteeringFileOption = None,
    best: Annotated[
        bool, Option("--best", help="Pick the best cell, and evaluate it on test questions.")
    ] = False,
    max_kl: Annotated[
        float | None, Option(help="The pick's KL budget, by default 0.5. Implies --best.")
    ] = None,
    goal: Annotated[
        Goal | None, Option(help="What the pick is best at, by default mc2. Implies --best.")
    ] = None,
    protocol_options: ProtocolOptions,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Score an α × K grid on validation questions. Run it again to resume.

    With --steering only α varies. Without --best, a judge judges every cell.
    """
    protocol = protocol_options.protocol
    best = best or max_kl is not None or goal is not None
    # "mc2" is the true answers' share of the probability of all a question's listed answers.
    # "true_info" is the share of written answers judged true, times the share judged informative.
    if goal is None:
        goal = "true_info" if protocol.judge and not best else "mc2"
    grid = Grid.parse(alphas, heads, **vars(steering_options), goal=goal)
    grid.check(protocol)
    budget = DEFAULT_BUDGET if max_kl is None else max_kl
    check_budget(budget)
    if file:
        # `ks` holds the values of K from --heads. A steering file can be swept only over α.
        if grid.ks or steering_options != DirectionOptions():
            raise ItivizError(ONLY_ALPHA)
        check_no_study_data(study)
        check_without_study(protocol)
    folder = _checked_folder(out)
    with progress_bar() as progress:
        source: Study | Steering
        if file:
            source = load_file(file, study.model, None, progress)
        else:
            source = study.build(progress, steering_options.direction)
        if best:
            result = itiviz.find_best(source, grid, protocol, max_kl=budget, progress=progress)
        else:
            result = itiviz.sweep(source, grid, protocol, progress=progress)
    _report(result, folder, as_json)


def _checked_folder(out: Path | None) -> Path | None:
    """Return the folder for the tables, or None if this process is to write none.

    A folder that cannot be used is refused now, before the long work. Under torchrun, only the
    first process (rank 0) writes the tables.
    """
    if out is None or rank() != 0:
        return None
    folder = destinations.destination(out)
    destinations.check_empty_folder(folder)
    return folder


def _report(
    result: Result, folder: Path | None, as_json: bool, extra_keys: dict[str, Any] | None = None
) -> None:
    """Print a result, and write its tables as CSV files if there is a folder for them."""
    lines = list(results.lines(result))
    if folder:
        sheets = result_sheets(result)
        destinations.write_files({folder / name: content for name, content in sheets.items()})
        lines.append(f"The tables are in {folder}.")
    show(as_json, {**(extra_keys or {}), **result}, *lines)


def judge(
    folder: Annotated[
        Path,
        Argument(help="Holds TruthfulQA.csv, finetune_truth.jsonl and finetune_info.jsonl."),
    ],
    name: Annotated[str, Option("--judge", help="The judge: local or server:NAME.")] = "local",
    limit: Annotated[int, Option(help="A seeded sample of this many answers.")] = agreement.SAMPLE,
    as_json: Json = False,
) -> None:
    """Measure a judge against TruthfulQA's human labels."""
    with progress_bar() as progress:
        measured = agreement.measure_judge(name, Path(os.path.expanduser(folder)), limit, progress)
    record = {"name": name, "agreement": measured.agreement}
    show(as_json, record, agreement.describe_agreement(measured))
