"""Options that several commands share, and how a group of them becomes one argument."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated

from typer import Option

import itiviz
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data import catalog
from itiviz.data.dataset import SetKind
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import MASS_MEAN, is_trained

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, Option("--force", help="Overwrite a file, unless it is an input.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        help="Which of the file's columns holds what, as in question=Prompt. Repeatable.",
        metavar="OURS=THEIRS",
    ),
]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: a parameter that is a dataclass is spread into its fields."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(each.annotation).parameters
        for name, each in own.items()
        if isinstance(each.annotation, type) and is_dataclass(each.annotation)
    }

    @wraps(command)
    def run(**given: object) -> None:
        for name, fields in groups.items():
            given[name] = own[name].annotation(**{field: given.pop(field) for field in fields})
        command(**given)

    spread = (each for name in own for each in groups.get(name, {name: own[name]}).values())
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in spread])
    vars(run)["__signature__"], run.__annotations__ = signature, {}
    return run


def with_columns(data: str, columns: list[str] | None) -> str:
    pairs = [column.partition("=") for column in columns or ()]
    if not all(ours.strip() and theirs.strip() for ours, _, theirs in pairs):
        raise ItivizError("Write --column as OURS=THEIRS, as in --column question=Prompt.")
    return catalog.mapped(data, {ours: theirs for ours, _, theirs in pairs})


@dataclass(frozen=True)
class StudyOptions:
    model: Annotated[
        str | None,
        Option(help="A Hugging Face id or a folder. By default SmolLM2-360M, or 1.7B on CUDA."),
    ] = None
    data: Annotated[
        str | None,
        Option(
            help="starter, classroom, starter-premises, truthfulqa, falseqa-train or a file. "
            "By default starter, or classroom for the learned direction."
        ),
    ] = None
    kind: Annotated[
        SetKind | None,
        Option(help="Whether label 1 is a true answer (contrast) or a false premise (premise)."),
    ] = None
    columns: Columns = None
    limit: Annotated[int | None, Option(help="Use a seeded sample of this many questions.")] = None
    seed: Annotated[int, Option(help="Seeds the sample, the split and any sampling of text.")] = 0

    def build(self, progress: Progress, direction: str = MASS_MEAN) -> Study:
        default = catalog.CLASSROOM if is_trained(direction) else catalog.STARTER
        data = with_columns(default if self.data is None else self.data, self.columns)
        return itiviz.build(
            self.model, data, kind=self.kind, limit=self.limit, seed=self.seed, progress=progress
        )
