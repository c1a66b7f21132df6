"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

from itiviz.core.errors import ItivizError
from itiviz.data import catalog
from itiviz.data.dataset import Kind

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Question = Annotated[str, Argument(help="The question, in quotes.", show_default=False)]
Model = Annotated[
    str | None,
    Option(help="A Hugging Face id or a folder. By default SmolLM2-360M, or 1.7B on CUDA."),
]
_SETS = "starter, classroom, starter-premises, truthfulqa, falseqa-train or a file."
Data = Annotated[str, Option(help=_SETS)]
SteeredData = Annotated[
    str | None,
    Option(help=f"{_SETS} By default starter, or classroom for the learned direction."),
]
DataKind = Annotated[
    Kind | None,
    Option(help="Whether label 1 is a true answer (contrast) or a false premise (premise)."),
]
Limit = Annotated[int | None, Option(help="Use a seeded sample of this many questions.")]
Seed = Annotated[int, Option(help="Seeds the sample, the split and any sampling of text.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        help="Which of the file's columns holds what, as in question=Prompt. Repeatable.",
        metavar="OURS=THEIRS",
    ),
]


def with_columns(data: str, columns: list[str] | None) -> str:
    pairs = [column.partition("=") for column in columns or ()]
    if not all(ours.strip() and theirs.strip() for ours, _, theirs in pairs):
        raise ItivizError("Write --column as OURS=THEIRS, as in --column question=Prompt.")
    return catalog.mapped(data, {ours: theirs for ours, _, theirs in pairs})
