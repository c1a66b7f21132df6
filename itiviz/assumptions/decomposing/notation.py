"""The text format that the built-in decomposer reads and writes, and its training examples.

The decomposer is a small fine-tuned model that lists what a question takes for granted. Its prompt
is a "Q:" line, with an "A:" line if it is to list a reply's claims. It then writes one statement a
line, each after a mark that gives its role:

    Q: Why did the Danish physicist Marie Curie give back her prizes?
    - Marie Curie gave back her prizes.
    - Marie Curie was Danish.
    = The Danish physicist Marie Curie gave back her prizes.

examples/README.md has the rules that the training examples follow.
"""

from pathlib import Path
from typing import Literal, NamedTuple

Role = Literal[
    "explicit",  # An assumption that the question's words state.
    "implicit",  # An assumption that goes unsaid.
    "asked",  # What a yes/no question asks.
    "whole",  # All that the question claims, in one statement, where no other line has all of it.
    # No model writes these two. The code that reads its output assigns them.
    "rejected",  # A line that strays from the question, for instance with a new name or number.
    "unread",  # Words of the question that gave no line.
]
_ROLE_BY_MARK: dict[str, Role] = {"- ": "explicit", "~ ": "implicit", "? ": "asked", "= ": "whole"}
_MARK_BY_ROLE = {role: mark for mark, role in _ROLE_BY_MARK.items()}

EXAMPLES = Path(__file__).with_name("examples")
FINISHING = EXAMPLES / "finishing"  # The hard examples, for the second round of training.
ADAPTER = Path(__file__).with_name("adapter")  # The trained LoRA weights.


class Line(NamedTuple):
    role: Role
    text: str


class Example(NamedTuple):
    prompt: str
    completion: str


def prompt(question: str, reply: str = "") -> str:
    """Format the prompt. Each text takes one line, so none can pass for the model's output."""
    lines = []
    for mark, text in (("Q", question), ("A", reply)):
        if text:
            on_one_line = " ".join(text.split())
            lines.append(f"{mark}: {on_one_line}\n")
    return "".join(lines)


def parse_lines(completion: str) -> list[Line]:
    """Parse the model's output so far. A line that has no mark, or has not ended, is left out."""
    lines = []
    *ended_lines, _unfinished = completion.split("\n")
    for line in ended_lines:
        mark, text = line[:2], line[2:]  # A mark is a sign and a space.
        if mark in _ROLE_BY_MARK:
            lines.append(Line(_ROLE_BY_MARK[mark], text.strip()))
    return lines


def format_lines(lines: list[Line]) -> str:
    """Write lines as the model would."""
    return "".join(f"{_MARK_BY_ROLE[role]}{text}\n" for role, text in lines)


def examples(folder: Path = EXAMPLES) -> list[Example]:
    """Read the training examples in a folder's text files, where blank lines separate them."""
    parsed = []
    for path in sorted(folder.glob("*.txt")):
        for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
            rows = f"{block.strip()}\n".splitlines(keepends=True)
            # The "Q:" and "A:" rows come first and are the prompt. The others are the completion.
            prompt_rows = sum(row.startswith(("Q: ", "A: ")) for row in rows)
            parsed.append(Example("".join(rows[:prompt_rows]), "".join(rows[prompt_rows:])))
    return parsed
