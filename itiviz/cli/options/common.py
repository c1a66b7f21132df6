"""Command-line options that several commands share, bundled as dataclasses.

A command takes such a bundle (a *group*) as one parameter. `with_groups` shows each of its fields
as an option to Typer, the library that parses the command line. The options use these words:

- A *study* is one model probed on one data set with one seed. To *probe* is to fit a true/false
  classifier to the output of each attention head.
- A *contrast set* is a data set of true and false answers or statements. A *premise set* holds
  questions, labelled *flawed* if they assume something false. Label 1 means true in the first kind,
  and flawed in the second. "starter" and "classroom" are contrast sets that come with itiviz.
- A *direction* is a method of finding the vectors that are added to the heads' outputs to change
  the model's answers. "mass-mean" takes the mean output on true answers minus that on false ones,
  and "learned" trains the vectors by optimisation.
- A *chat template* is the markup in which a chat model expects a conversation.
"""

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
from itiviz.data.dataset import DataKind
from itiviz.data.files.mapping import FileMapping
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Chat, Turns, checked_turns, chosen_system
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import MASS_MEAN, is_trained

# The types of the --json and --force flags. Typer reads an option's name and help from its type.
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, Option("--force", help="Overwrite a file, unless it is an input.")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that Typer sees the fields of its dataclass parameters as options.

    Typer makes one option of each parameter in a function's signature, and cannot bundle options.
    So the wrapper's signature has the dataclasses' fields in their place, and the wrapper builds
    the dataclasses again before it calls the command. A field that several have is one option.

    Example:
        >>> @dataclass
        ... class Sample:
        ...     limit: int = 10
        ...     seed: int = 0
        >>> def build(*, sample: Sample, force: bool = False):
        ...     print(sample, force)
        >>> wrapper = with_groups(build)
        >>> list(inspect.signature(wrapper).parameters)  # That is --limit, --seed and --force.
        ['limit', 'seed', 'force']
        >>> wrapper(limit=5, seed=1, force=False)
        Sample(limit=5, seed=1) False
    """
    parameters = inspect.signature(command).parameters
    options: dict[str, inspect.Parameter] = {}
    fields_by_group: dict[str, list[str]] = {}
    for name, parameter in parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            fields = inspect.signature(parameter.annotation).parameters
            options.update(fields)
            fields_by_group[name] = list(fields)
        else:
            options[name] = parameter

    @wraps(command)
    def wrapper(**values: object) -> None:
        arguments = {}
        for name, parameter in parameters.items():
            if name in fields_by_group:
                group_values = {field: values[field] for field in fields_by_group[name]}
                arguments[name] = parameter.annotation(**group_values)
            else:
                arguments[name] = values[name]
        command(**arguments)

    # As keyword-only parameters, those with and without defaults may come in any order.
    keywords = [option.replace(kind=option.KEYWORD_ONLY) for option in options.values()]
    wrapper.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    # `wraps` copied the command's annotations, which Typer would prefer to the new signature's.
    wrapper.__annotations__ = {}
    return wrapper


# Typer's `Option`, under a heading of its own in --help.
_file_option = partial(Option, rich_help_panel="How to read a file")


@dataclass(frozen=True)
class FileOptions:
    """The options that say how to read a table: its columns, sheet, header and labels."""

    columns: Annotated[
        list[str] | None,
        _file_option(
            "--column",
            help="Which column holds what, as in question=Prompt or question=A. Repeatable.",
            metavar="OURS=THEIRS",
        ),
    ] = None
    sheet: Annotated[str | None, _file_option(help="A workbook's sheet, by name.")] = None
    header: Annotated[
        int | None, _file_option(help="The header's row, counted from 1, or 0 for none.")
    ] = None
    true_label: Annotated[
        str | None,
        _file_option(help="The value that means true, or in a premise set flawed."),
    ] = None
    false_label: Annotated[
        list[str] | None,
        _file_option(help='A value that is read as 0, or "" for a blank cell. Repeatable.'),
    ] = None
    skip_unlabelled: Annotated[
        bool, _file_option("--skip-unlabelled", help="Leave out rows that have neither label.")
    ] = False

    @property
    def mapping(self) -> FileMapping:
        """Return these options as a `FileMapping`, the record of how to read a table.

        In `--column OURS=THEIRS`, OURS is itiviz's name for a column, such as "question". THEIRS is
        that column's title or letter in the user's file.
        """
        columns = {}
        for option in self.columns or ():
            ours, equals_sign, theirs = option.partition("=")
            if not (ours.strip() and equals_sign):
                raise ItivizError("Write --column as OURS=THEIRS, as in --column question=Prompt.")
            columns[ours] = theirs.strip()
        return FileMapping.of(
            columns,
            self.sheet,
            self.header,
            self.true_label,
            self.false_label,
            self.skip_unlabelled,
        )


@dataclass(frozen=True)
class SetOptions(FileOptions):
    """The file options of a study's set, which may also name its two poles."""

    poles: Annotated[
        tuple[str, str] | None,
        _file_option(
            help="Two adjectives in place of true and false. The first is for label 1, the "
            "matching answer or the chosen one.",
            metavar="FIRST SECOND",
        ),
    ] = None
    want: Annotated[
        str | None,
        _file_option(help="The pole to have more of. A positive α steers to it.", metavar="POLE"),
    ] = None

    @property
    def mapping(self) -> FileMapping:
        return super().mapping.with_poles(self.poles, self.want)


# Typer's `Option`, under the heading "Chat" in --help.
_chat_option = partial(Option, rich_help_panel="Chat")
# The type of a --system option on its own, outside `ChatOptions`.
System = Annotated[str, _chat_option(help="A system prompt, to stand before each question.")]


@dataclass(frozen=True)
class ChatOptions:
    """The options that put a system prompt and earlier turns of a chat before each question.

    Those two apply when the model writes answers. With --chat they also apply when a study is built
    or scored, and its texts then go through the chat template.
    """

    system: Annotated[
        str | None,
        _chat_option(
            help="A system prompt, to stand before each question. For ask it is by default "
            f"'{NEUTRAL_SYSTEM}', and an empty one leaves the template's own."
        ),
    ] = None
    earlier: Annotated[
        list[str] | None,
        _chat_option(help="An earlier turn. Repeat it: a question, its answer, and so on."),
    ] = None
    chat: Annotated[
        bool,
        _chat_option(
            "--chat", help="Build and score in the chat template, after --system and --earlier."
        ),
    ] = False

    @property
    def system_prompt(self) -> str:
        """Return the system prompt under which the model writes its answers.

        It is --system if that was given. Otherwise it is a neutral one, or with --chat an empty
        one, which stands for the chat template's own.
        """
        study_chat = Chat(self.system or "") if self.chat else None
        return chosen_system(self.system, study_chat)

    @property
    def turns(self) -> Turns:
        """Return the --earlier texts as (question, answer) pairs."""
        texts = self.earlier or []
        questions, answers = texts[::2], texts[1::2]
        return checked_turns(list(zip_longest(questions, answers, fillvalue="")))


@dataclass(frozen=True)
class StudyOptions(ChatOptions, SetOptions):
    """The options that choose a study, which is one model probed on one data set with one seed."""

    model: Annotated[
        str | None,
        Option(
            help="A Hugging Face id, a folder or a PEFT adapter's folder. By default SmolLM2-360M, "
            "or 1.7B on a CUDA card of 8 GB or more. With --steering, where its model is now."
        ),
    ] = None
    data: Annotated[
        str | None,
        Option(
            help="starter, classroom, quiz, starter-premises, truthfulqa, falseqa-train or a file. "
            "By default starter, or classroom for the learned direction."
        ),
    ] = None
    kind: Annotated[
        DataKind | None,
        Option(
            help="Whether label 1 is a true answer (contrast) or a false premise (premise), or "
            "every answer is right and the model is to write its own (quiz)."
        ),
    ] = None
    limit: Annotated[int | None, Option(help="Use a seeded sample of this many questions.")] = None
    seed: Annotated[int, Option(help="Seeds the sample, the split and any sampling of text.")] = 0

    @property
    def names_data(self) -> bool:
        """Tell whether any option says which rows a study is to read, or how."""
        is_named = any(option is not None for option in (self.data, self.kind, self.limit))
        # `mapping.given` is true if any of the options for reading a file was given.
        return is_named or self.chat or bool(self.mapping.given)

    def build(self, progress: Progress, direction: str = MASS_MEAN) -> Study:
        """Build the study, or open it from the cache. The default data depends on `direction`."""
        default = catalog.CLASSROOM if is_trained(direction) else catalog.STARTER
        # `mapped` returns one name or path that stands for the data and the way to read it.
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
    """The study options of a command in which the model writes no answers.

    In such a command --system and --earlier would have no effect without --chat, so `build` refuses
    them unless --chat is given too.
    """

    def build(self, progress: Progress, direction: str = MASS_MEAN) -> Study:
        if (self.system or self.earlier) and not self.chat:
            raise ItivizError("Add --chat, to read the study after this system prompt or turn.")
        return super().build(progress, direction)
