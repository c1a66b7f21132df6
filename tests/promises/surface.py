"""The public surface as lines of text, one promise each."""

import inspect
import re
from dataclasses import fields
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer

import itiviz
from itiviz.cli.main import commands
from itiviz.ui.shared.view import View

# Arguments such as `progress` default to private objects, whose names are no promise.
_PLAIN = (str, int, float, bool, tuple, type(None))


def python_names():
    for name in itiviz.__all__:
        yield f"python {name}"
        if name == "ItivizError":
            continue
        for place, each in enumerate(inspect.signature(getattr(itiviz, name)).parameters.values()):
            at = "by name" if each.kind is each.KEYWORD_ONLY else f"at {place}"
            yield f"python {name}({each.name}) {at}"
            if isinstance(each.default, _PLAIN):
                yield f"python {name}({each.name}) = {each.default!r}"


def _choices(kind):
    if get_origin(kind) is Literal:
        return get_args(kind)
    return [choice for inner in get_args(kind) for choice in _choices(inner)]


def command_line(group=None, prefix="itiviz"):
    for name, command in (group or typer.main.get_command(commands)).commands.items():
        yield f"command {prefix} {name}"
        if hasattr(command, "commands"):
            yield from command_line(command, f"{prefix} {name}")
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            named = [f"argument {arguments.index(each)}"] if each in arguments else each.opts
            choices = _choices(inspect.signature(command.callback).parameters[each.name].annotation)
            for flag in (*named, *each.secondary_opts):
                start = f"command {prefix} {name} {flag}"
                yield start + " (required)" * each.required + " (repeatable)" * each.multiple
                yield from (f"{start} {choice}" for choice in choices)
                if each.default is not None and flag != "--data":  # That one follows --direction.
                    yield f"{start} = {each.default!r}"


def page_urls():
    for page in (Path(itiviz.__file__).parents[1] / "pages").glob("*.py"):
        yield f"url /{re.sub(r'^[0-9]+_', '', page.stem)}"
    for each in fields(View):
        yield f"url ?{each.name}"
        yield from (f"url ?{each.name}={value}" for value in _choices(each.type))


def json_keys(name, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"json {name}.{key}"
            yield from json_keys(f"{name}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from json_keys(f"{name}[]", inner)


def printed_json(record, server, model, contrast, premises, folder):
    """Each command's output, by a name. Every optional part of it is asked for somewhere."""
    server.reply = lambda request: "Yes" if "zzzz" in request["last"] else "No"
    (notes := folder / "notes.txt").write_text("Cows do not purr. Cats purr when they are warm.")
    (asked := folder / "asked.txt").write_text("Why do cows purr?\n")
    study = "--model", model, "--data", contrast
    quick = *study, "--questions", 2, "--text", notes
    steered, grid = ("--alpha", 2, "--heads", 2), ("--alphas", "1,-1,900", "--heads", 2)
    checker = "--model", model, "--evidence", notes
    combined = *checker, "--method", "combined", "--train", premises
    (flawed := folder / "flawed.csv").write_text(
        "question,label,evidence\nWhy do cows purr?,1,Cows do not purr.\nWhy do cats purr?,0,So.\n"
    )
    chat = "--chat", "--system", "Be brief.", "--earlier", "Hello?", "--earlier", "Hi."
    first, second = record("build", *study), record("build", *study, "--seed", 1)
    yield "build", first
    runs = {
        "data": ("data", contrast, "--column", "question=question"),
        "effects": ("effects", *study, "--check", "L0H1"),
        "compare": ("compare", first["study"], second["study"]),
        "ask": ("ask", "Why?", *study, *steered, "--max-tokens", 2),
        "evaluate": ("evaluate", *quick, *steered, "--judge", "server:m"),
        "evaluate --compare": ("evaluate", *quick, *steered, "--compare", "data"),
        "sweep": ("sweep", *quick, *grid),
        "sweep --best": ("sweep", *quick, *grid, "--best", "--no-control"),
        "export": ("export", folder / "a.safetensors", *study, *steered),
        "export baked": ("export", folder / "baked", "--format", "baked", *quick, *steered),
        "check": ("check", "Why do cows purr?", *combined),
        "check --file": ("check", "--file", asked, *checker),
        "benchmark": ("benchmark", "--data", flawed, *checker),
        "benchmark combined": ("benchmark", "--data", flawed, *combined),
        "prepare": ("prepare", first["study"], "--no-checker"),
        "cache list": ("cache", "list"),
        "cache copy": ("cache", "copy", first["study"], folder / "copy"),
        "cache remove": ("cache", "remove", second["study"]),
    }
    yield "evaluate", record("evaluate", *quick, *steered, *chat, "--no-control")
    yield from ((name, record(*arguments)) for name, arguments in runs.items())
