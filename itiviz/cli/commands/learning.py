"""`itiviz learn`, which trains the offsets that steering adds to a model's attention heads.

It trains one set toward true answers and one toward false ones, saves them with the study, and
reports the KL divergence that each causes on ordinary text.
"""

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
        true_kl = workbench.kl(steering.at(1))
        false_kl = workbench.kl(steering.at(-1))
    built = steering.require_study()
    show(
        as_json,
        {
            "study": built.id,
            "heads": steering.k,
            "pairs": len(pairs_of(built, "train")),
            "validation_pairs": len(pairs_of(built, "validation")),
            "kl": {"true": true_kl, "false": false_kl},
        },
        f"{built.title} (study {built.id}) has offsets for {steering.k} heads.",
        describe_pairs(built),
        f"KL is {true_kl:.2f} at α = 1 and {false_kl:.2f} at α = −1.",
        f"Use them with --direction {direction}.",
    )
