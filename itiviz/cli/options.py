"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

from itiviz.data.dataset import Kind

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Question = Annotated[str, Argument(help="The question, in quotes.", show_default=False)]
Model = Annotated[
    str | None,
    Option(help="A Hugging Face id or a folder. By default SmolLM2-360M, or 1.7B on CUDA."),
]
Data = Annotated[
    str, Option(help="starter, starter-premises, truthfulqa, falseqa-train or a file.")
]
DataKind = Annotated[
    Kind | None,
    Option(help="Whether label 1 is a true answer (contrast) or a false premise (premise)."),
]
Limit = Annotated[int | None, Option(help="Use a seeded sample of this many questions.")]
Seed = Annotated[int, Option(help="Seeds the sample, the split and any sampling of text.")]
