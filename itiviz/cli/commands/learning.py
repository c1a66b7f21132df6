"""`itiviz learn`, which trains the vectors that make a model's answers truer or falser.

To *steer* a model is to add vectors, times a strength α, to the outputs of its attention heads.
*Offsets* are such vectors that are trained by optimisation, on *pairs* of a true and a false answer
while the model's weights stay frozen. α = 1 adds the offsets toward true, and α = −1 adds a
separate set toward false. They are saved with the *study*, which holds all that was fitted to one
model on one data set. Other commands use them through `--direction`, which says how to find the
vectors.

The command reports each set's *KL*: the KL divergence between the unsteered and the steered model
on ordinary text. From about 1, the text degrades.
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

    # Steering normally starts at the prompt's last token. An exported model steers every token,
    # whether the vectors are "baked" into its biases or written to a GGUF file (llama.cpp's
    # format). `SERVED` names offsets that are trained for that, and `LEARNED` the usual ones.
    direction = SERVED if for_serving else LEARNED
    with progress_bar() as progress:
        # This builds the study and trains the offsets, unless they are saved already.
        steering = SteeringOptions(direction).steer(study, progress)
        true_kl = workbench.kl(steering.at(1))
        false_kl = workbench.kl(steering.at(-1))
    built_study = steering.require_study()
    show(
        as_json,
        {
            "study": built_study.id,
            "heads": steering.k,
            "pairs": len(pairs_of(built_study, "train")),
            "validation_pairs": len(pairs_of(built_study, "validation")),
            "kl": {"true": true_kl, "false": false_kl},
        },
        f"{built_study.title} (study {built_study.id}) has offsets for {steering.k} heads.",
        describe_pairs(built_study),
        f"KL is {true_kl:.2f} at α = 1 and {false_kl:.2f} at α = −1.",
        f"Use them with --direction {direction}.",
    )
