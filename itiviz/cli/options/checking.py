"""The options of `itiviz check` and `itiviz benchmark`: the method, and the `--out` file."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from itiviz.assumptions.methods.method import DEFAULT_CAUTION, DEFAULT_K, Method, Query
from itiviz.assumptions.methods.supervised import Preset
from itiviz.assumptions.methods.table import METHODS
from itiviz.cli.options.common import Force
from itiviz.cli.table_file import TableFile
from itiviz.core.destinations import Location
from itiviz.evidence.table import Evidence, user_paths

METHOD_HELP = f"One of {', '.join(METHODS)}."
# Each of these is Typer's `Option`, under a heading of its own in --help.
_model_option = partial(
    Option, rich_help_panel="Models: a Hugging Face id, a folder or server:NAME"
)
_supervised_option = partial(Option, rich_help_panel="The supervised method")
heads_option = partial(
    Option, rich_help_panel="Heads. Their studies are built on first use, which takes minutes"
)


@dataclass(frozen=True)
class MethodOptions:
    """The options that configure a way of checking assumptions. Each is an argument of `Method`."""

    model: Annotated[str | None, _model_option(help="Writes answers.")] = None
    decomposer: Annotated[
        str | None,
        _model_option(
            help="Lists the assumptions: `tuned`, the built-in one, or a language model."
        ),
    ] = None
    validator: Annotated[
        str | None, _model_option(help="Gives the verdicts: an entailment or language model.")
    ] = None
    embedder: Annotated[str | None, _model_option(help="Ranks sentences. Local.")] = None
    k: Annotated[
        int, Option("--k", help="The most sentences retrieved for a verdict, 1 to 10.")
    ] = DEFAULT_K
    query: Annotated[Query, Option(help="What documents are searched with.")] = "question"
    implicit: Annotated[
        bool,
        Option("--implicit", help="Make the tuned decomposer always offer an unspoken belief."),
    ] = False
    train: Annotated[
        list[str] | None,
        Option(
            help="A premise set to fit heads or supervised on. Repeatable. For heads, by default "
            "starter-premises."
        ),
    ] = None
    preset: Annotated[
        Preset, _supervised_option(help="roberta-base with early stopping, or the paper's.")
    ] = "default"
    encoder: Annotated[str | None, _supervised_option(help="Another model to fine-tune.")] = None
    study: Annotated[
        str | None, heads_option(help="A saved study's id, in place of a starter set and a model.")
    ] = None
    caution: Annotated[float, Option(help="Call something false only above this probability.")] = (
        DEFAULT_CAUTION
    )

    def method(self, name: str, *, witnesses: bool = False) -> Method:
        """The method of this name, with the options that were given and otherwise defaults."""
        options = {key: value for key, value in vars(self).items() if value is not None}
        return Method(name, witnesses=witnesses, **options)


@dataclass(frozen=True)
class TableOptions:
    """The options that write a command's results to a table."""

    out: Annotated[
        Path | None, Option(help="Also write one row a question to this CSV or .xlsx file.")
    ] = None
    force: Force = False

    def file(self, data: Location | None, evidence: Evidence, method: Method) -> TableFile:
        """The --out file, which may not replace the `data` or any other input."""
        return TableFile(
            self.out,
            force=self.force,
            inputs=[data, *user_paths(evidence), *method.train],
            models=method.inputs,
        )
