"""The options that describe a checking method."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from itiviz.assumptions.method import DEFAULT_CAUTION, DEFAULT_K, METHODS, Method, Query
from itiviz.assumptions.supervised import Preset

__all__ = ["DEFAULT_CAUTION", "DEFAULT_K"]

METHOD_HELP = f"One of {', '.join(METHODS)}."
_MODELS, _SUPERVISED = "Models: a Hugging Face id, a folder or server:NAME", "The supervised method"
_HEADS = "Heads. Their studies are built on first use, which takes minutes"

Writer = Annotated[
    str | None, Option(help="Writes assumptions, statements and answers.", rich_help_panel=_MODELS)
]
Validator = Annotated[
    str | None,
    Option(help="Gives the verdicts: an entailment or language model.", rich_help_panel=_MODELS),
]
Embedder = Annotated[str | None, Option(help="Ranks sentences. Local.", rich_help_panel=_MODELS)]
K = Annotated[int, Option("--k", help="The most sentences retrieved for a verdict, 1 to 10.")]
QueryOption = Annotated[Query, Option(help="What documents are searched with.")]
Implicit = Annotated[
    bool, Option("--implicit", help="Ask a local model for implicit assumptions too.")
]
Train = Annotated[
    list[str] | None,
    Option(
        help="A premise set to fit heads or supervised on. Repeatable. For heads, by default "
        "starter-premises."
    ),
]
StudyId = Annotated[
    str | None,
    Option(
        help="A saved study's id, in place of a starter set and a model.", rich_help_panel=_HEADS
    ),
]
Caution = Annotated[
    float, Option(help="Flag a question only above this probability.", rich_help_panel=_HEADS)
]
Witnesses = Annotated[
    bool,
    Option(
        "--witnesses",
        help="Also show what the heads make of the question and each assumption.",
        rich_help_panel=_HEADS,
    ),
]
PresetOption = Annotated[
    Preset,
    Option(help="roberta-base with early stopping, or the paper's.", rich_help_panel=_SUPERVISED),
]
Encoder = Annotated[
    str | None, Option(help="Another model to fine-tune.", rich_help_panel=_SUPERVISED)
]
Out = Annotated[Path | None, Option(help="Also write one row a question to this CSV file.")]


def chosen(name: str, options: Mapping[str, Any]) -> Method:
    """The options are named as `Method`'s fields are."""
    given = {field.name: options.get(field.name) for field in fields(Method)[1:]}
    return Method(name, **{key: value for key, value in given.items() if value is not None})
