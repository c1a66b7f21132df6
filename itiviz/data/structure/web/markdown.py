"""Converts Markdown, MDX and plain text to HTML.

markdown-it does the parsing. Its plug-ins and a few patterns add what documentation sites use:
front matter, admonitions, tabs, footnotes, task lists and formulas.
"""

import re
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.container import container_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

from itiviz.data.structure import formulas

FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+)[ \t]*\n(?P<fields>(?:#.*\n|\n)*[\w-]+ ?[:=].*\n(?:.*\n)*?)\1[ \t]*(?:\n|\Z)"
)
"""The fields at the top of a file: YAML between two lines of ---, or TOML between two of +++."""

_TYPED_BULLET = re.compile(r"^([ \t]*)[•·▪◦‣–][ \t]+", re.MULTILINE)  # Markdown knows none of them.
_NUMBERED_LINE = re.compile(r"^[ \t]*(\d{1,3})[.)] ", re.MULTILINE)
_CODE = re.compile(r"(^[ \t]*(```+|~~~+)(?s:.*?)^[ \t]*\2|`[^`\n]+`)", re.MULTILINE)
_ALERT = re.compile(r"^([ \t]*>[ \t]*)\[!\w+\][+-]?", re.MULTILINE)  # As in "> [!NOTE]".
_TAB = re.compile(r'^([ \t]*)===\+? (?=".*"[ \t]*$)', re.MULTILINE)  # As in '=== "Linux"'.
_SHORTCODE = re.compile(r"^[ \t]*\{\{[<%] ?/?\w+ ?[>%]\}\}[ \t]*$", re.MULTILINE)  # "{{< note >}}"
_HEADING_ID = re.compile(r"^(#.*?)\{:? ?#[\w-]+ ?\}[ \t]*$", re.MULTILINE)  # "# Fees {#fees}"
# The title in ':::tip Title', ':::tip[Title]', ':::{tip} Title' or '::: {.tip title="Title"}'.
_CONTAINER_TITLE = re.compile(r'.*title="([^"]*)".*|\s*[\w-]+\[(.*)\].*|\s*(?:\{.*?\}|[\w-]+)(.*)')

# In MDX, a statement of JavaScript starts a paragraph, and a component's name has a capital.
_OPEN_BRACKET = r".*[{(\[]\n(?:(?:[ \t].*)?\n)*"  # With the indented and blank lines within it.
_STATEMENT = re.compile(rf"(?:\A|(?<=\n\n))\n*(?:import|export)\s(?:{_OPEN_BRACKET}|.+\n?)+")
_EXPRESSION = re.compile(r"\{/\*(?s:.*?)\*/\}|\{\s*(['\"]) \1\s*\}")
_COMPONENT = re.compile(
    r"""(?P<indent>^[ \t]*)?<(?P<closing>/?)[A-Z][\w.]*"""
    r"""(?P<props>(?:[^<>{}"']|"[^"]*"|'[^']*'|\{(?:[^{}]|\{[^{}]*\})*\})*+)>""",
    re.MULTILINE,
)
_COMPONENT_TITLE = re.compile(r"""\b(?:title|label|summary|question)=(["'])(.*?)\1""")


def plain_to_html(text: str) -> str:
    """Convert plain text, in which only Markdown's lists, headings and tables count."""
    text = _with_items_apart(_TYPED_BULLET.sub(r"\1- ", text))
    return str(_plain_parser().render(text))


def _with_items_apart(text: str) -> str:
    """Put a blank line before each numbered item that continues a count.

    Markdown lets only item 1 interrupt a paragraph, and would read "2." as a word of the one above.
    """
    expected: set[int] = set()

    def set_apart(item: re.Match[str]) -> str:
        number = int(item[1])
        continues_count = number in expected
        expected.discard(number)
        expected.add(number + 1)
        return f"\n{item[0]}" if continues_count else item[0]

    return _NUMBERED_LINE.sub(set_apart, text)


def to_html(text: str, *, is_mdx: bool = False) -> str:
    """Convert Markdown or MDX. The front matter's title becomes an <h0>, unless an <h1> has it."""
    title = ""
    if front_matter := FRONT_MATTER.match(text):
        title = _title(front_matter)
        text = text[front_matter.end() :]
    if is_mdx:
        text = _outside_code(text, _without_jsx)
    text = _outside_code(text, _in_known_syntax)
    body = str(_parser(is_mdx=is_mdx).render(text))
    first_line = body.lstrip().partition("\n")[0]
    is_repeated = first_line.startswith("<h1>") and title.lower() in first_line.lower()
    if not title or is_repeated:
        return body
    return f"<h0>{escape(title)}</h0>{body}"


def _title(front_matter: re.Match[str]) -> str:
    try:
        if front_matter[1] == "+++":
            fields = tomllib.loads(front_matter["fields"])
        else:
            fields = yaml.load(front_matter["fields"], yaml.BaseLoader)  # It makes only strings.
    except (tomllib.TOMLDecodeError, yaml.YAMLError, RecursionError):
        return ""
    title = fields.get("title", fields.get("Title")) if isinstance(fields, dict) else None
    return title if isinstance(title, str) else ""


def _outside_code(text: str, change: Callable[[str], str]) -> str:
    """Change the text, but not its code blocks and code spans."""
    code: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        code.append(match[0])
        return f"\0{len(code) - 1}\0"

    changed = change(_CODE.sub(set_aside, text.replace("\0", "")))
    return re.sub(r"\0(\d+)\0", lambda match: code[int(match[1])], changed)


def _in_known_syntax(text: str) -> str:
    text = _TYPED_BULLET.sub(r"\1- ", text)
    text = _ALERT.sub(r"\1", text)
    text = _SHORTCODE.sub("", text)
    text = _TAB.sub(r"\1!!! tab ", text)
    return _HEADING_ID.sub(r"\1", text)


def _without_jsx(text: str) -> str:
    """Drop MDX's JavaScript. A component that starts a line becomes <details>, with its title."""
    is_block: list[bool] = []  # For each component that is open.

    def as_html(tag: re.Match[str]) -> str:
        indent = tag["indent"] or ""
        if tag["closing"]:
            closes_block = is_block.pop() if is_block else False
            return f"\n\n{indent}</details>\n\n{indent}" if closes_block else ""
        if tag["props"].endswith("/"):  # Only running its code would tell what it shows.
            return "" if tag["indent"] is None else f"\n{indent}<object></object>\n\n"
        is_block.append(tag["indent"] is not None)
        if not is_block[-1]:
            return ""
        title = _COMPONENT_TITLE.search(tag["props"])
        return f"\n{indent}{_opening(title[2] if title else '')}\n\n{indent}"

    text = _EXPRESSION.sub(" ", _STATEMENT.sub("", text))
    return _COMPONENT.sub(as_html, text)


def _opening(title: str) -> str:
    """Open a box whose title heads only what is inside it."""
    summary = f"<summary>{escape(title.strip())}</summary>" if title.strip() else ""
    return f"<details>{summary}"


@cache
def _plain_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["code", "emphasis", "escape", "entity", "reference"])


@cache
def _parser(*, is_mdx: bool) -> MarkdownIt:
    """Build the parser with its plug-ins. In MDX, indented text is not code."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    if is_mdx:
        parser.disable("code")
    parser.use(deflist_plugin).use(footnote_plugin).use(tasklists_plugin).use(admon_plugin)
    parser.use(container_plugin, "box", validate=lambda *_: True, render=_render_container)
    # With these options, "$5 or $10" is no formula.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    for name in ("math_inline", "math_inline_double", "math_block", "math_block_label"):
        parser.add_render_rule(name, _render_formula)
    for name in ("open", "close", "title_open", "title_close"):
        parser.add_render_rule(f"admonition_{name}", _render_admonition)
    return parser


def _render_container(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    if token.nesting < 0:
        return "</details>"
    title = _CONTAINER_TITLE.fullmatch(token.info)
    return _opening("".join(title.groups("")) if title else "")


def _render_admonition(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Write <details> and <summary>. A title that is only the box's kind, as "Note", is hidden."""
    token = tokens[index]
    if token.type == "admonition_title_open":
        kind = tokens[index - 1].meta["tag"]
        title = tokens[index + 1].content
        return "<summary hidden>" if title.lower() == kind.lower() else "<summary>"
    if token.type == "admonition_title_close":
        return "</summary>"
    return "<details>" if token.nesting > 0 else "</details>"


def _render_formula(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    if token.type == "math_inline" and not re.search(r"[\\^=]|^\w$", token.content):
        return escape(f"${token.content}$")  # The dollars may be meant, as in "$HOME/$USER".
    formula = escape(formulas.of_latex(token.content))
    return f"<p>{formula}</p>" if token.block else formula
