"""Parses a list or a mapping that was printed into a cell, as pandas does when it writes a CSV."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

# A string in single or double quotation marks, in which a backslash escapes the next character.
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]"""
# `item` is a string or a number. `gap` matches if only spaces separate it from the next item, as
# after the 'a' in ['a' 'b'].
_ITEM = re.compile(rf"(?P<item>{_QUOTED}|[\w.+-]+)(?P<gap> +(?=['\"\w.+-]))?")
_BLANKS = ("nan", "NaN")
_NUMPY_CALL = re.compile(r"array|np\.\w+")  # The name in `array([1, 2])` or `np.str_('a')`.


def printed_value(text: str) -> Any:
    """What a text stands for, if all of it is a list, tuple, array or mapping. Otherwise None.

    It may be in JSON's notation, Python's or NumPy's. Tuples and arrays become lists.
    """
    if not text.startswith(("[", "(", "{", "array(")):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with (
        suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),  # Python warns of an unknown escape.
    ):
        # Python would read `[1], [2]` as one tuple. Inside added brackets it is two values, so
        # unpacking them fails and the text is rightly not taken for a list.
        (value,) = _value(ast.parse(f"[{_with_commas(text)}]", mode="eval").body)
        if isinstance(value, list | dict):
            return value
    return None


def _with_commas(text: str) -> str:
    """Add the commas that NumPy leaves out, or Python would read `['a' 'b']` as `['ab']`."""
    if not text.startswith("["):
        return text
    return _ITEM.sub(lambda match: match["item"] + (", " if match["gap"] else ""), text)


def _value(node: ast.expr) -> Any:
    """Like `ast.literal_eval`, but it also knows `array(…)` and `np.str_(…)`. Nothing is run."""
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {_value(key): _value(value) for key, value in pairs if key}
        case ast.Call(func=name, args=[content]) if _NUMPY_CALL.fullmatch(ast.unparse(name)):
            return _value(content)
        case ast.Name(id=name) if name in _BLANKS:
            return None
    return ast.literal_eval(node)
