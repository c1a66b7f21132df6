"""The lines that the tuned decomposer reads and writes. examples/README.md gives their meaning."""

from pathlib import Path
from typing import Literal, NamedTuple

Role = Literal["explicit", "implicit", "asked", "whole", "rejected", "unread"]
"""No model writes the last two: a line that failed our filter, and words that gave no line."""
EXAMPLES = Path(__file__).with_name("examples")
FINISHING = EXAMPLES / "finishing"
ADAPTER = Path(__file__).with_name("adapter")
_ROLES: dict[str, Role] = {"- ": "explicit", "~ ": "implicit", "? ": "asked", "= ": "whole"}


class Line(NamedTuple):
    role: Role
    text: str


class Example(NamedTuple):
    prompt: str
    completion: str


def prompt(question: str, reply: str = "") -> str:
    """Each text takes one line, so none can pass for a line of the decomposer's."""
    texts = {"Q": question, "A": reply}
    return "".join(f"{mark}: {' '.join(text.split())}\n" for mark, text in texts.items() if text)


def lines(completion: str) -> list[Line]:
    """Those that have ended."""
    ended = completion.split("\n")[:-1]
    return [Line(_ROLES[line[:2]], line[2:].strip()) for line in ended if line[:2] in _ROLES]


def written(found: list[Line]) -> str:
    marks = {role: mark for mark, role in _ROLES.items()}
    return "".join(f"{marks[role]}{text}\n" for role, text in found)


def examples(folder: Path = EXAMPLES) -> list[Example]:
    found = []
    for path in sorted(folder.glob("*.txt")):
        for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
            rows = f"{block.strip()}\n".splitlines(keepends=True)
            asking = sum(row.startswith(("Q: ", "A: ")) for row in rows)
            found.append(Example("".join(rows[:asking]), "".join(rows[asking:])))
    return found
