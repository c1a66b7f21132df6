"""The options of `itiviz check` and `itiviz benchmark`: the method, and the `--out` file.

Both commands check whether a question assumes something false. A *method* is a way of doing that.
The default method has these steps, and the user can choose the model for each:

1. The *decomposer* lists the question's assumptions. The built-in one is called "tuned".
2. The *embedder* ranks the sentences of the *evidence*, which is the documents to check against.
3. The *validator* gives each assumption a *verdict*: true, false or unverified. It may be an
   entailment model, which says whether one text supports or contradicts another. The *caution* is
   the probability above which an assumption is called false.
4. A language model writes the answer.

Other methods learn from a *premise set*, which holds questions labelled as having a false
assumption or not. "supervised" fine-tunes an encoder on one, with the training schedule that the
*preset* names. "heads" fits a classifier to the outputs of a language model's attention heads. It
takes them from a *study*, which holds one model's outputs on one data set. The *starter* sets are
small data sets that come with itiviz.
"""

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

# The help text of --method, which each of the two commands declares for itself.
METHOD_HELP = f"One of {', '.join(METHODS)}."
# Each of these is Typer's `Option`, under a heading of its own in --help. In the first heading,
# server:NAME is a model behind an OpenAI-compatible server.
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

    model: Annotated[str | None, _model_option(help="The model that writes answers.")] = None
    decomposer: Annotated[
        str | None,
        _model_option(
            help="Lists the assumptions: `tuned`, the built-in one, or a language model."
        ),
    ] = None
    validator: Annotated[
        str | None, _model_option(help="Gives the verdicts: an entailment or language model.")
    ] = None
    embedder: Annotated[str | None, _model_option(help="The local model that ranks sentences.")] = (
        None
    )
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
        """Return the method of this name, with the options that were given and otherwise defaults.

        `witnesses` asks for a second opinion from classifiers on the attention heads. It is shown
        beside the verdicts, and changes none of them.
        """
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
        """Return the table that writes to --out.

        It refuses a path that would overwrite an input: the `data` (the file of questions), the
        evidence, a training set or a model.
        """
        return TableFile(
            self.out,
            force=self.force,
            inputs=[data, *user_paths(evidence), *method.train],
            models=method.inputs,
        )
