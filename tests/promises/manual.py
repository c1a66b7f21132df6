"""Reads README.md and docs/, so that the tests can hold itiviz to what they show."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import typer

from itiviz.cli.main import commands

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def paths():
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def pages():
    """The text of every page of the manual, by its file name."""
    text_by_name = {path.name: path.read_text("utf-8") for path in paths()}
    assert len(text_by_name) == len(paths()), "Two pages have the same file name."
    return text_by_name


def anchors(path):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", _BLOCK.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(path):
    """The relative links of a page whose file or heading does not exist."""
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", _BLOCK.sub("", path.read_text("utf-8"))):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def blocks(text, language):
    """The content of the fenced blocks in this language."""
    return [content for marked, content in _BLOCK.findall(text) if marked == language]


def spans(text):
    """What stands between backticks, outside the fenced blocks."""
    return re.findall(r"`([^`]+)`", _BLOCK.sub("", text))


def table(heading):
    """The rows, as lists of cells, of the manual's tables whose header starts with `heading`."""
    rows = []
    for text in pages().values():
        for found in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
            header, _, *lines = found.splitlines()
            if header.startswith(heading):
                rows += [line.strip("| ").split("|") for line in lines]
    assert rows, f"The manual has no table that starts with {heading!r}."
    return rows


def notebook_code(path):
    cells = json.loads(path.read_bytes())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


@dataclass(frozen=True)
class CommandLine:
    """A line of a shell block that calls itiviz. `arguments` are the words after `itiviz`."""

    text: str
    environment: dict[str, str]
    arguments: list[str]


def command_lines(text):
    """The lines of a page's shell blocks that call itiviz, also through torchrun."""
    lines = []
    for block in blocks(text, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            # As the value of --model, the word is the name of lm-evaluation-harness's model type.
            if "itiviz" in words and "itiviz.lm_eval" not in words:
                start = words.index("itiviz")
                environment = dict(word.split("=", 1) for word in words[:start] if "=" in word)
                lines.append(CommandLine(" ".join(words), environment, words[start + 1 :]))
    return lines


def real_commands():
    """Every command by its words, such as "cache list". The name "" is `itiviz` itself."""
    root = typer.main.get_command(commands)
    by_name = {"": root}
    for name, command in root.commands.items():
        by_name[name] = command
        for subname, subcommand in getattr(command, "commands", {}).items():
            by_name[f"{name} {subname}"] = subcommand
    return by_name


def split_command(arguments):
    """The name of the command that these arguments call, and the arguments that it gets."""
    real = real_commands()
    name = ""
    for count, word in enumerate(arguments):
        if word.startswith("-") or not hasattr(real[name], "commands"):
            return name, arguments[count:]
        name = f"{name} {word}".strip()
        assert name in real, f"There is no command `itiviz {name}`."
    return name, []


def flags_of(command):
    spellings = [flag for option in command.params for flag in option.opts + option.secondary_opts]
    return {"--help"} | {flag for flag in spellings if flag.startswith("--")}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))
