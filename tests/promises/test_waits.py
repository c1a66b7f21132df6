"""The table of waits has a row for every command and public function."""

import inspect

import typer

import itiviz
from benchmarks.waits import calls
from itiviz.cli.main import commands


def test_every_public_function_is_timed():
    functions = {name for name in itiviz.__all__ if inspect.isfunction(getattr(itiviz, name))}
    assert set(calls.FUNCTIONS) == functions


def test_every_command_is_timed():
    timed = {name.split()[0] for name in [*calls.COMMANDS, *calls.NOT_TIMED]}
    assert timed == set(typer.main.get_command(commands).commands)
