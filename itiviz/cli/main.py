"""The `itiviz` command. It registers the subcommands with Typer, and turns errors into messages."""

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
    serve,
    steering,
    studies,
)
from itiviz.cli.options.common import with_groups
from itiviz.cli.output import printable
from itiviz.core.errors import ItivizError, explain_system_errors

_INTERRUPTED = 130  # The status after Ctrl-C.

commands = typer.Typer(
    help="Probe and steer a language model's heads, and check a question's assumptions.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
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
    evaluating.evaluate,
    evaluating.sweep,
    exporting.export,
    evaluating.judge,
    checking.check,
    benchmark.benchmark,
)
for _command in _COMMANDS:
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

    A mistake ends in one line on standard error, with status 2 for bad usage and otherwise 1.
    """
    is_own_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows redirects output in a code page that has no α. Standard error does this already.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explain_system_errors():
            status = commands(arguments or ["--help"], prog_name="itiviz", standalone_mode=False)
    except ItivizError as error:
        _print_error(f"{error} {error.flags}")
        status = 1
    except typer.TyperException as error:
        _print_error(error.format_message())
        status = 2
    if is_own_process and status == _INTERRUPTED:
        # All is saved by now, but Python would wait for the calls to a server that are under way.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _print_error(message: str) -> None:
    one_line = " ".join(message.split())
    print(f"itiviz: {printable(one_line)}", file=sys.stderr)
