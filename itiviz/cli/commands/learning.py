"""The command that learns a study's offsets."""

from typing import Annotated

from typer import Option

from itiviz.cli.options.common import BuildOptions, Json
from itiviz.cli.options.steering import SteeringOptions
from itiviz.cli.output import progress_bar, show
from itiviz.steering.directions.table import LEARNED, SERVED
from itiviz.steering.learning.pairs import describe_pairs, pairs_of


def learn(
    *,
    study: BuildOptions,
    for_serving: Annotated[
        bool,
        Option("--for-serving", help="Steer the prompt too, as a baked model and a GGUF file do."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Learn a study's offsets toward true and toward false. Run it again to resume."""
    from itiviz.backend import workbench

    direction = SERVED if for_serving else LEARNED
    with progress_bar() as progress:
        steering = SteeringOptions(direction).steer(study, progress)
        true, false = (workbench.kl(steering.at(alpha)) for alpha in (1, -1))
    built = steering.require_study()
    show(
        as_json,
        {
            "study": built.id,
            "heads": steering.k,
            "pairs": len(pairs_of(built, "train")),
            "validation_pairs": len(pairs_of(built, "validation")),
            "kl": {"true": true, "false": false},
        },
        f"{built.title} (study {built.id}) has offsets for {steering.k} heads.",
        describe_pairs(built),
        f"KL is {true:.2f} at α = 1 and {false:.2f} at α = −1.",
        f"Use them with --direction {direction}.",
    )
