"""Writes docs/api.md and docs/commands.md from the signatures, docstrings and options' help.

Run `python -m tools.write_reference` after changing any of those. A test fails until you do.
"""

import inspect
import re
import textwrap
from collections import defaultdict
from pathlib import Path

import typer

import itiviz
from itiviz.cli.main import commands

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by `python -m tools.write_reference`. Edit the code, and not this page. -->"

API_OPENING = """\
# The Python API

The names on this page, and the attributes that it mentions, are public. Submodules and other
attributes are private. `itiviz.__version__` is the version, and bad input raises
`itiviz.ItivizError`. [A short notebook](../examples/heads.ipynb) goes from a model's name to a
figure, and [Formats](formats.md#results) lists the keys of a result.

In the examples, `study` comes from `build` and `steering` from `steer`. A `progress` function may
raise an exception to stop the work. To save a Plotly figure as PDF or SVG, install `kaleido` and
call the figure's `write_image()`."""

COMMANDS_OPENING = """\
# Commands

After a command, `--help` prints the same text. `itiviz --version` prints the version. With
`--json`, a command prints [one object](formats.md#json-output) on standard output. A mistake prints
one line on standard error and exits with a status other than 0. Ctrl-C exits with status 130."""

# Each section of the API's page has the public names whose modules start in one of these ways.
SECTIONS = {
    "Studies and steering": ("data", "backend.workbench", "backend.scoring", "probing"),
    "Looking at heads": ("backend.exploring",),
    "Evaluating": ("backend.evaluating", "steering.evaluation"),
    "Exporting": ("backend.exporting", "steering.export"),
    "Checking questions": ("backend.checking", "assumptions"),
    "Figures": ("backend.drawing", "figures"),
    "Errors": ("core.errors",),
}


def section_of(name):
    module = getattr(itiviz, name).__module__.removeprefix("itiviz.")
    for section, beginnings in SECTIONS.items():
        if module.startswith(beginnings):
            return section
    raise ValueError(f"Add {module} to SECTIONS, since itiviz.{name} is public.")


def signature(name):
    """Return a call such as `steer(study, *, alpha=None)`. A default that is an object is `...`."""
    parameters = []
    for parameter in inspect.signature(getattr(itiviz, name)).parameters.values():
        default = parameter.default
        is_literal = isinstance(default, str | int | float | tuple | None)
        if not is_literal and default is not parameter.empty:
            default = ...
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    call = f"{name}{inspect.Signature(parameters)}".replace("=Ellipsis", "=...")
    return textwrap.fill(call, 96, subsequent_indent="    ", break_on_hyphens=False)


def one_line(text):
    return " ".join(text.split())


def docstring_paragraphs(docstring):
    """Yield a docstring's paragraphs as Markdown. Args, Returns and Example get their own forms."""
    for paragraph in docstring.split("\n\n"):
        heading, _, rest = paragraph.partition("\n")
        body = textwrap.dedent(rest)
        if heading == "Args:":
            # An argument's further lines are indented.
            arguments = [one_line(text).split(": ", 1) for text in re.split(r"\n(?=\S)", body)]
            yield "\n".join(f"- `{name}`: {meaning}" for name, meaning in arguments)
        elif heading == "Returns:":
            yield f"**Returns:** {one_line(body)}"
        elif heading == "Example:":
            yield f"```pycon\n{body}\n```"
        else:
            yield one_line(paragraph)


def api_page():
    names_by_section = defaultdict(list)
    for name in sorted(itiviz.__all__, key=str.lower):
        names_by_section[section_of(name)].append(name)

    contents = ["| Section | Names |", "|---|---|"]
    paragraphs = []
    for section in SECTIONS:
        names = names_by_section[section]
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in names)
        contents.append(f"| {section} | {links} |")
        paragraphs.append(f"## {section}")
        for name in names:
            paragraphs += [f"### {name}", f"```text\n{signature(name)}\n```"]
            paragraphs += docstring_paragraphs(inspect.getdoc(getattr(itiviz, name)))
    return page(API_OPENING, "\n".join(contents), *paragraphs)


def subcommands(group, words="itiviz"):
    """Yield each command that does work, with the words that call it: "itiviz cache list"."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from subcommands(command, f"{words} {name}")
        else:
            yield f"{words} {name}", command


def parameter_row(parameter):
    """Return the table row of one argument or option."""
    if parameter.param_type_name == "argument":
        spellings = [parameter.name.upper() + ("…" if parameter.nargs == -1 else "")]
    else:
        spellings = parameter.opts + parameter.secondary_opts
    name = ", ".join(f"`{spelling}`" for spelling in spellings)

    sentences = [parameter.help]
    choices = parameter.type_descriptor.choices
    if choices:
        sentences.append("One of " + ", ".join(f"`{choice}`" for choice in choices) + ".")
    if parameter.required:
        sentences.append("Required.")
    elif parameter.default is True:
        sentences.append("On by default.")
    elif parameter.default is not False and parameter.default not in (None, ""):
        sentences.append(f"By default `{parameter.default}`.")
    return f"| {name} | {one_line(' '.join(sentences))} |"


def commands_page():
    contents = ["| Command | What it does |", "|---|---|"]
    paragraphs = []
    for words, command in subcommands(typer.main.get_command(commands)):
        description = list(docstring_paragraphs(command.help))
        contents.append(f"| [`{words}`](#{words.replace(' ', '-')}) | {description[0]} |")
        rows = ["| Argument or option | Meaning |", "|---|---|"]
        rows += [parameter_row(parameter) for parameter in command.params]
        paragraphs += [f"## {words}", *description, "\n".join(rows)]
    return page(COMMANDS_OPENING, "\n".join(contents), *paragraphs)


def page(*paragraphs):
    return "\n\n".join([NOTICE, *paragraphs]) + "\n"


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file_name, text_of in PAGES.items():
        (DOCS / file_name).write_text(text_of(), encoding="utf-8")
