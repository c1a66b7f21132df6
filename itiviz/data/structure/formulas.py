"""Writes superscripts and formulas as one line of plain text, such as "3 × 10⁸" or "(a+b)/2"."""

import re
from functools import cache
from typing import Any

from lxml.etree import _Element as Element

_SUPERSCRIPTS = str.maketrans("0123456789+-−–n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻ⁿ")
_WHOLE_NUMBER = re.compile(r"[-+−–]?(?:\d+|n)")
# Numbers and single letters with operators, as in "1.5" or "k+1". Two Latin letters make a word.
_EXPRESSION = re.compile(r"(?!.*[A-Za-z]{2})[-+−–(]*[^\W_][-+−–/.()\w ]*")
# What needs no brackets as part of a fraction: a number or a name, perhaps with a power.
_SINGLE_TERM = re.compile(r"[\w.,′*∘]*|\([^()]*\)")
_INVISIBLE_OPERATORS = re.compile("[\u2061-\u2064\u200b]")


def raised(text: str) -> str:
    """Write a superscript so that 10⁸ does not read as 108. The "st" of "1st" stays as it is."""
    core = text.strip()
    if _WHOLE_NUMBER.fullmatch(core):
        return text.translate(_SUPERSCRIPTS)
    if _EXPRESSION.fullmatch(core) and core not in ("º", "ª"):
        return text.replace(core, _power(core))
    return text


def _bracketed(text: str) -> str:
    text = text.strip()
    return text if _SINGLE_TERM.fullmatch(text) else f"({text})"


def _fraction(numerator: str, denominator: str) -> str:
    denominator = denominator.strip()
    is_product = re.fullmatch(r"\d+[^\W\d]+", denominator)  # As in 1/(2a).
    below = f"({denominator})" if is_product else _bracketed(denominator)
    return f" {_bracketed(numerator)}/{below} "


def _power(exponent: str) -> str:
    exponent = exponent.strip()
    if exponent in ("∘", "°"):
        return "°"
    if _WHOLE_NUMBER.fullmatch(exponent):
        return raised(exponent)
    return f"^{exponent}" if len(exponent) == 1 else f"^({exponent})"


def _index(index: str) -> str:
    return f"_{_bracketed(index)}"


def _tidy(formula: str) -> str:
    text = " ".join(_INVISIBLE_OPERATORS.sub("", formula).split())
    return text.replace("( ", "(").replace(" )", ")")


def of_latex(source: str) -> str:
    """Convert a formula in LaTeX, which is how Markdown has them and anydoc gives them."""
    from pylatexenc.latexwalker import LatexWalkerError

    # pylatexenc drops the braces of x^{a+b}, so "^" and "_" are made macros of our own.
    marked = re.sub(r"(?<!\\)\^", r"\\power ", source)
    marked = re.sub(r"(?<!\\)_", r"\\lowered ", marked)
    converter, macros = _latex_converter()
    try:
        return _tidy(converter.latex_to_text(marked, latex_context=macros))
    except (LatexWalkerError, AttributeError, IndexError, TypeError, RecursionError):
        return source  # An incomplete formula, such as a fraction without its denominator.


@cache
def _latex_converter() -> tuple[Any, Any]:
    """Return pylatexenc's converter and its parser's macros, with our fractions and scripts."""
    from pylatexenc import latex2text, latexwalker, macrospec

    def text_spec(name: str, write: Any) -> Any:
        def convert(node: Any, l2tobj: Any) -> Any:  # pylatexenc passes `l2tobj` by name.
            return write(*(l2tobj.nodelist_to_text([part]) for part in node.nodeargd.argnlist))

        return latex2text.MacroTextSpec(name, simplify_repl=convert)

    writers: list[tuple[str, str, Any]] = [
        ("power", "{", _power),
        ("lowered", "{", _index),
        *((name, "{{", _fraction) for name in ("frac", "dfrac", "tfrac", "cfrac")),
    ]
    parser_macros = latexwalker.get_default_latex_context_db()
    parser_specs = [macrospec.MacroSpec(name, arguments) for name, arguments, _ in writers]
    parser_macros.add_context_category("itiviz", macros=parser_specs, prepend=True)
    text_macros = latex2text.get_default_latex_context_db()
    text_specs = [text_spec(name, write) for name, _, write in writers]
    text_macros.add_context_category("itiviz", macros=text_specs, prepend=True)
    return latex2text.LatexNodes2Text(latex_context=text_macros), parser_macros


def of_mathml(math: Element) -> str:
    """Convert a <math> element of a web page or of an OpenDocument file."""
    return _tidy(_mathml_text(math))


def _mathml_text(element: Element) -> str:
    """Write one MathML element. Any that needs no layout is just its parts in a row."""
    name = element.tag.rpartition("}")[2]
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [_mathml_text(child) for child in element.iterchildren("*")]
    match name, parts:
        case "mfrac", [numerator, denominator]:
            return _fraction(numerator, denominator)
        case "msup", [base, exponent]:
            return base + _power(exponent)
        case "msub" | "munder", [base, index]:
            return base + _index(index)
        case "mover", [base, mark]:  # As in the bar over a mean.
            return _bracketed(base) + mark
        case "msubsup" | "munderover", [base, index, exponent]:
            return f"{base}{_index(index)}{_power(exponent)} "
        case "msqrt", _:
            return f"√({''.join(parts)})"
        case "mroot", [base, degree]:
            return f"({base})^(1/{degree})"
        case "mfenced", _:
            return f"({', '.join(parts)})"
        case "mtable", _:
            return "; ".join(parts)
        case "mtr" | "mspace", _:
            return " ".join(["", *parts, ""])
    text: str = (element.text or "").strip(" \t\r\n")
    if text in ("=", "≈", "≤", "≥", "<", ">", "×") or (name == "mi" and len(text) > 1):
        text = f" {text} "
    return text + "".join(parts)
