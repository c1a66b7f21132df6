"""The `itiviz` command. It registers the subcommands, and turns errors into one-line messages.

The subcommands do two jobs. Some *probe* a language model's attention heads (fit a true/false
classifier to each head's output) and *steer* them (add vectors to those outputs, to change the
answers). Others check whether a question assumes something false.

Each subcommand is a function, from whose signature the Typer library makes the options.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import itiviz
from itiviz.cli.commands import (
    benchmark,
    cache,
    checking,
    evaluating,
    exporting,
    learning,
    mistakes,
    scoring,
    serve,
    steering,
    studies,
)
from itiviz.cli.options.common import with_groups
from itiviz.cli.output import printable
from itiviz.core.errors import ItivizError, explain_system_errors

_INTERRUPTED = 130  # The usual exit status after Ctrl-C: 128 plus the number of SIGINT.
_PASSES_BEFORE_A_FULL_ONE = 1_000  # Python's own number is 10.

commands = typer.Typer(
    help="Probe and steer a language model's heads, and check a question's assumptions.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
# The subcommands, in the order in which --help lists them. Each takes its function's name.
_COMMANDS: tuple[Callable[..., None], ...] = (
    serve.app,
    serve.prepare,
    studies.data,
    mistakes.mistakes,
    studies.build,
    studies.effects,
    studies.compare,
    learning.learn,
    steering.ask,
    scoring.score,
    evaluating.evaluate,
    evaluating.sweep,
    exporting.export,
    evaluating.judge,
    checking.check,
    benchmark.benchmark,
)
for _command in _COMMANDS:
    # `with_groups` turns each field of a dataclass parameter into an option of its own.
    commands.command()(with_groups(_command))
commands.add_typer(cache.commands, name="cache")


def _print_version(is_asked_for: bool) -> None:
    if is_asked_for:
        print(f"itiviz {itiviz.__version__}")
        raise typer.Exit


@commands.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Declare the options that stand before any subcommand."""


def main(arguments: list[str] | None = None) -> None:
    """Run the command and exit. With no `arguments`, it reads those of the process.

    An expected error is printed as one line on standard error. The exit status is then 2 if the
    arguments could not be parsed, and otherwise 1.
    """
    is_own_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    if is_own_process:
        _collect_garbage_less_often()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output has an encoding without Greek letters, which some results
        # contain. Escape those instead of failing, as standard error already does.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explain_system_errors():  # Makes file and memory errors into `ItivizError`s.
            # Without standalone mode, Typer returns the status and leaves errors to us.
            status = commands(arguments or ["--help"], prog_name="itiviz", standalone_mode=False)
    except ItivizError as error:
        # `flags` is advice that only the command line shows, such as "Give --force."
        _print_error(f"{error} {error.flags}")
        status = 1
    except typer.TyperException as error:
        _print_error(error.format_message())
        status = 2
    if is_own_process and status == _INTERRUPTED:
        # All work is saved by now. Exit at once, since a normal exit would wait for the threads
        # that are still waiting for a server's reply.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _collect_garbage_less_often() -> None:
    """Spare the command most of Python's passes over all objects, which take seconds in all.

    Importing torch and transformers makes a million objects that are never garbage. Young objects
    are collected as usual, and a dropped model is collected at once by `device.release`.
    """
    young, middle_aged, _ = gc.get_threshold()
    gc.set_threshold(young, middle_aged, _PASSES_BEFORE_A_FULL_ONE)
    atexit.register(gc.freeze)  # The interpreter would make several more as it ends.


def _print_error(message: str) -> None:
    """Print the message on standard error, as one line without control characters."""
    one_line = " ".join(message.split())
    print(f"itiviz: {printable(one_line)}", file=sys.stderr)
