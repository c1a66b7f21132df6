"""Options that several commands share, and how a group of them becomes one argument."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import partial, wraps
from itertools import zip_longest
from typing import Annotated

from typer import Option

import itiviz
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data import catalog
from itiviz.data.dataset import SetKind
from itiviz.data.files.mapping import FileMapping
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Chat, Turns, checked_turns, chosen_system
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import MASS_MEAN, is_trained

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, Option("--force", help="Overwrite a file, unless it is an input.")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: a parameter that is a dataclass is spread into its fields.

    A field that several groups have is one option.
    """
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(each.annotation).parameters
        for name, each in own.items()
        if isinstance(each.annotation, type) and is_dataclass(each.annotation)
    }

    @wraps(command)
    def run(**given: object) -> None:
        for name, fields in groups.items():
            given[name] = own[name].annotation(**{field: given[field] for field in fields})
        command(**{name: given[name] for name in own})

    spread = {k: v for name in own for k, v in groups.get(name, {name: own[name]}).items()}
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in spread.values()])
    vars(run)["__signature__"], run.__annotations__ = signature, {}
    return run


_reading = partial(Option, rich_help_panel="How to read a file")


@dataclass(frozen=True)
class FileOptions:
    columns: Annotated[
        list[str] | None,
        _reading(
            "--column",
            help="Which column holds what, as in question=Prompt or question=A. Repeatable.",
            metavar="OURS=THEIRS",
        ),
    ] = None
    sheet: Annotated[str | None, _reading(help="A workbook's sheet, by name.")] = None
    header: Annotated[
        int | None, _reading(help="The header's row, counted from 1, or 0 for none.")
    ] = None
    true_label: Annotated[
        str | None,
        _reading(help="The value that means true, or in a premise set flawed."),
    ] = None
    false_label: Annotated[
        list[str] | None, _reading(help="A value that is read as 0. Repeatable.")
    ] = None
    skip_unlabelled: Annotated[
        bool, _reading("--skip-unlabelled", help="Leave out rows that have neither label.")
    ] = False

    @property
    def mapping(self) -> FileMapping:
        pairs = [column.partition("=") for column in self.columns or ()]
        if not all(ours.strip() and equals for ours, equals, _ in pairs):
            raise ItivizError("Write --column as OURS=THEIRS, as in --column question=Prompt.")
        columns, labels = {a: b.strip() for a, _, b in pairs}, (self.true_label, self.false_label)
        return FileMapping.of(columns, self.sheet, self.header, *labels, self.skip_unlabelled)


_chatting = partial(Option, rich_help_panel="Chat")
System = Annotated[str, _chatting(help="A system prompt, to stand before each question.")]


@dataclass(frozen=True)
class ChatOptions:
    system: Annotated[
        str | None,
        _chatting(
            help="A system prompt, to stand before each question. For ask it is by default "
            f"'{NEUTRAL_SYSTEM}', and an empty one leaves the template's own."
        ),
    ] = None
    earlier: Annotated[
        list[str] | None,
        _chatting(help="An earlier turn. Repeat it: a question, its answer, and so on."),
    ] = None
    chat: Annotated[
        bool,
        _chatting("--chat", help="Build and score through the chat template, after those two."),
    ] = False

    @property
    def system_prompt(self) -> str:
        """What an answer is written under."""
        study_chat = Chat(self.system or "") if self.chat else None
        return chosen_system(self.system, study_chat)

    @property
    def turns(self) -> Turns:
        said = self.earlier or []
        return checked_turns(list(zip_longest(said[::2], said[1::2], fillvalue="")))


@dataclass(frozen=True)
class StudyOptions(ChatOptions, FileOptions):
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
    limit: Annotated[int | None, Option(help="Use a seeded sample of this many questions.")] = None
    seed: Annotated[int, Option(help="Seeds the sample, the split and any sampling of text.")] = 0

    @property
    def names_data(self) -> bool:
        """Whether any option says which rows a study is to read, or how."""
        is_named = any(option is not None for option in (self.data, self.kind, self.limit))
        return is_named or self.chat or bool(self.mapping.given)

    def build(self, progress: Progress, direction: str = MASS_MEAN) -> Study:
        default = catalog.CLASSROOM if is_trained(direction) else catalog.STARTER
        data = catalog.mapped(default if self.data is None else self.data, self.mapping)
        return itiviz.build(
            self.model,
            data,
            kind=self.kind,
            limit=self.limit,
            seed=self.seed,
            system=(self.system or "") if self.chat else None,
            earlier=self.turns if self.chat else (),
            progress=progress,
        )


class BuildOptions(StudyOptions):
    """For a command that asks the model nothing but the study's rows."""

    def build(self, progress: Progress, direction: str = MASS_MEAN) -> Study:
        if (self.system or self.earlier) and not self.chat:
            raise ItivizError("Add --chat, to read the study after this system prompt or turn.")
        return super().build(progress, direction)
