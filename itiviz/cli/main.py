"""The `itiviz` command."""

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
from itiviz.core.errors import ItivizError, explaining_system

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
    """The options that stand before any command."""


def main(arguments: list[str] | None = None) -> None:
    """A mistake ends in one line on standard error: status 2 for usage, 1 for anything else."""
    is_program = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows redirects output in a code page that has no α. Standard error does this already.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explaining_system():
            status = commands(arguments or ["--help"], prog_name="itiviz", standalone_mode=False)
    except ItivizError as error:
        status = _complain(f"{error} {error.flags}", 1)
    except typer.TyperException as error:
        status = _complain(error.format_message(), 2)
    if is_program and status == _INTERRUPTED:
        # All is saved by now, but Python would wait for the calls to a server that are under way.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _complain(message: str, status: int) -> int:
    print(f"itiviz: {printable(' '.join(message.split()))}", file=sys.stderr)
    return status
